from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from apps.api import cluster_shapes as shapes
from apps.api.activity import OperationSerializer
from apps.api.base import Comment, Input, ResourceCollection
from apps.clusters import upgrades, windows
from apps.clusters.filters import ClusterFilter
from apps.clusters.history import history
from apps.clusters.models import Cluster
from apps.fleets import selectors
from apps.operations.models import Operation
from apps.planning.errors import Invalid
from apps.planning.window_rules import TITLES, Period, Schedule
from apps.runs.models import ClusterUpgrade

WINDOW = f"windows/(?P<name>{'|'.join(TITLES)})"
NAME = OpenApiParameter("name", str, "path", enum=list(TITLES))


class UpgradeInput(Comment):
    kubernetes_version = serializers.CharField(help_text="One of `available_upgrades`.")


class SeenInput(Input):
    version = serializers.CharField(default="", help_text="Refuse unless it is still this one.")


class ScheduleInput(shapes.ScheduleSerializer):
    more_not_allowed_dates = serializers.ListField(
        child=shapes.PeriodSerializer(), required=False, max_length=500
    )


class WindowInput(SeenInput, ScheduleInput):
    pass


class ClustersInput(Input):
    clusters = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
        min_length=1,
        max_length=windows.MOST_AT_ONCE,
    )


class WindowsInput(ClustersInput, ScheduleInput):
    pass


class AcceptedSerializer(shapes.ClusterDetailSerializer):
    operation = OperationSerializer()

    class Meta(shapes.ClusterDetailSerializer.Meta):
        fields = [*shapes.ClusterDetailSerializer.Meta.fields, "operation"]


class LeftOutSerializer(serializers.Serializer[Any]):
    cluster = serializers.IntegerField()
    reason = serializers.CharField()


class WindowBatchSerializer(serializers.Serializer[Any]):
    batch = serializers.UUIDField(help_text="Follow it at `operations/?batch=`.")
    clusters = serializers.ListField(child=serializers.IntegerField())
    left_out = LeftOutSerializer(many=True)


class Clusters(ResourceCollection):
    model = Cluster
    filterset_class = ClusterFilter
    ordering_fields = ["id", "name", "location", "version_order"]

    def rows(self) -> QuerySet[Cluster]:
        rows = selectors.clusters_for(self.user)
        return rows.defer("document", "windows", "agent_pools") if self.action == "list" else rows

    def get_serializer_class(self) -> type[BaseSerializer[Any]]:
        return shapes.ClusterSerializer if self.action == "list" else shapes.ClusterDetailSerializer

    @extend_schema(responses=shapes.PastUpgradeSerializer(many=True), filters=False)
    @action(["get"], detail=True)
    def history(self, request: Request, pk: str) -> Response:
        """Its upgrades, by runs or directly, newest first."""
        found: Any = history(self.get_object(), self.user, ClusterUpgrade.objects.all())
        page = self.paginate_queryset(found)
        return self.get_paginated_response(shapes.PastUpgradeSerializer(page, many=True).data)

    @extend_schema(request=UpgradeInput, responses={202: AcceptedSerializer})
    @action(["post"], detail=True)
    def upgrade(self, request: Request, pk: str) -> Response:
        """Upgrade a Nexus cluster. The operation is pending until every node has arrived."""
        cluster, fields = self.get_object(), self.read(UpgradeInput)
        operation = upgrades.upgrade_nexus(
            cluster, fields["kubernetes_version"], actor=self.user, reason=fields["comment"]
        )
        return _accepted(cluster, operation)

    @extend_schema(request=WindowInput, responses={202: AcceptedSerializer}, parameters=[NAME])
    @action(["put"], detail=True, url_path=WINDOW)
    def window(self, request: Request, pk: str, name: str) -> Response:
        """Create or edit a maintenance window."""
        fields = self.read(WindowInput)
        version = fields.pop("version")
        return self._change(name, _schedule(fields), version)

    @extend_schema(request=SeenInput, responses={202: AcceptedSerializer}, parameters=[NAME])
    @window.mapping.delete
    def remove_window(self, request: Request, pk: str, name: str) -> Response:
        """Remove a maintenance window, so that runs can begin at any time. Takes `version`."""
        return self._change(name, None, self.read(SeenInput)["version"])

    @extend_schema(request=WindowsInput, responses={202: WindowBatchSerializer}, parameters=[NAME])
    @action(["post"], detail=False, url_path=f"{WINDOW}/set")
    def set_windows(self, request: Request, name: str) -> Response:
        """Give many clusters the same maintenance window."""
        fields = self.read(WindowsInput)
        return self._change_many(fields.pop("clusters"), name, _schedule(fields))

    @extend_schema(request=ClustersInput, responses={202: WindowBatchSerializer}, parameters=[NAME])
    @action(["post"], detail=False, url_path=f"{WINDOW}/remove")
    def remove_windows(self, request: Request, name: str) -> Response:
        """Remove a maintenance window from many clusters."""
        return self._change_many(self.read(ClustersInput)["clusters"], name, None)

    def _change(self, name: str, schedule: Schedule | None, version: str) -> Response:
        cluster = self.get_object()
        operation = windows.change_window(cluster, name, schedule, actor=self.user, version=version)
        return _accepted(cluster, operation)

    def _change_many(self, ids: list[int], name: str, schedule: Schedule | None) -> Response:
        rows = selectors.visible_clusters(self.user).filter(pk__in=ids)
        if unknown := set(ids) - set(rows.values_list("pk", flat=True)):
            raise Invalid({"clusters": f"There is no cluster with the ID {min(unknown)}."})
        batch, selection = windows.change_windows(rows, name, schedule, actor=self.user)
        answer = {
            "batch": batch,
            "clusters": [cluster.pk for cluster in selection.clusters],
            "left_out": [{"cluster": each.pk, "reason": why} for each, why in selection.left_out],
        }
        return Response(WindowBatchSerializer(answer).data, status.HTTP_202_ACCEPTED)


def _schedule(fields: dict[str, Any]) -> Schedule:
    periods: dict[str, Any] = {
        name: tuple(Period(**each) for each in given)
        for name, given in fields.items()
        if name.endswith("not_allowed_dates")
    }
    return Schedule(**fields | periods)


def _accepted(cluster: Any, operation: Operation) -> Response:
    cluster.operation = operation
    return Response(AcceptedSerializer(cluster).data, status.HTTP_202_ACCEPTED)
