"""A run arranged for drawing."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from html import escape
from urllib.parse import quote

from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from apps.approvals.models import Ballot
from apps.approvals.selectors import open_standings
from apps.freezes.models import Freeze
from apps.incidents.selectors import get_resuming_freeze
from apps.operations.models import Operation
from apps.operations.services import get_cancel_error
from apps.planning import progress as states
from apps.planning.documents import dig
from apps.planning.outcome import INCOMPLETE, VERIFIED
from apps.planning.progress import GateProgress, GroupProgress, MemberProgress, StageProgress
from apps.planning.reasons import Reason, azure_message
from apps.planning.strategy import SCHEDULED_START
from apps.runs import dismissals, rules, selectors
from apps.runs.models import Dismissal, Gate, Run
from apps.runs.stops import RunStop, get_stop
from apps.web.kit import statuses
from apps.web.kit.statuses import Look, look, part_look
from apps.web.planner import Grid, findings_grid

# Beyond this many members, tiles drop their names so that all of them fit.
MOST_NAMED = 60
# What we know can take the place of Azure's state on a tile, in these states.
FLAGGABLE = {
    statuses.SLOW: {states.RUNNING},
    statuses.BLOCKED: {states.NOT_STARTED, states.PENDING},
    statuses.LEFT_BEHIND: states.FINISHED,
}


@dataclass(frozen=True, slots=True)
class GateView:
    part: GateProgress
    title: str
    look: Look
    row: Gate | None
    open: bool
    opens_at: datetime | None
    count: str


@dataclass(frozen=True, slots=True)
class PartView:
    """A stage or a group."""

    part: StageProgress | GroupProgress
    look: Look
    tally: Counter[str]
    before: list[GateView]
    after: list[GateView]
    skippable: bool
    tiles: list[SafeString]
    groups: list[PartView]
    wait_skippable: bool = False

    @property
    def total(self) -> int:
        return self.tally.total()

    @property
    def finished(self) -> int:
        return self.tally[states.COMPLETED] + self.tally[states.SKIPPED]


@dataclass(frozen=True, slots=True)
class Cause:
    reason: Reason
    members: list[MemberProgress]
    example: str


class Board:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.url = reverse("run", args=[run.pk])
        self.gates = {gate.key: gate for gate in selectors.with_standings(run.gates.all())}
        review = run.reviewed
        self.flags = {
            **dict.fromkeys(dig(review.forecast, "slow", default=[]), statuses.SLOW),
            **{each.member: statuses.BLOCKED for each in review.blockers},
            **dict.fromkeys(review.leftovers, statuses.LEFT_BEHIND),
        }
        self.can_skip = not rules.why_not_skip(run)

    @property
    def has_ended(self) -> bool:
        return self.run.state in states.ENDED

    @property
    def dense(self) -> bool:
        return self.run.member_count > MOST_NAMED

    @property
    def windows_unread(self) -> bool:
        return bool((self.run.reviewed.forecast or {}).get("windows_unread"))

    @cached_property
    def headline(self) -> str:
        return selectors.headline_of(self.run)

    @cached_property
    def can(self) -> dict[str, bool]:
        checks = {
            "start": rules.why_not_start,
            "stop": rules.why_not_stop,
            "delete": rules.why_not_delete,
            "catch_up": rules.why_not_catch_up,
            "dismiss": dismissals.get_dismiss_error,
        }
        return {action: not why_not(self.run) for action, why_not in checks.items()}

    @cached_property
    def stop(self) -> RunStop | None:
        return get_stop(self.run)

    @cached_property
    def dismissal(self) -> Dismissal | None:
        return dismissals.get_dismissal(self.run)

    @cached_property
    def catch_up_runs(self) -> list[Run]:
        return selectors.list_catch_up_runs(self.run)

    @property
    def expects_to_finish(self) -> bool:
        return self.run.state in states.UNDER_WAY and self.run.reviewed.forecast is not None

    @cached_property
    def blockers(self) -> Grid:
        return findings_grid(self.run.reviewed.blockers)

    @cached_property
    def leftovers(self) -> list[tuple[str, list[str]]]:
        """Once the run has ended: the members that are behind or in doubt, with the facts."""
        verdicts = self.run.reviewed.verdicts if self.run.state in states.ENDED else {}
        return [(name, facts) for name, (result, facts) in verdicts.items() if result != VERIFIED]

    @property
    def rejected(self) -> list[Gate]:
        return [gate for gate in self.gates.values() if gate.decision == Gate.Decision.REJECTED]

    @cached_property
    def operations(self) -> list[Operation]:
        """Those under way, and the latest if it failed."""
        latest = list(selectors.operations_of(self.run)[:5])
        return [each for each in latest if each.is_pending or (each is latest[0] and each.error)]

    @property
    def operation_notes(self) -> list[tuple[Operation, str]]:
        """Pair each operation with its status text, whose stored vote count may be out of date."""
        notes = []
        for operation in self.operations:
            note = operation.error
            if operation.waiting_for == Operation.WaitingFor.APPROVAL:
                for standing in open_standings(Ballot.Kind.OPERATION, operation.pk):
                    if not standing.has_quorum:
                        note = standing.waiting_message
            notes.append((operation, note))
        return notes

    @cached_property
    def cancellable_operations(self) -> list[Operation]:
        return [operation for operation in self.operations if not get_cancel_error(operation)]

    @cached_property
    def resuming_freeze(self) -> Freeze | None:
        return get_resuming_freeze(self.run)

    @property
    def settled(self) -> bool:
        """Nothing more will happen, so the page can stop polling."""
        run = self.run
        over = run.gone_at or (run.state in states.FINISHED and run.outcome == VERIFIED)
        return bool(over) and not any(each.is_pending for each in self.operations)

    @property
    def counts(self) -> list[tuple[str, Look, int]]:
        order = list(statuses.LOOKS)
        ranked = sorted(
            self.run.tally, key=lambda state: order.index(state) if state in order else -1
        )
        return [(state, look(state), self.run.tally[state]) for state in ranked]

    @property
    def causes(self) -> list[Cause]:
        failed = defaultdict(list)
        for member in self.run.progress.members:
            if member.status.state == states.FAILED:
                failed[self.run.reasons[member.name]].append(member)
        causes = [Cause(why, members, azure_message(members[0])) for why, members in failed.items()]
        return sorted(causes, key=lambda cause: -len(cause.members))

    @cached_property
    def stages(self) -> list[PartView]:
        return [self._part(stage, rules.STAGE) for stage in self.run.progress.stages]

    def _part(self, part: StageProgress | GroupProgress, kind: str) -> PartView:
        tally = Counter(member.status.state for member in part.members)
        stage = part if isinstance(part, StageProgress) else None
        wait = stage.wait_status if stage else None
        return PartView(
            part=part,
            look=part_look(part.status.state, sum(map(self._is_short, part.members))),
            tally=tally,
            before=[self._gate(gate) for gate in part.before],
            after=[self._gate(gate) for gate in part.after],
            skippable=self.can_skip and rules.skippable(kind, part.status),
            tiles=[] if stage else [self._tile(member) for member in part.members],
            groups=[self._part(group, rules.GROUP) for group in stage.groups] if stage else [],
            wait_skippable=bool(self.can_skip and wait and rules.skippable(rules.WAIT, wait)),
        )

    def _is_short(self, member: MemberProgress) -> bool:
        result, _ = self.run.reviewed.verdicts.get(member.name, (None, []))
        return result == INCOMPLETE or (member.status.state == states.FAILED and result != VERIFIED)

    def _tile_look(self, member: MemberProgress) -> Look:
        state, flag = member.status.state, self.flags.get(member.name)
        return flag if flag and state in FLAGGABLE[flag] else look(state)

    def _gate(self, gate: GateProgress) -> GateView:
        row, state = self.gates.get(gate.key), gate.status.state
        scheduled = gate.gate.type == SCHEDULED_START
        is_open = row is not None and not rules.why_not_decide(row)
        if row and row.decision == Gate.Decision.REJECTED:
            shown = Look("Rejected", statuses.BAD, "no-symbol")
        elif row and row.approved_outside:
            shown = Look("Approved in Azure", statuses.ATTENTION, "cloud")
        elif state == states.COMPLETED:
            shown = Look("Opened" if scheduled else "Approved", statuses.DONE, "check")
        elif row and row.decision:
            shown = Look("Approving", statuses.BUSY, "arrow-path")
        elif is_open and not scheduled:
            shown = statuses.NEEDS_APPROVAL
        elif state == states.NOT_STARTED:
            shown = Look("Not reached", statuses.IDLE, "lock-closed")
        else:
            shown = look(state)
        reached = gate.status.started_at if state == states.PENDING else None
        title = gate.gate.name or ("Scheduled start" if scheduled else "Approval")
        standing = row.standing if row and is_open else None
        count = standing.count if standing and standing.ballot.governing else ""
        return GateView(
            gate, title, shown, row, is_open, reached and gate.gate.opens_after(reached), count
        )

    def _tile(self, member: MemberProgress) -> SafeString:
        # Not a template: a thousand includes would take most of the page's time.
        state, name = member.status.state, escape(member.name)
        shown, why = self._tile_look(member), self.run.reasons[member.name].title
        return mark_safe(
            f'<a id="tile-{name}" class="tile {shown.tone}" data-state="{escape(state)}" '
            f'href="{self.url}members/{quote(member.name, safe="")}/" '
            f'title="{name}: {escape(shown.word)}. {escape(why)}">'
            f'<svg aria-hidden="true"><use href="#i-{shown.icon}"/></svg>'
            f"<span>{name}</span> <small>{escape(shown.word)}</small></a>"
        )
