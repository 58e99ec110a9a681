from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django_filters import ChoiceFilter, UUIDFilter
from django_filters.rest_framework import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import RESOURCE, Collection, ResourceCollection
from apps.mirror import readings
from apps.mirror.models import Reading, Subscription
from apps.sync import services


class SubscriptionSerializer(serializers.ModelSerializer[Subscription]):
    class Meta:
        model = Subscription
        fields = RESOURCE


class Subscriptions(ResourceCollection):
    model = Subscription
    serializer_class = SubscriptionSerializer

    def rows(self) -> QuerySet[Subscription]:
        return Subscription.objects.visible_to(self.user).order_by("name", "id")


class ReadingSerializer(serializers.ModelSerializer[Reading]):
    resource_id = serializers.CharField(source="key")

    class Meta:
        model = Reading
        fields = ["id", "kind", "resource_id", "read_at", "error", "failed_at"]


class ReadingFilter(FilterSet):  # type: ignore[misc]
    kind = ChoiceFilter(choices=Reading.Kind.choices)
    subscription = UUIDFilter(method="in_subscription", help_text="Its ID in Azure.")

    def in_subscription(self, rows: QuerySet[Reading], name: str, value: UUID) -> QuerySet[Reading]:
        return rows.filter(key__startswith=f"/subscriptions/{value}")


class Sync(Collection):
    """Each thing that we read from Azure, with its age and its last error."""

    model = Reading
    serializer_class = ReadingSerializer
    filterset_class = ReadingFilter

    def rows(self) -> QuerySet[Reading]:
        return readings.visible_to(self.user).order_by("key", "kind")

    @extend_schema(request=None, responses={202: None})
    def create(self, request: Request, *args: Any) -> Response:
        """Sync now."""
        services.sync_now(actor=self.user)
        return Response(status=status.HTTP_202_ACCEPTED)
