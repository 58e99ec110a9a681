"""Changing the stages of a run that has not started."""

from django.db import transaction

from apps.accounts.models import User
from apps.fleets.selectors import roster
from apps.gateway.azure import Write
from apps.planning import progress as states
from apps.planning import wording
from apps.planning.documents import Document
from apps.planning.errors import Refused
from apps.planning.placement import Placement, place
from apps.planning.strategy import parse_stages
from apps.runs import rules
from apps.runs.drafts import check_members
from apps.runs.models import Run
from apps.runs.rules import EDIT, Target
from apps.runs.services import lock, submit
from apps.runs.writes import RunStep, SkipExcluded
from apps.strategies.services import stages_to_save
from apps.strategies.writes import CHANGED, SaveStages


@transaction.atomic
def edit_run(
    run: Run, stages: object, *, actor: User, etag: str = "", keep_unknown: bool = False
) -> Run:
    """`etag` is that of the version that the person saw. Without it, our copy counts as seen."""
    run = lock(run, actor, why_not_edit)
    wanted = stages_to_save(stages, name=run.name, base=run.stages, keep_unknown=keep_unknown)
    if etag and etag != run.etag:
        raise Refused(CHANGED)
    placement, excluded = place(parse_stages(wanted), roster(run.fleet)), skipped_in(run)
    check_members(placement, excluded)
    waits, back = _skipped_waits(run, placement, excluded)
    summary = f"Edit the stages of run {run.name} on {run.fleet.name}"
    if back:
        summary += f", which brings back the wait after {wording.some(back)}"
    submit(
        EDIT,
        run,
        actor=actor,
        summary=summary,
        payload={"stages": wanted, "base": run.stages, "waits": waits},
        before={"stages": run.stages},
        after={"stages": wanted, "excluded": sorted(excluded), "skipped_waits": waits},
    )
    return run


def why_not_edit(run: Run) -> str | None:
    if not run.in_azure:
        return rules.GONE
    if run.state != states.NOT_STARTED:
        return f"Only a run that has not started can be edited. This one is {run.state}."
    if pending := rules.pending_kinds(run):
        doing = "started" if pending & rules.STARTS else "changed"
        return f"This run is being {doing}, so it cannot be edited now."
    return None


def skipped_in(run: Run) -> set[str]:
    """The members that were excluded, or skipped alone or with their group or stage."""
    return set(run.excluded) | {
        member.name
        for stage, group, member in run.progress.walk()
        if states.SKIPPED in {stage.status.state, group.status.state, member.status.state}
    }


def _skipped_waits(run: Run, new: Placement, excluded: set[str]) -> tuple[list[str], list[str]]:
    """The stages whose wait stays skipped, and those whose wait applies again.

    Nobody chose to skip a wait of another length, or one that follows other members.
    """
    placed = {each.stage.name: each for each in new.stages if each.stage.wait}
    kept: list[str] = []
    back: list[str] = []
    for old in run.progress.stages:
        if old.name in placed and rules.wait_skipped(old):
            stage = placed[old.name]
            added = {each.name for each in stage.members} - {each.name for each in old.members}
            same = stage.stage.wait == old.wait and added <= excluded
            (kept if same else back).append(old.name)
    return kept, back


class EditRun(SaveStages, RunStep):
    def current(self) -> Document:
        return dict(self.existing().document)

    def prepare(self) -> Write | None:
        write, run = super().prepare(), self.stored()
        if write:
            if run.state != states.NOT_STARTED:
                raise Refused(f"Not saved: the run is already {run.state} in Azure.")
            # The write may reset every skip. Each start skips the excluded members again, so
            # they stay out even if this operation gets no further.
            Run.objects.filter(pk=run.pk).update(excluded=sorted(skipped_in(run)))
        return write


class SkipAgain(SkipExcluded):
    def targets(self, run: Run) -> list[Target]:
        waits = [Target(rules.WAIT, name) for name in self.payload.get("waits", [])]
        return super().targets(run) + waits
