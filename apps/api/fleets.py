from dataclasses import replace
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import RESOURCE, Input, ResourceCollection
from apps.api.regrouping import GroupsFromCsv
from apps.fleets import selectors, services
from apps.fleets.filters import FleetFilter
from apps.fleets.models import Fleet
from apps.fleets.setup import Hub, Setup


class HubShape(Input):
    dns_prefix = serializers.CharField(required=False, allow_blank=True)
    vm_size = serializers.CharField(required=False, allow_blank=True)
    node_subnet = serializers.CharField(required=False, allow_blank=True)
    private_cluster = serializers.BooleanField(required=False)
    vnet_integration = serializers.BooleanField(required=False)
    api_server_subnet = serializers.CharField(required=False, allow_blank=True)


class SetupInput(Input):
    tags = serializers.DictField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False), required=False
    )
    system_identity = serializers.BooleanField(required=False)
    user_identities = serializers.ListField(child=serializers.CharField(), required=False)
    hub = HubShape(required=False, allow_null=True, help_text="`{}` for Azure's defaults.")


class NewFleetInput(SetupInput):
    name = serializers.CharField()
    subscription = serializers.CharField(help_text="Its ID in Azure.")
    resource_group = serializers.CharField()
    location = serializers.CharField()


class EditFleetInput(SetupInput):
    etag = serializers.CharField(required=False, help_text="The version that you saw.")


class DeleteFleetInput(Input):
    confirm = serializers.CharField(default="")


class FleetSerializer(serializers.ModelSerializer[Fleet]):
    member_count = serializers.IntegerField()
    system_identity = serializers.BooleanField(source="setup.system_identity")
    user_identities = serializers.ListField(
        child=serializers.CharField(), source="setup.user_identities"
    )
    hub = HubShape(source="setup.hub", allow_null=True)

    class Meta:
        model = Fleet
        fields = [
            *(*RESOURCE, "location", "state", "last_error", "tags", "member_count"),
            *("system_identity", "user_identities", "hub", "etag", "modified_by", "modified_at"),
        ]


ACCEPTED = {202: FleetSerializer}


class Fleets(GroupsFromCsv, ResourceCollection):
    model = Fleet
    serializer_class = FleetSerializer
    filterset_class = FleetFilter
    writers = {"preview_groups": Role.VIEWER, "destroy": Role.ADMIN}

    def rows(self) -> QuerySet[Fleet]:
        return selectors.fleets_for(self.user)

    @extend_schema(request=NewFleetInput, responses=ACCEPTED)
    def create(self, request: Request) -> Response:
        """Create a fleet in a resource group that exists."""
        fields = self.read(NewFleetInput)
        place = {key: fields.pop(key) for key in fields.keys() - SetupInput().fields.keys()}
        return self.answer(services.create_fleet(_with(Setup(), fields), actor=self.user, **place))

    @extend_schema(request=EditFleetInput, responses=ACCEPTED)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Replace the fields given. A hub can be added, but not changed or removed."""
        fleet, fields = self.get_object(), self.read(EditFleetInput)
        etag = fields.pop("etag", "")
        setup = _with(fleet.setup, fields)
        return self.answer(services.edit_fleet(fleet, setup, actor=self.user, etag=etag))

    @extend_schema(
        parameters=[OpenApiParameter("confirm", required=True, description="The fleet's name")],
        responses=ACCEPTED,
    )
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a fleet none of whose runs is moving. Its clusters keep running."""
        confirm = self.read(DeleteFleetInput)["confirm"] or request.query_params.get("confirm", "")
        return self.answer(
            services.delete_fleet(self.get_object(), actor=self.user, confirm=confirm)
        )


def _with(setup: Setup, fields: dict[str, Any]) -> Setup:
    if fields.get("hub") is not None:
        fields = {**fields, "hub": Hub(**fields["hub"])}
    return replace(setup, **fields)
