from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.activity import OperationSerializer
from apps.api.approvals import ApprovalSerializer
from apps.api.base import Endpoint
from apps.api.gates import GateSerializer
from apps.api.run_shapes import RunSerializer
from apps.runs.overview import overview_for


class VersionShareSerializer(serializers.Serializer[Any]):
    minor = serializers.CharField(help_text="Empty for clusters that we cannot read.")
    clusters = serializers.IntegerField()


class UnsupportedMinorSerializer(serializers.Serializer[Any]):
    minor = serializers.CharField()
    lts = serializers.BooleanField()
    support_ended_on = serializers.DateField(
        allow_null=True, help_text="Null for a minor that is older than the support calendar."
    )
    cluster_count = serializers.IntegerField()
    outside_fleet_count = serializers.IntegerField(help_text="How many of them are in no fleet.")


class OverviewSerializer(serializers.Serializer[Any]):
    approvals = GateSerializer(many=True)
    requests = ApprovalSerializer(many=True)
    troubled_runs = RunSerializer(many=True)
    failed_operations = OperationSerializer(many=True)
    active_runs = RunSerializer(many=True)
    versions = VersionShareSerializer(many=True)
    out_of_support = UnsupportedMinorSerializer(many=True)


class Overview(Endpoint):
    @extend_schema(responses=OverviewSerializer)
    def show(self, request: Request) -> Response:
        """What needs a person now, what is moving, and the estate by version."""
        return Response(
            OverviewSerializer(overview_for(self.user), context={"request": request}).data
        )
