"""The form field with which a user chooses the blockers to waive."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django import forms

from apps.planning import wording
from apps.planning.readiness import TITLES, Finding

# With more blockers than this, members that share a cause share a checkbox.
MAX_SEPARATE_BLOCKERS = 12


class WaiveField(forms.Field):
    """Cleans to the IDs of the ticked blockers, or to None if there was no choice to make."""

    widget: Any = forms.CheckboxSelectMultiple
    hidden_widget = forms.MultipleHiddenInput

    def __init__(self) -> None:
        super().__init__(label="Blockers to waive", required=False)
        self.has_choices = False

    def set_blockers(self, blockers: Sequence[Finding]) -> None:
        unique_blockers = {blocker.id: blocker for blocker in blockers}.values()
        is_grouped = len(unique_blockers) > MAX_SEPARATE_BLOCKERS
        groups = defaultdict(list)
        for blocker in unique_blockers:
            groups[blocker.cause_id if is_grouped else blocker.id].append(blocker)
        self.has_choices = len(unique_blockers) > 1
        if self.has_choices:
            self.widget.choices = [
                (" ".join(blocker.id for blocker in group), _describe_blockers(group))
                for group in groups.values()
            ]
        else:
            self.widget = forms.MultipleHiddenInput()

    def to_python(self, value: Any) -> list[str] | None:
        blocker_ids = " ".join(value or ()).split()
        return blocker_ids if self.has_choices else None


class WaiveForm(forms.Form):
    waive = WaiveField()

    def __init__(self, *args: Any, blockers: Sequence[Finding] = (), **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        field = self.fields["waive"]
        assert isinstance(field, WaiveField)
        field.set_blockers(blockers)


def _describe_blockers(blockers: Sequence[Finding]) -> str:
    members = wording.some((blocker.member or "the whole run" for blocker in blockers), most=3)
    return f"{TITLES[blockers[0].code]} on {members}: {blockers[0].message}"
