from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import Comment, Endpoint
from apps.api.cluster_shapes import TermSerializer
from apps.clusters import support
from apps.clusters.survey import survey
from apps.fleets.selectors import clusters_for
from apps.planning.support import AS_OF, SOURCE

UNCONFIRMED_HELP = "Clusters that are not known to run the versions that they report."


class CohortSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    minor = serializers.CharField(help_text="Empty when the clusters cannot be read.")
    lts = serializers.BooleanField()
    clusters = serializers.IntegerField()
    unconfirmed_count = serializers.IntegerField(help_text=UNCONFIRMED_HELP)
    support = TermSerializer(source="term")


class FleetVersionsSerializer(serializers.Serializer[Any]):
    fleet = serializers.IntegerField(allow_null=True, help_text="Null for clusters in no fleet.")
    name = serializers.CharField(allow_null=True)
    versions = serializers.DictField(child=serializers.IntegerField())
    trailing = serializers.IntegerField(help_text="Clusters with a pool behind its control plane.")
    first_to_end = TermSerializer()
    undated = serializers.IntegerField(help_text="Clusters whose end of support is unknown.")
    unconfirmed_count = serializers.IntegerField(help_text=UNCONFIRMED_HELP)


class EstateSerializer(serializers.Serializer[Any]):
    versions = CohortSerializer(source="cohorts", many=True)
    fleets = FleetVersionsSerializer(many=True)


class SupportDatesSerializer(serializers.Serializer[Any]):
    released = serializers.DateField()
    ends = serializers.DateField()
    lts_ends = serializers.DateField()


class CorrectionInput(Comment, SupportDatesSerializer):
    pass


class SupportLineSerializer(serializers.Serializer[Any]):
    minor = serializers.CharField()
    dates = SupportDatesSerializer()
    shipped = SupportDatesSerializer(allow_null=True)
    corrected_by = serializers.CharField(source="correction.corrected_by", allow_null=True)
    corrected_at = serializers.DateTimeField(source="correction.corrected_at", allow_null=True)


class SupportCalendarSerializer(serializers.Serializer[Any]):
    source = serializers.URLField()  # type: ignore[assignment]
    as_of = serializers.DateField()
    minors = SupportLineSerializer(many=True)


class Estate(Endpoint):
    @extend_schema(responses=EstateSerializer)
    def show(self, request: Request) -> Response:
        """Versions by fleet, days of support left, and clusters whose pools trail."""
        return Response(EstateSerializer(survey(clusters_for(self.user))).data)


class SupportCalendar(Endpoint):
    writer = Role.ADMIN

    @extend_schema(responses=SupportCalendarSerializer)
    def show(self, request: Request) -> Response:
        """When AKS stops supporting each minor."""
        calendar = {"source": SOURCE, "as_of": AS_OF, "minors": support.lines()}
        return Response(SupportCalendarSerializer(calendar).data)

    @extend_schema(request=CorrectionInput, responses=SupportCalendarSerializer)
    def correct(self, request: Request, minor: str) -> Response:
        """Correct a minor's dates, or add a minor."""
        fields = self.read(CorrectionInput)
        support.correct(minor, actor=self.user, reason=fields.pop("comment"), **fields)
        return self.show(request)

    @extend_schema(responses={204: None})
    def reset(self, request: Request, minor: str) -> Response:
        """Go back to the dates that ship with fleetweb."""
        support.reset(minor, actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


urlpatterns = [
    path("estate/", Estate.as_view({"get": "show"}), name="estate"),
    path("support-calendar/", SupportCalendar.as_view({"get": "show"}), name="support-calendar"),
    path(
        "support-calendar/<str:minor>/",
        SupportCalendar.as_view({"put": "correct", "delete": "reset"}),
        name="support-dates",
    ),
]
