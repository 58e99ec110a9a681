"""What the API says about a cluster."""

from dataclasses import asdict
from functools import cached_property
from typing import Any, Literal

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.base import RESOURCE, Input
from apps.clusters import details
from apps.clusters.models import Cluster
from apps.clusters.survey import Terms
from apps.planning.estate import Pool
from apps.planning.window_rules import FREQUENCIES


class TermSerializer(serializers.Serializer[Any]):
    last_day = serializers.DateField(allow_null=True)
    days_left = serializers.IntegerField(allow_null=True, help_text="Negative once it has ended.")


class ClusterSerializer(serializers.ModelSerializer[Cluster]):
    fleet = serializers.IntegerField(source="fleet_id", allow_null=True)
    readable = serializers.BooleanField(source="in_azure")
    is_hub = serializers.BooleanField(
        source="arm_id.is_hub_cluster", help_text="Whether it is a fleet's read-only hub cluster."
    )
    support = serializers.SerializerMethodField()

    class Meta:
        model = Cluster
        fields = [
            *RESOURCE,
            *("kind", "subscription", "location", "kubernetes_version", "state", "readable"),
            *("fleet", "lts", "node_count", "trailing_pools", "support", "nexus_cluster"),
            "version_confirmed",
            "is_hub",
        ]

    @cached_property
    def terms(self) -> Terms:
        return Terms()

    @extend_schema_field(TermSerializer)
    def get_support(self, cluster: Cluster) -> Any:
        return asdict(self.terms.of(cluster))


class PoolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kubernetes_version = serializers.CharField(source="version", allow_null=True)
    node_image = serializers.CharField(source="image", allow_null=True)
    node_image_published = serializers.DateField(source="image.published", allow_null=True)
    nodes = serializers.SerializerMethodField(help_text="Null if Azure reports no count.")
    state = serializers.CharField()
    stopped = serializers.BooleanField()
    vm_size = serializers.CharField()
    os_type = serializers.CharField()
    os_sku = serializers.CharField()
    max_surge = serializers.CharField()
    max_unavailable = serializers.CharField()
    drain_minutes = serializers.IntegerField()
    soak_minutes = serializers.IntegerField()
    snapshot_id = serializers.CharField()
    upgrade_strategy = serializers.SerializerMethodField()

    def get_nodes(self, pool: Pool) -> int | None:
        return pool.nodes if pool.is_node_count_known else None

    def get_upgrade_strategy(self, pool: Pool) -> Literal["Rolling", "BlueGreen"]:
        return "BlueGreen" if pool.blue_green else "Rolling"


class OfferSerializer(serializers.Serializer[Any]):
    kubernetes_version = serializers.CharField(source="version")
    preview = serializers.BooleanField()


class NodeSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    pool = serializers.CharField(help_text="Empty for the control plane.")
    kubernetes_version = serializers.CharField(source="version", allow_null=True)
    status = serializers.CharField()
    power = serializers.CharField()


class FeatureSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    version = serializers.CharField()
    status = serializers.CharField()
    message = serializers.CharField()


class NexusSerializer(serializers.Serializer[Any]):
    status = serializers.CharField()
    message = serializers.CharField()
    nodes = NodeSerializer(many=True)
    features = FeatureSerializer(many=True)


class PeriodSerializer(Input):
    start = serializers.DateField()
    end = serializers.DateField(help_text="Included.")


@extend_schema_field({"type": "string", "pattern": "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"})
class TimeOfDay(serializers.TimeField):
    """OpenAPI's own `time` has seconds and an offset."""


class ScheduleSerializer(Input):
    frequency = serializers.ChoiceField(list(FREQUENCIES))
    interval = serializers.IntegerField(default=1)
    day_of_week = serializers.CharField(required=False, allow_null=True)
    day_of_month = serializers.IntegerField(required=False, allow_null=True)
    week_index = serializers.CharField(required=False, allow_null=True)
    start_time = TimeOfDay(format="%H:%M", input_formats=["%H:%M"])
    duration_hours = serializers.IntegerField()
    utc_offset = serializers.CharField(required=False)
    start_date = serializers.DateField(required=False, allow_null=True)
    not_allowed_dates = serializers.ListField(
        child=PeriodSerializer(), required=False, max_length=500, help_text="Omit to keep them."
    )


class SpanSerializer(serializers.Serializer[Any]):
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()


class WindowSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    honoured = serializers.BooleanField(help_text="Whether Fleet's runs wait for it.")
    description = serializers.CharField(
        source="window.description", allow_null=True, help_text="Null if there is no such window."
    )
    schedule = ScheduleSerializer(allow_null=True)
    openings = SpanSerializer(many=True, help_text="The one in progress, if any, comes first.")
    open_until = serializers.DateTimeField(allow_null=True, help_text="Null while it is closed.")
    not_before = serializers.DateField(allow_null=True, help_text="A start date in the future.")
    blocked = SpanSerializer(many=True)
    version = serializers.CharField()


class ClusterDetailSerializer(ClusterSerializer):
    pools = PoolSerializer(source="facts.pools", many=True, default=[])
    stopped = serializers.BooleanField(source="facts.stopped", allow_null=True)
    upgrade_channel = serializers.CharField(source="facts.upgrade_channel", allow_null=True)
    node_os_channel = serializers.CharField(source="facts.node_os_channel", allow_null=True)
    available_upgrades = serializers.SerializerMethodField()
    windows = serializers.SerializerMethodField()
    nexus = NexusSerializer(source="as_nexus", allow_null=True)

    class Meta(ClusterSerializer.Meta):
        fields = [
            *ClusterSerializer.Meta.fields,
            *("requested_version", "stopped", "upgrade_channel", "node_os_channel"),
            *("available_upgrades", "pools", "windows", "windows_read_at", "nexus"),
        ]

    @extend_schema_field(OfferSerializer(many=True, allow_null=True))
    def get_available_upgrades(self, cluster: Cluster) -> Any:
        offers = details.available_upgrades(cluster)
        return offers and OfferSerializer(offers, many=True).data

    @extend_schema_field(WindowSerializer(many=True, allow_null=True))
    def get_windows(self, cluster: Cluster) -> Any:
        found = details.maintenance(cluster, timezone.now())
        return found and WindowSerializer(found, many=True).data


class PastUpgradeSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField(source="run.pk", allow_null=True)
    operation = serializers.IntegerField(source="operation.pk", allow_null=True)
    target = serializers.CharField()
    state = serializers.CharField()
    started_at = serializers.DateTimeField(allow_null=True)
    ended_at = serializers.DateTimeField(allow_null=True)
