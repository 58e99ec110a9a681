"""The report on a run, from what fleetweb kept. Nothing in it depends on Azure still having it."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.approvals.selectors import ballots_for
from apps.audit.models import Entry
from apps.campaigns.models import Step
from apps.operations.models import Operation
from apps.planning import wording
from apps.planning.documents import Document, moment
from apps.planning.outcome import UNVERIFIED
from apps.planning.progress import GroupProgress, StageProgress
from apps.reports import decisions
from apps.reports.report import Cell, Report, Row, Section
from apps.runs import selectors
from apps.runs.hindsight import hindsight
from apps.runs.models import Run
from apps.runs.stops import get_stop

FINDING = ("severity", "code", "member", "message", "read_at")


def run_report(run: Run, user: User) -> Report:
    sent = list(Operation.visible_to(user).filter(topic=run.topic).order_by("id"))
    exclusions = _get_exclusions(run)
    sections = [
        _plan(run),
        _findings(run),
        _waivers(run),
        _gates(run),
        *decisions.approvals(ballots_for(user).filter(topic=run.topic)),
        _forecast(run),
        _members(run, exclusions),
        decisions.operations(sent),
        decisions.audit(_entries(run, sent).filter(user.reach())),
        _timeline(run),
    ]
    return Report(f"Run {run.name} in {run.fleet.name}", _summary(run, len(exclusions)), sections)


def finding_rows(findings: Iterable[Document]) -> list[Row]:
    return [(*(each[name] for name in FINDING[:-1]), moment(each["read_at"])) for each in findings]


def _get_exclusions(run: Run) -> dict[str, str]:
    """Return a note for each member, by name, that was excluded from `run` or its campaign."""
    notes = dict.fromkeys(run.excluded_on_purpose, "")
    # A step's run skips the campaign's excluded clusters along with those that are not due.
    step_notes = (
        Step.objects.filter(run=run.root_id).values_list("exclusions", flat=True).first() or {}
    )
    not_due = set(run.not_due)
    for member in run.progress.members:
        if member.name in not_due and member.cluster_key in step_notes:
            notes[member.name] = step_notes[member.cluster_key]
    return notes


def _summary(run: Run, excluded_count: int) -> dict[str, Cell]:
    looking_back = hindsight(run)
    return {
        "id": run.pk,
        "resource_id": run.resource_id,
        "upgrade": run.target,
        "node_image_selection": run.upgrade.image_selection,
        "strategy": run.strategy_key.rpartition("/")[2],
        "profile": run.profile_key.rpartition("/")[2],
        "requested_by": run.requested_by,
        "outcome": run.outcome or UNVERIFIED,
        "state_in_azure": run.state,
        "stopped": stop.description if (stop := get_stop(run)) else "",
        "members": run.member_count,
        "short_of_target": run.leftover_count if run.outcome not in {"", UNVERIFIED} else None,
        "excluded": excluded_count,
        "created_at": run.created_at,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "against_forecast": looking_back.comparison if looking_back else "",
        "deleted_at": run.gone_at if run.changed_at else None,
    }


def _plan(run: Run) -> Section:
    rows: list[Row] = []
    for stage in run.progress.stages:
        wait = wording.format_exact_duration(stage.wait) if stage.wait else ""
        rows.append(_planned(stage.name, "", stage, wait))
        rows += [_planned(stage.name, group.name, group, "") for group in stage.groups]
    columns = ("stage", "group", "members", "at_once", "gates_before", "gates_after", "wait_after")
    return Section("plan", "Plan", columns, rows, "Azure has shown no plan for this run.")


def _planned(stage: str, group: str, part: StageProgress | GroupProgress, wait: str) -> Row:
    before, after = (
        ", ".join(each.gate.name or each.gate.type for each in gates)
        for gates in (part.before, part.after)
    )
    return stage, group, len(part.members), part.concurrency, before, after, wait


def _findings(run: Run) -> Section:
    kept = run.reviewed.launch_findings
    empty = (
        "Not checked: fleetweb did not start this run." if kept is None else "Nothing was found."
    )
    return Section("findings", "Findings at launch", FINDING, finding_rows(kept or ()), empty)


def _waivers(run: Run) -> Section:
    columns = ("at", "waived_by", "code", "member", "message", "reason")
    return Section("waivers", "Waivers", columns, list(run.waivers.values_list(*columns)))


def _gates(run: Run) -> Section:
    return Section(
        "gates",
        "Gates",
        ("gate", "state", "opened_at", "closed_at", "decision", "decided_by", "approved_outside"),
        [
            (
                f"{gate.display_name or gate.type}, {gate.place}",
                *(gate.state, gate.opened_at, gate.closed_at, gate.decision),
                gate.modified_by if gate.approved_outside else gate.decided_by,
                gate.approved_outside,
            )
            for gate in run.gates.all()
        ],
        "The run has reached no gate.",
    )


def _forecast(run: Run) -> Section:
    rows: list[Row] = []
    if kept := hindsight(run):
        rows = [(f"Stage {name}", expected, None, actual) for name, expected, actual in kept.stages]
        rows.append(("Run", kept.p50, kept.p90, kept.ended_at))
    title, columns = "Forecast at launch, and what happened", ("end_of", "p50", "p90", "actual")
    return Section("forecast", title, columns, rows, "No forecast was made at launch.")


def _members(run: Run, exclusions: dict[str, str]) -> Section:
    verdicts = run.reviewed.verdicts
    aside = dict.fromkeys(run.not_due, "not due") | dict.fromkeys(exclusions, "excluded")
    rows: list[Row] = []
    for stage, group, member in run.progress.walk():
        result, facts = verdicts.get(member.name, (None, ()))
        rows.append(
            (
                *(member.name, stage.name, group.name, member.status.completed_at),
                aside.get(member.name) or result or UNVERIFIED,
                exclusions.get(member.name) or " ".join(facts),
            )
        )
    columns = ("member", "stage", "group", "ended_at", "result", "evidence")
    note = "As read from each cluster when the run was verified. Later changes do not show here."
    return Section("members", "Verified versions", columns, rows, note=note)


def _entries(run: Run, sent: list[Operation]) -> QuerySet[Entry]:
    about = Q(topic=run.topic) | Q(key__in=run.gates.values("key"))
    # Another run may have had the same name, so ours are told apart by their time.
    if sent:
        own = Q(topic="", key=run.resource_id.lower(), at__gte=sent[0].created_at)
        about |= own & Q(at__lte=run.gone_at) if run.gone_at else own
    return Entry.objects.filter(about)


def _timeline(run: Run) -> Section:
    rows: list[Row] = [
        (each.at, each.level, each.name, each.state, each.message)
        for each in reversed(selectors.timeline(run))
    ]
    columns = ("at", "level", "name", "state", "message")
    return Section("timeline", "Timeline", columns, rows, "Nothing has happened yet.")
