from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from apps.accounts.models import Role
from apps.api.activity import OperationSerializer
from apps.api.base import Collection, Comment, Input
from apps.api.incidents import Incidents
from apps.freezes import services
from apps.freezes.filters import FreezeFilter
from apps.freezes.models import Freeze
from apps.freezes.selectors import freezes_for
from apps.incidents.models import Hold
from apps.incidents.selectors import holds_for
from apps.planning.freezes import PERIODS


class WallTime(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        """One without an offset is left to the freeze's own time zone."""
        return value


class FreezeInput(Input):
    name = serializers.CharField(max_length=100)
    reason = serializers.CharField(max_length=2000, allow_blank=True, required=False)
    scope = serializers.CharField(
        allow_blank=True, required=False, help_text="A subscription or fleet ID. Default: all."
    )
    time_zone = serializers.CharField(required=False, help_text="Default: UTC.")
    starts_at = WallTime(help_text="Without an offset, it is in `time_zone`.")
    ends_at = WallTime()
    repeat = serializers.ChoiceField(list(PERIODS), allow_blank=True, required=False)
    every = serializers.IntegerField(required=False, help_text="2 with `weekly` is fortnightly.")
    until = serializers.DateField(allow_null=True, required=False)
    lead_minutes = serializers.IntegerField(
        required=False, help_text="How long ahead runs are stopped. Default: 60."
    )


class FreezeEditInput(Comment, FreezeInput):
    pass


class OccurrenceSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()


class FreezeSerializer(serializers.ModelSerializer[Freeze]):
    state = serializers.ChoiceField(Freeze.State.values)
    occurrence = OccurrenceSerializer(allow_null=True, help_text="The current one, or the next.")

    class Meta:
        model = Freeze
        fields = ["id", *services.FIELDS, "scope_name", "state", "occurrence", "created_by"]


class HoldSerializer(serializers.ModelSerializer[Hold]):
    stop = OperationSerializer()
    restore = OperationSerializer(allow_null=True)

    class Meta:
        model = Hold
        fields = ["id", "run", "profile", "stop", "breach", "open", "restore", "left_because"]


class Freezes(Collection):
    """Periods in which nothing is upgraded. A deleted one still answers under its ID."""

    model = Freeze
    serializer_class = FreezeSerializer
    filterset_class = FreezeFilter
    writer = Role.ADMIN

    def rows(self) -> QuerySet[Freeze]:
        rows = freezes_for(self.user)
        return rows.filter(deleted_at=None) if self.action == "list" else rows

    @extend_schema(request=FreezeInput, responses={201: FreezeSerializer})
    def create(self, request: Request) -> Response:
        freeze = services.create_freeze(actor=self.user, **self.read(FreezeInput))
        return self.answer(freeze, status.HTTP_201_CREATED)

    @extend_schema(request=FreezeEditInput)
    def partial_update(self, request: Request, pk: str) -> Response:
        """A change that cuts short a freeze in force needs a `comment`."""
        freeze, fields = self.get_object(), self.read(FreezeEditInput, partial=True)
        services.edit_freeze(freeze, actor=self.user, **fields)
        return self.answer(freeze, status.HTTP_200_OK)

    def destroy(self, request: Request, pk: str) -> Response:
        """While the freeze is in force, the body needs a `comment`."""
        services.delete_freeze(self.get_object(), actor=self.user, **self.read(Comment))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=Comment)
    @action(["post"], detail=True)
    def end(self, request: Request, pk: str) -> Response:
        """End the occurrence in force early. Later ones stand."""
        freeze = services.end_early(self.get_object(), actor=self.user, **self.read(Comment))
        return self.answer(freeze, status.HTTP_200_OK)

    @extend_schema(responses=HoldSerializer(many=True), filters=False)
    @action(["get"], detail=True)
    def holds(self, request: Request, pk: str) -> Response:
        """What it stopped or disabled, any breach, and how each restore went."""
        page = self.paginate_queryset(holds_for(self.user, self.get_object()))
        return self.get_paginated_response(HoldSerializer(page, many=True).data)


router = SimpleRouter()
router.register("freezes", Freezes, basename="freezes")
router.register("incidents", Incidents, basename="incidents")
urlpatterns = router.urls
