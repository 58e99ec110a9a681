from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.planner_shapes import FindingSerializer
from apps.campaigns import rules
from apps.campaigns.models import UNFINISHED, Campaign, Part, Standing, Step
from apps.campaigns.waits import waiting_for


class PartSerializer(serializers.ModelSerializer[Part]):
    class Meta:
        model = Part
        fields = ["fleet", "strategy"]


class StepSerializer(serializers.ModelSerializer[Step]):
    members = serializers.SerializerMethodField()
    stuck = serializers.ListField(
        child=serializers.CharField(), help_text="The members that a held step is held for."
    )

    class Meta:
        model = Step
        fields = [
            *("id", "fleet", "nexus_cluster", "upgrade_type", "kubernetes_version", "members"),
            *("state", "run", "operation", "reason", "remedy", "stuck"),
            *("expected_start", "p50", "p90", "limit"),
        ]

    def get_members(self, step: Step) -> list[str]:
        return sorted(step.members)


class StepDetailSerializer(StepSerializer):
    findings = FindingSerializer(source="readiness", many=True)
    assumptions = serializers.ListField(child=serializers.CharField())

    class Meta(StepSerializer.Meta):
        fields = [*StepSerializer.Meta.fields, "findings", "assumptions"]


class CampaignForecastSerializer(serializers.Serializer[Any]):
    p50 = serializers.DateTimeField(allow_null=True)
    p90 = serializers.DateTimeField(allow_null=True)
    limit = serializers.CharField(help_text="What limits the finish, or why there is no date.")
    meets_deadline = serializers.BooleanField(allow_null=True, help_text="At P90.")
    made_at = serializers.DateTimeField(source="forecast_at", allow_null=True)


class PointSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    remaining = serializers.IntegerField()


class BurndownSerializer(serializers.Serializer[Any]):
    actual = PointSerializer(many=True)
    forecast = PointSerializer(source="expected", many=True)
    deadline = serializers.DateTimeField()


class AwaitedSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField()
    since = serializers.DateTimeField(allow_null=True)
    approval = serializers.IntegerField(allow_null=True, help_text="Its ID under `approvals/`.")
    gate = serializers.IntegerField(allow_null=True, help_text="Its ID under `gates/`.")


class CampaignSerializer(serializers.ModelSerializer[Campaign]):
    fleets = PartSerializer(source="parts", many=True)
    started_by = serializers.CharField(allow_null=True)
    waiting_for = serializers.SerializerMethodField()
    steps = StepSerializer(many=True)
    buckets = serializers.DictField(child=serializers.IntegerField())
    cluster_count = serializers.IntegerField()
    forecast = CampaignForecastSerializer(source="*")

    class Meta:
        model = Campaign
        fields = [
            *("id", "name", "state", "kubernetes_version", "deadline", "control_planes_first"),
            *("fleets", "nexus_clusters", "created_by", "created_at", "planned_at"),
            *("started_by", "start_at", "ended_at", "waiting_for"),
            *("cluster_count", "buckets", "forecast", "steps"),
        ]

    @extend_schema_field(AwaitedSerializer(many=True))
    def get_waiting_for(self, campaign: Campaign) -> Any:
        awaited = waiting_for(campaign, self.context["request"].user)
        return AwaitedSerializer(awaited, many=True).data


class CampaignDetailSerializer(CampaignSerializer):
    steps = StepDetailSerializer(many=True)
    burndown = BurndownSerializer(source="*")
    confirmation = serializers.SerializerMethodField()

    class Meta(CampaignSerializer.Meta):
        fields = [*CampaignSerializer.Meta.fields, "burndown", "confirmation"]

    @extend_schema_field(serializers.CharField(help_text="For `confirmed`, to start or resume."))
    def get_confirmation(self, campaign: Campaign) -> str:
        return rules.confirmation(step for step in campaign.steps.all() if step.state in UNFINISHED)


class StandingSerializer(serializers.ModelSerializer[Standing]):
    kubernetes_version = serializers.CharField(source="cluster.kubernetes_version")

    class Meta:
        model = Standing
        fields = ["cluster", "name", "fleet", "kubernetes_version", "bucket", "note"]


class CampaignOfferSerializer(serializers.Serializer[Any]):
    minor = serializers.CharField()
    support_ends = serializers.DateField()
    clusters = serializers.IntegerField()
    fleets = serializers.ListField(child=serializers.IntegerField())
    kubernetes_version = serializers.CharField()
    deadline = serializers.DateField()
