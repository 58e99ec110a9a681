from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Collection, Comment
from apps.audit.filters import EntryFilter
from apps.audit.models import Entry
from apps.operations.filters import OperationFilter
from apps.operations.models import Operation
from apps.operations.services import cancel_operation
from apps.planning.differences import Difference


class OperationSerializer(serializers.ModelSerializer[Operation]):
    actor = serializers.CharField(source="actor_name")

    class Meta:
        model = Operation
        fields = [
            *("id", "kind", "summary", "resource_id", "state", "held", "error", "result", "batch"),
            *("waiting_for", "reason"),
            *("actor", "created_at", "finished_at"),
        ]


class Operations(Collection):
    """Every write to Azure: pending, done, or failed with Azure's reason."""

    model = Operation
    serializer_class = OperationSerializer
    filterset_class = OperationFilter

    def rows(self) -> QuerySet[Operation]:
        return Operation.visible_to(self.user)

    @extend_schema(request=Comment, responses=OperationSerializer)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Cancel an operation whose next write has not been sent to Azure."""
        operation = cancel_operation(self.get_object(), actor=self.user, **self.read(Comment))
        return self.answer(operation, status.HTTP_200_OK)


class EntryChangeSerializer(serializers.Serializer[Difference]):
    what = serializers.CharField(help_text="The path of the field.")
    before = serializers.CharField()
    after = serializers.CharField()


class EntrySerializer(serializers.ModelSerializer[Entry]):
    resource_id = serializers.CharField(source="key")
    changes = EntryChangeSerializer(many=True)

    class Meta:
        model = Entry
        fields = [
            *("id", "at", "actor", "via", "action", "subject", "resource_id"),
            *("request_id", "reason", "before", "after", "changes"),
        ]


class Audit(Collection):
    """Who did what, here or directly in Azure. Entries are never changed or removed."""

    model = Entry
    serializer_class = EntrySerializer
    filterset_class = EntryFilter

    def rows(self) -> QuerySet[Entry]:
        return Entry.objects.filter(self.user.reach())
