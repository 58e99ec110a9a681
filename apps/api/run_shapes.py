"""How a run and its parts look in the API."""

from typing import Any, cast

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.activity import OperationSerializer
from apps.api.base import RESOURCE
from apps.api.planner_shapes import FindingSerializer, ForecastSummarySerializer
from apps.incidents.selectors import get_resuming_freeze
from apps.planning.outcome import INCOMPLETE, UNVERIFIED, VERIFIED
from apps.planning.progress import GateProgress, MemberProgress, StageProgress
from apps.planning.reasons import azure_message
from apps.runs import dismissals, selectors, stops
from apps.runs.models import Dismissal, Run, Waiver

OUTCOMES = [VERIFIED, INCOMPLETE, UNVERIFIED]


class PartSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    state = serializers.CharField(source="status.state")
    started_at = serializers.DateTimeField(source="status.started_at", allow_null=True)
    completed_at = serializers.DateTimeField(source="status.completed_at", allow_null=True)


class RunMemberSerializer(PartSerializer):
    reason = serializers.CharField(help_text="A code, such as `window` or `disruption_budget`.")
    message = serializers.CharField(help_text="Azure's own words.")
    next_action = serializers.CharField()
    expected_start = serializers.DateTimeField(allow_null=True)
    outcome = serializers.ChoiceField(OUTCOMES, allow_null=True)
    facts = serializers.ListField(child=serializers.CharField(), help_text="Behind the outcome.")

    def to_representation(self, member: MemberProgress) -> dict[str, Any]:
        # By hand, because a run has up to a thousand of them.
        run, status = self.context["run"], member.status
        reason, review = run.reasons[member.name], run.reviewed
        outcome, facts = review.verdicts.get(member.name, (None, []))
        return {
            "name": member.name,
            "state": status.state,
            "started_at": status.started_at,
            "completed_at": status.completed_at,
            "reason": reason.code,
            "message": azure_message(member),
            "next_action": reason.action,
            "expected_start": review.start_of(member),
            "outcome": outcome,
            "facts": facts,
        }


class RunGateSerializer(PartSerializer):
    name = serializers.CharField(source="gate.name")
    type = serializers.CharField(source="gate.type")
    id = serializers.SerializerMethodField(help_text="Null until the run reaches the gate.")

    def get_id(self, gate: GateProgress) -> int | None:
        gate_id: int | None = self.context["gate_ids"].get(gate.key)
        return gate_id


class GatedSerializer(PartSerializer):
    before_gates = RunGateSerializer(source="before", many=True)
    after_gates = RunGateSerializer(source="after", many=True)
    max_concurrency = serializers.IntegerField(source="concurrency", allow_null=True)
    max_allowed_failures = serializers.IntegerField(source="allowed_failures", allow_null=True)
    failure_count = serializers.IntegerField(allow_null=True)


class RunGroupSerializer(GatedSerializer):
    members = RunMemberSerializer(many=True)


class RunStageSerializer(GatedSerializer):
    groups = RunGroupSerializer(many=True)
    wait_seconds = serializers.SerializerMethodField()
    wait_state = serializers.CharField(source="wait_status.state", allow_null=True)

    def get_wait_seconds(self, stage: StageProgress) -> int:
        return int(stage.wait.total_seconds())


class RunSerializer(serializers.ModelSerializer[Run]):
    member_states = serializers.DictField(source="tally", child=serializers.IntegerField())
    outcome = serializers.SerializerMethodField(help_text="Null until the run ends.")

    class Meta:
        model = Run
        fields = [
            *RESOURCE,
            *("fleet", "state", "outcome", "upgrade_type", "kubernetes_version"),
            *("member_states", "leftover_count", "blocker_count", "original_run"),
            *("requested_by", "created_at", "started_at", "ended_at", "deadline"),
        ]

    @extend_schema_field(serializers.ChoiceField(OUTCOMES, allow_null=True))
    def get_outcome(self, run: Run) -> str | None:
        return run.outcome or None


class WaiverSerializer(serializers.ModelSerializer[Waiver]):
    class Meta:
        model = Waiver
        fields = ["code", "member", "message", "reason", "waived_by", "at"]


class DismissalSerializer(serializers.ModelSerializer[Dismissal]):
    class Meta:
        model = Dismissal
        fields = ["reason", "dismissed_by", "dismissed_at"]


class RunStopSerializer(serializers.Serializer[Any]):
    cause = serializers.ChoiceField([cause.value for cause in stops.StopCause])
    actor = serializers.CharField()
    reason = serializers.CharField()
    at = serializers.DateTimeField()
    description = serializers.CharField()


class RunDetailSerializer(RunSerializer):
    headline = serializers.SerializerMethodField()
    node_image_selection = serializers.CharField(source="upgrade.image_selection")
    excluded = serializers.ListField(source="excluded_on_purpose", child=serializers.CharField())
    leftovers = serializers.ListField(source="reviewed.leftovers", child=serializers.CharField())
    catch_up = serializers.ListField(
        source="reviewed.behind",
        child=serializers.CharField(),
        help_text="Leftovers and excluded members that are still short of the target.",
    )
    blockers = FindingSerializer(source="reviewed.blockers", many=True)
    waivers = WaiverSerializer(many=True)
    catch_up_runs = serializers.SerializerMethodField(help_text="Their IDs, oldest first.")
    stop = serializers.SerializerMethodField(help_text="Who stopped it and why, if it is stopped.")
    dismissal = serializers.SerializerMethodField(help_text="Why the overview omits this run.")
    resumes_after_freeze = serializers.SerializerMethodField(
        help_text="The ID of the freeze that stopped this run and resumes it at its end."
    )
    forecast = ForecastSummarySerializer(source="reviewed.forecast", allow_null=True)
    launch_forecast = ForecastSummarySerializer(source="reviewed.launch_forecast", allow_null=True)
    stages = RunStageSerializer(source="progress.stages", many=True)
    operations = serializers.SerializerMethodField(help_text="The latest ones, newest first.")

    class Meta(RunSerializer.Meta):
        fields = [
            *RunSerializer.Meta.fields,
            *("headline", "node_image_selection", "etag", "excluded", "leftovers", "catch_up"),
            *("blockers", "waivers", "forecast", "launch_forecast", "operations", "stages"),
            *("catch_up_runs", "dismissal", "stop", "resumes_after_freeze"),
        ]

    def to_representation(self, run: Run) -> dict[str, Any]:
        gate_ids = dict(run.gates.values_list("key", "pk"))
        cast(dict[str, Any], self.context).update(run=run, gate_ids=gate_ids)
        return super().to_representation(run)

    def get_resumes_after_freeze(self, run: Run) -> int | None:
        freeze = get_resuming_freeze(run)
        return freeze.pk if freeze else None

    def get_catch_up_runs(self, run: Run) -> list[int]:
        return list(run.catch_up_runs.order_by("id").values_list("pk", flat=True))

    @extend_schema_field(DismissalSerializer(allow_null=True))
    def get_dismissal(self, run: Run) -> Any:
        dismissal = dismissals.get_dismissal(run)
        return DismissalSerializer(dismissal).data if dismissal else None

    @extend_schema_field(RunStopSerializer(allow_null=True))
    def get_stop(self, run: Run) -> Any:
        stop = stops.get_stop(run)
        return RunStopSerializer(stop).data if stop else None

    def get_headline(self, run: Run) -> str:
        return selectors.headline_of(run)

    @extend_schema_field(OperationSerializer(many=True))
    def get_operations(self, run: Run) -> Any:
        return OperationSerializer(selectors.operations_of(run)[:10], many=True).data


class TransitionSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField()
    level = serializers.ChoiceField(["run", "stage", "group", "member", "gate", "wait"])
    name = serializers.CharField()
    state = serializers.CharField()
    message = serializers.CharField()
