from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django import forms

from apps.accounts.models import Role, User
from apps.campaigns import selectors
from apps.campaigns.models import Campaign
from apps.clusters.access import operated_by
from apps.fleets.models import Fleet
from apps.fleets.selectors import fleets_for, versions_by_fleet
from apps.strategies.models import Strategy
from apps.web.kit.forms import DeadlineField, Moment, Prose
from apps.web.waivers import WaiveForm

ONE_BY_ONE = "none"


class StrategiesForm(forms.Form):
    """A menu of strategies for each fleet."""

    def add_menus(self, fleets: Iterable[Fleet]) -> None:
        self.fleets = list(fleets)
        self.offered: dict[int, dict[str, Strategy]] = defaultdict(dict)
        for each in (
            Strategy.objects.present().filter(fleet__in=self.fleets).exclude(changed_at=None)
        ):
            self.offered[each.fleet_id][str(each.pk)] = each
        for fleet in self.fleets:
            choices = [(pk, each.name) for pk, each in self.offered[fleet.pk].items()]
            self.fields[f"strategy_{fleet.pk}"] = forms.ChoiceField(
                label=f"Strategy for {fleet.name}",
                choices=[*choices, (ONE_BY_ONE, "No strategy: one at a time, with no gates")],
                required=False,
            )

    def strategy_of(self, fleet: Fleet) -> Strategy | None:
        return self.offered[fleet.pk].get(self.cleaned_data[f"strategy_{fleet.pk}"])


class CampaignForm(StrategiesForm):
    name = forms.CharField(max_length=100)
    kubernetes_version = forms.CharField(
        label="Target version", max_length=20, help_text="A minor such as 1.37, or a patch."
    )
    deadline = DeadlineField()
    control_planes_first = forms.BooleanField(
        required=False,
        help_text="Control planes go through each minor, and nodes are replaced once, at the end.",
    )

    def __init__(self, user: User, data: Any, initial: dict[str, Any]) -> None:
        super().__init__(data, initial=initial)
        fleets = fleets_for(user).filter(user.reach(role=Role.OPERATOR), gone_at=None)
        self.versions = versions_by_fleet(fleets)
        self.add_menus(fleets)
        self.fields["fleet"] = forms.ModelMultipleChoiceField(fleets, required=False)
        self.fields["nexus_clusters"] = forms.ModelMultipleChoiceField(
            selectors.nexus_clusters_for(user).filter(pk__in=operated_by(user)),
            label="Nexus clusters",
            help_text="Those behind an Arc member of a chosen fleet are included anyway.",
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )

    @property
    def rows(self) -> list[tuple[Fleet, bool, Any, forms.BoundField]]:
        ticked = self["fleet"].value() or ()
        return [
            (each, str(each.pk) in ticked, self.versions[each.pk], self[f"strategy_{each.pk}"])
            for each in self.fleets
        ]

    @property
    def values(self) -> dict[str, Any]:
        plain = {name: self.cleaned_data[name] for name in (*self.base_fields, "nexus_clusters")}
        return plain | {"fleets": [(f, self.strategy_of(f)) for f in self.cleaned_data["fleet"]]}


class ReplanForm(StrategiesForm):
    deadline = DeadlineField(label="New deadline", required=False)
    include_excluded = forms.BooleanField(label="Bring excluded clusters back", required=False)

    def __init__(self, campaign: Campaign, data: Any) -> None:
        parts = campaign.parts.select_related("fleet")
        now = {f"strategy_{part.fleet_id}": part.strategy_id or ONE_BY_ONE for part in parts}
        super().__init__(data, initial=now)
        self.add_menus(part.fleet for part in parts)
        for name in now:
            self.fields[name].required = True


class ResumeForm(WaiveForm):
    field_order = ["exclude_blocked", "waive", "waiver"]

    confirmed = forms.CharField(widget=forms.HiddenInput)
    exclude_blocked = forms.BooleanField(label="Exclude the blocked members", required=False)
    waiver = Prose("Or waive the blockers: say why it is safe to go ahead")


class StartForm(ResumeForm):
    start_at = Moment(
        "datetime-local", label="Start at", required=False, help_text="Leave it empty to start now."
    )


class RescheduleForm(forms.Form):
    start_at = StartForm.base_fields["start_at"]


class ExcludeForm(forms.Form):
    reason = Prose("Reason")


class HaltForm(ExcludeForm):
    stop_runs = forms.BooleanField(
        label="Also stop the runs under way",
        required=False,
        help_text="Clusters that are upgrading finish first. A Nexus upgrade cannot be stopped.",
    )
