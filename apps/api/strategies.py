from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api import files
from apps.api.base import RESOURCE, Input, ResourceCollection, Visible
from apps.fleets.models import Fleet
from apps.fleets.selectors import roster
from apps.planning.formats.importing import read_stages, read_strategy
from apps.planning.placement import Placement, place
from apps.planning.strategy import parse_stages
from apps.planning.strategy_rules import cautions
from apps.strategies import services
from apps.strategies.filters import StrategyFilter
from apps.strategies.models import Strategy

STAGES = "The list from `az fleet`'s JSON, or a whole file as an object or as its text."


class StrategySerializer(serializers.ModelSerializer[Strategy]):
    class Meta:
        model = Strategy
        fields = [*RESOURCE, "fleet", "stages", "etag", "in_azure"]


class PlacementInput(Input):
    fleet = Visible(Fleet)
    stages = serializers.JSONField(help_text=STAGES)


class NewStrategyInput(PlacementInput):
    name = serializers.CharField()


class StagesInput(Input):
    stages = serializers.JSONField(help_text=STAGES)
    etag = serializers.CharField(default="", help_text="Refuse if it is no longer this version.")


class ImportQuery(Input):
    fleet = Visible(Fleet)
    name = serializers.CharField(
        default="", help_text="Default: the file's. Of several strategies, the one to take."
    )


class StarterQuery(Input):
    fleet = Visible(Fleet)
    by = serializers.ChoiceField(["environment", "region"], required=False)


class StarterSerializer(serializers.Serializer[Any]):
    stages = serializers.ListField(child=serializers.DictField())


class Names(serializers.ListField):
    child = serializers.CharField()

    def to_representation(self, data: Any) -> list[Any]:
        return [member.name for member in data]


class PlacedGroupSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="group.name")
    concurrency = serializers.IntegerField()
    allowed_failures = serializers.IntegerField()
    members = Names()


class PlacedStageSerializer(PlacedGroupSerializer):
    name = serializers.CharField(source="stage.name")
    groups = PlacedGroupSerializer(many=True)


class PlacementSerializer(serializers.Serializer[Any]):
    stages = PlacedStageSerializer(many=True)
    left_out = Names()
    matched_twice = Names()
    cautions = serializers.SerializerMethodField()

    def get_cautions(self, placement: Placement) -> dict[str, str]:
        return cautions(placement)


ACCEPTED = {202: StrategySerializer}


class Strategies(ResourceCollection):
    model = Strategy
    serializer_class = StrategySerializer
    filterset_class = StrategyFilter
    writers = {"placement": Role.VIEWER}

    def rows(self) -> QuerySet[Strategy]:
        return Strategy.objects.visible_to(self.user)

    @extend_schema(request=NewStrategyInput, responses=ACCEPTED)
    def create(self, request: Request) -> Response:
        """Create a strategy."""
        return self.answer(services.create_strategy(**self.read(NewStrategyInput), actor=self.user))

    @extend_schema(request=StagesInput, responses=ACCEPTED)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Replace the stages. Runs that exist keep their own copy."""
        strategy, fields = self.get_object(), self.read(StagesInput)
        return self.answer(services.edit_strategy(strategy, **fields, actor=self.user))

    @extend_schema(responses=ACCEPTED)
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a strategy that no auto-upgrade profile uses."""
        return self.answer(services.delete_strategy(self.get_object(), actor=self.user))

    @extend_schema(
        parameters=[ImportQuery], request={"*/*": OpenApiTypes.BINARY}, responses=ACCEPTED
    )
    @action(["post"], detail=False, url_path="import", parser_classes=[files.RawFile])
    def import_file(self, request: Request) -> Response:
        """Create a strategy from the body: stages JSON, `az` output, an ARM body or ASO YAML."""
        query = files.read_query(request, ImportQuery)
        found = read_strategy(dict(request.data).get("file", b""), query["name"])
        name = query["name"] or found.name
        strategy = services.create_strategy(query["fleet"], name, found.stages, actor=self.user)
        return self.answer(strategy)

    @files.describe_export
    @action(["get"], detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        """The strategy as a file."""
        return files.download(request, self.get_object())

    @extend_schema(parameters=[StarterQuery], responses=StarterSerializer)
    @action(["get"], detail=False)
    def starter(self, request: Request) -> Response:
        """Suggest stages for a fleet: a canary, then each environment or region."""
        stages = services.suggest_stages(**files.read_query(request, StarterQuery))
        return Response({"stages": stages})

    @extend_schema(request=PlacementInput, responses=PlacementSerializer)
    @action(["post"], detail=False)
    def placement(self, request: Request) -> Response:
        """Where these stages would put a fleet's members. Changes nothing."""
        fields = self.read(PlacementInput)
        placement = place(parse_stages(read_stages(fields["stages"])), roster(fields["fleet"]))
        return Response(PlacementSerializer(placement).data)
