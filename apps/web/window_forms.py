from dataclasses import asdict
from datetime import time
from typing import Any

from django import forms

from apps.planning import window_rules as rules
from apps.planning.window_rules import Schedule
from apps.planning.windows import DAYS, WEEK_INDEXES

USUAL = Schedule("weekly", time(22), 4, day_of_week="Saturday", utc_offset="+00:00")
PERIODS = "One a line, such as 2027-12-24 or 2027-12-24 to 2028-01-02."


class Periods(forms.CharField):
    def __init__(self, label: str, help_text: str) -> None:
        widget = forms.Textarea({"rows": 3})
        super().__init__(
            label=label, help_text=help_text, required=False, max_length=20_000, widget=widget
        )

    def clean(self, value: Any) -> tuple[rules.Period, ...]:
        try:
            return rules.read_periods(super().clean(value))
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class SeenForm(forms.Form):
    version = forms.CharField(widget=forms.HiddenInput)

    def schedule(self) -> Schedule | None:
        return None


class ScheduleForm(SeenForm):
    frequency = forms.ChoiceField(
        label="Repeats", choices=[(name, each.title) for name, each in rules.FREQUENCIES.items()]
    )
    interval = forms.IntegerField(label="Every", help_text="Days, weeks or months.")
    week_index = forms.ChoiceField(
        label="Week of the month", choices=[(each, each) for each in WEEK_INDEXES], required=False
    )
    day_of_week = forms.ChoiceField(
        label="Day", choices=[(day, day) for day in DAYS], required=False
    )
    day_of_month = forms.IntegerField(
        label="Day of the month", required=False, help_text="A shorter month has no opening."
    )
    start_time = forms.TimeField(
        label="Opens at", widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    duration_hours = forms.IntegerField(label="Hours open", help_text="4 to 24.")
    utc_offset = forms.CharField(label="UTC offset", help_text="It ignores daylight saving.")
    start_date = forms.DateField(
        label="Not before",
        required=False,
        help_text="The interval counts from this date, even a past one. Empty leaves it as it is.",
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )

    def schedule(self) -> Schedule:
        # The page sends every field, whichever of them the frequency shows.
        needs = rules.FREQUENCIES[self.cleaned_data["frequency"]].needs
        unused = {"version", *rules.DETAILS} - set(needs)
        return Schedule(**{k: value for k, value in self.cleaned_data.items() if k not in unused})


class ReplacingForm(ScheduleForm):
    not_allowed_dates = Periods("Blocked dates", PERIODS)


class KeepingForm(ScheduleForm):
    more_not_allowed_dates = Periods("Also block", f"Dates that are blocked now stay so. {PERIODS}")


def initial_for(schedule: Schedule | None) -> dict[str, Any]:
    schedule = schedule or USUAL
    blocked = "\n".join(map(str, schedule.not_allowed_dates or ()))
    return asdict(schedule) | {"not_allowed_dates": blocked, "more_not_allowed_dates": ""}
