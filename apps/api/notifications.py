from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from apps.accounts.models import Role
from apps.api.base import Collection, Input
from apps.notifications import selectors, services
from apps.notifications.filters import DeliveryFilter
from apps.notifications.models import ROUTED_KINDS, Delivery, Destination


class DestinationSerializer(serializers.ModelSerializer[Destination]):
    kinds = serializers.ListField(child=serializers.CharField())
    owners = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Destination
        fields = ["id", "name", "type", "service", "enabled", "kinds", "scope", "owners"]


class AddedDestinationSerializer(DestinationSerializer):
    secret = serializers.CharField(allow_null=True, help_text="If fleetweb made it up. Shown once.")

    class Meta(DestinationSerializer.Meta):
        fields = [*DestinationSerializer.Meta.fields, "secret"]


class DestinationChange(Input):
    name = serializers.CharField(max_length=100)
    url = serializers.CharField(max_length=2000)
    secret = serializers.CharField(max_length=200, required=False)
    enabled = serializers.BooleanField(required=False)
    kinds = serializers.ListField(child=serializers.ChoiceField(ROUTED_KINDS), required=False)
    scope = serializers.CharField(max_length=400, allow_blank=True, required=False)
    owners = serializers.ListField(
        child=serializers.CharField(max_length=256), max_length=100, required=False
    )


class NewDestination(DestinationChange):
    type = serializers.ChoiceField(Destination.Type.choices)


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    kind = serializers.CharField(source="event.kind")
    title = serializers.CharField(source="event.title")
    body = serializers.CharField(source="event.body")
    url = serializers.CharField(source="event.link")
    next_attempt_at = serializers.DateTimeField(allow_null=True)

    class Meta:
        model = Delivery
        fields = [
            *("id", "destination", "kind", "title", "body", "url", "state", "error", "attempts"),
            *("created_at", "next_attempt_at", "finished_at"),
        ]


class Destinations(Collection):
    """Where notifications go. For admins of everything. URLs and secrets are never returned."""

    model = Destination
    serializer_class = DestinationSerializer

    def rows(self) -> QuerySet[Destination]:
        return selectors.destinations_for(self.user)

    @extend_schema(request=NewDestination, responses={201: AddedDestinationSerializer})
    def create(self, request: Request) -> Response:
        self.user.require(Role.ADMIN)
        destination, secret = services.add(actor=self.user, **self.read(NewDestination))
        data = {**DestinationSerializer(destination).data, "secret": secret or None}
        return Response(data, status.HTTP_201_CREATED, headers={"Cache-Control": "no-store"})

    @extend_schema(request=DestinationChange)
    def partial_update(self, request: Request, **_: Any) -> Response:
        destination = self.get_object()
        services.change(destination, actor=self.user, **self.read(DestinationChange, partial=True))
        return self.answer(destination, status.HTTP_200_OK)

    def destroy(self, request: Request, **_: Any) -> Response:
        services.remove(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def test(self, request: Request, **_: Any) -> Response:
        """Send a test message, once. Follow it under `deliveries/`."""
        delivery = services.send_test(self.get_object(), actor=self.user)
        return Response(DeliverySerializer(delivery).data, status.HTTP_202_ACCEPTED)


class Deliveries(Collection):
    """Each message to each destination, with its result. For admins of everything."""

    model = Delivery
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter

    def rows(self) -> QuerySet[Delivery]:
        return selectors.deliveries_for(self.user)

    @extend_schema(request=None, responses={202: DeliverySerializer})
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, **_: Any) -> Response:
        """Try a pending or failed delivery now."""
        delivery = self.get_object()
        services.retry(delivery, actor=self.user)
        return self.answer(delivery)


router = SimpleRouter()
router.register("destinations", Destinations, basename="destinations")
router.register("deliveries", Deliveries, basename="deliveries")
urlpatterns = router.urls
