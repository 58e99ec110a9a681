"""How readiness, forecasts and outcomes look in the API."""

from datetime import UTC, datetime
from typing import Any

from django.utils import timezone
from rest_framework import serializers

from apps.api.base import Input
from apps.planning.deadlines import get_deadline_error, parse_deadline
from apps.planning.forecast import Assumptions
from apps.planning.readiness import BLOCK, UNKNOWN, WARN
from apps.runs.outlook import MOST_MINUTES, Wishes


class Moment(serializers.DateTimeField):
    """ISO 8601. A date alone means the end of that day in UTC."""

    def to_internal_value(self, value: Any) -> datetime:
        try:
            return parse_deadline(str(value), UTC)
        except ValueError as error:
            raise serializers.ValidationError(str(error)) from None


class FutureDeadline(Moment):
    """ISO 8601, in the future. A date alone means the end of that day in UTC."""

    def to_internal_value(self, value: Any) -> datetime:
        deadline = super().to_internal_value(value)
        if error := get_deadline_error(deadline, timezone.now()):
            raise serializers.ValidationError(error)
        return deadline


class Start(Moment):
    """ISO 8601. A date alone means the start of that day in UTC."""

    def to_internal_value(self, value: Any) -> datetime:
        return super().to_internal_value(f"{value}T00:00" if len(str(value)) == 10 else value)


class AssumptionsInput(Input):
    minutes_per_cluster = serializers.FloatField(
        min_value=0.01, max_value=MOST_MINUTES, required=False
    )
    approval_minutes = serializers.FloatField(min_value=0, max_value=MOST_MINUTES, required=False)
    window_lag_minutes = serializers.FloatField(min_value=0, max_value=MOST_MINUTES, required=False)


class WishesInput(Input):
    start_at = Start(required=False, allow_null=True)
    deadline = FutureDeadline(required=False, allow_null=True)
    assumptions = AssumptionsInput(required=False, allow_null=True)


def take_wishes(fields: dict[str, Any]) -> Wishes:
    assumptions = Assumptions(**fields.pop("assumptions", None) or {})
    return Wishes(fields.pop("start_at", None), fields.pop("deadline", None), assumptions)


class Plain(serializers.Serializer[Any]):
    """Copies attributes as they are, which is much quicker for thousands of rows."""

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return {name: getattr(instance, name) for name in self._declared_fields}


class FindingSerializer(Plain):
    id = serializers.CharField(help_text="To waive a blocker, pass this in `waive`.")
    code = serializers.CharField()
    severity = serializers.ChoiceField([BLOCK, WARN, UNKNOWN])
    member = serializers.CharField(allow_null=True)
    message = serializers.CharField()
    remedy = serializers.CharField()
    read_at = serializers.DateTimeField(allow_null=True, help_text="The age of the evidence.")


class SlotSerializer(Plain):
    member = serializers.CharField()
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()
    waited_for_window = serializers.BooleanField()


class ForecastSummarySerializer(serializers.Serializer[Any]):
    p50 = serializers.DateTimeField(allow_null=True)
    p90 = serializers.DateTimeField(allow_null=True)
    limit = serializers.CharField(help_text="What limits the finish, or why there is no date.")
    assumptions = serializers.ListField(child=serializers.CharField())
    slow = serializers.ListField(child=serializers.CharField())


class ForecastSerializer(ForecastSummarySerializer):
    peak = serializers.IntegerField(help_text="The most clusters upgrading at once.")
    schedule = SlotSerializer(source="slots", many=True)


class OutlookSerializer(serializers.Serializer[Any]):
    findings = FindingSerializer(many=True)
    forecast = ForecastSerializer()
    reads_outstanding = serializers.IntegerField(
        help_text="Evidence that is still being read. Ask again until this is 0."
    )


class ChangeSerializer(serializers.Serializer[Any]):
    stage = serializers.CharField()
    group = serializers.CharField(help_text="Empty for the stage's own limit.")
    before = serializers.IntegerField()
    after = serializers.IntegerField()


class FitSerializer(serializers.Serializer[Any]):
    stages = serializers.JSONField(allow_null=True, help_text="Null if no concurrency is enough.")
    changes = ChangeSerializer(many=True)
    forecast = ForecastSerializer()
    windows = serializers.DictField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="The windows that stand in the way, with their members.",
    )
