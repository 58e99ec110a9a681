from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Collection, Input, Visible
from apps.fleets.models import Fleet
from apps.incidents import selectors
from apps.incidents.models import Incident, Item
from apps.incidents.stopping import stop_everything
from apps.operations.models import Operation


class IncidentInput(Input):
    reason = serializers.CharField(max_length=2000)
    fleet = Visible(Fleet, required=False, allow_null=True, help_text="Default: all you operate.")


class IncidentItemSerializer(serializers.ModelSerializer[Item]):
    resource_id = serializers.CharField(source="key")
    state = serializers.ChoiceField(Operation.State.values)
    message = serializers.CharField()

    class Meta:
        model = Item
        fields = ["summary", "resource_id", "operation", "state", "message"]


class IncidentSerializer(serializers.ModelSerializer[Incident]):
    state = serializers.SerializerMethodField()
    items = IncidentItemSerializer(many=True)

    class Meta:
        model = Incident
        fields = ["id", "fleet", "reason", "created_by", "created_at", "state", "items"]

    def get_state(self, incident: Incident) -> str:
        return selectors.state_of(incident)


class Incidents(Collection):
    """Each use of Stop everything, with a result for each item."""

    model = Incident
    serializer_class = IncidentSerializer

    def rows(self) -> QuerySet[Incident]:
        return selectors.incidents_for(self.user)

    @extend_schema(request=IncidentInput, responses={202: IncidentSerializer})
    def create(self, request: Request) -> Response:
        """Stop runs, pause campaigns, disable profiles and cancel what has not gone out."""
        return self.answer(stop_everything(actor=self.user, **self.read(IncidentInput)))
