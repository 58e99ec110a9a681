"""What people can do to a run. Each records an operation; `writes` carries it out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict
from datetime import timedelta
from itertools import count
from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.fleets.rules import check_in_azure
from apps.mirror.store import reserve
from apps.operations import services as operations
from apps.operations.models import Operation
from apps.planning import progress as states
from apps.planning import wording
from apps.planning.digests import compute_digest
from apps.planning.documents import Document
from apps.planning.errors import Invalid, Refused
from apps.planning.formats.values import name_problem
from apps.planning.ids import ResourceId
from apps.planning.plan import Plan
from apps.runs import clearance, refresh, rules
from apps.runs.drafts import NOBODY, Draft, check_members, draft_catch_up
from apps.runs.models import Run
from apps.runs.outlook import Outlook, Wishes
from apps.runs.rules import CREATE, DELETE, LAUNCH, SKIP, START, STOP, Target
from apps.runs.stops import StopCause

WATCH = timedelta(seconds=40)
CHANGED = (
    "The plan changed, or its blockers did, since you looked. Check it again before you confirm."
)


@transaction.atomic
def create_run(
    draft: Draft,
    *,
    actor: User,
    name: str,
    start: bool,
    confirmed: str = "",
    waiver: str = "",
    waive: Collection[str] | None = None,
    exclude_blocked: bool = False,
    wishes: Wishes | None = None,
) -> Run:
    """`confirmed` stands for the plan and blockers that the person was shown, if any."""
    fleet, outlook = draft.fleet, Outlook.of_draft(draft, wishes)
    actor.require(Role.OPERATOR, fleet.key)
    check_new_run(draft, name=name)
    if confirmed and confirmed != clearance.confirmation(draft.plan, outlook.blockers):
        raise Refused(CHANGED)
    waived_ids = clearance.select_waived_ids(
        outlook.blockers,
        waiver=waiver,
        waive=waive,
        exclude_blocked=exclude_blocked,
    )
    if exclude_blocked:
        draft = draft.without(clearance.list_blocked_members(outlook.blockers, waived_ids))
        outlook = Outlook.of_draft(draft, wishes)
        check_new_run(draft, name=name)
    plan = draft.plan
    resource = ResourceId(f"{fleet.resource_id}/updateRuns/{name}")
    refresh.retire(Run.objects.filter(key=resource.key, gone_at__isnull=False))
    run = reserve(
        Run,
        resource,
        fleet=fleet,
        upgrade_type=plan.upgrade_type,
        kubernetes_version=plan.version,
        strategy_key=draft.strategy.key if draft.strategy else "",
        created_at=timezone.now(),
        requested_by=actor.username,
        deadline=outlook.wishes.deadline,
        excluded=sorted(draft.excluded),
        not_due=sorted(draft.not_due & draft.excluded),
    )
    if start:
        clearance.require_waived(outlook.blockers, waived_ids)
    clearance.record_waivers(run, outlook.blockers, waived_ids, actor=actor, reason=waiver)
    outlook.gather()
    submit(
        LAUNCH if start else CREATE,
        run,
        actor=actor,
        summary=f"{'Launch' if start else 'Save'} run {name} on {fleet.name}",
        payload={"body": draft.body, "plan": asdict(plan)},
        after={**draft.body["properties"], "members": list(plan.seats), "excluded": run.excluded},
    )
    return run


def check_new_run(draft: Draft, *, name: str) -> None:
    if problem := name_problem(name):
        raise Invalid({"name": problem})
    if draft.fleet.runs.present().filter(name=name).exists():
        raise Refused(f"{draft.fleet.name} already has a run named {name}. Choose another name.")
    check_in_azure(draft.fleet)
    check_members(draft.placement, draft.excluded)


@transaction.atomic
def catch_up(
    run: Run,
    *,
    actor: User,
    start: bool = False,
    waiver: str = "",
    waive: Collection[str] | None = None,
    exclude_blocked: bool = False,
) -> Run:
    """A new run for just the members that this one left behind or excluded."""
    run = lock(run, actor, rules.why_not_catch_up)
    siblings = Run.objects.present().filter(original_run=run.root_id)
    if unfinished := siblings.exclude(state__in=states.ENDED).first():
        raise Refused(f"The catch-up run {unfinished.name} has not ended yet.")
    stem = f"{(run.original_run or run).name[:37].rstrip('-')}-catch-up"
    taken = set(run.fleet.runs.filter(name__startswith=stem).values_list("name", flat=True))
    name = next(name for n in count(1) if (name := f"{stem}-{n}") not in taken)
    draft = draft_catch_up(run, run.reviewed.behind)
    created = create_run(
        draft,
        actor=actor,
        name=name,
        start=start,
        waiver=waiver,
        waive=waive,
        exclude_blocked=exclude_blocked,
    )
    created.original_run_id = run.root_id
    created.campaign_authors = run.campaign_authors
    created.save(update_fields=["original_run", "campaign_authors"])
    return created


@transaction.atomic
def start_run(
    run: Run,
    *,
    actor: User,
    confirmed: str = "",
    waiver: str = "",
    waive: Collection[str] | None = None,
    exclude_blocked: bool = False,
) -> Run:
    """Start a run, or restart one that stopped or failed."""
    run = lock(run, actor, rules.why_not_start)
    # One that Azure does not have yet is checked when its turn comes, like every start.
    blockers = Outlook.of_run(run).blockers if run.in_azure else []
    if confirmed and confirmed != clearance.confirmation(plan_of(run), blockers):
        raise Refused(CHANGED)
    waived_ids = clearance.select_waived_ids(
        blockers,
        waiver=waiver,
        waive=waive,
        exclude_blocked=exclude_blocked,
    )
    names = clearance.list_blocked_members(blockers, waived_ids) if exclude_blocked else []
    if names:
        if run.state == states.NOT_STARTED:
            run.excluded = sorted({*run.excluded, *names})
            run.save(update_fields=["excluded"])
        else:  # Too late to be excluded: they count as left behind.
            skip(run, [Target(rules.MEMBER, name) for name in sorted(names)], actor=actor)
        blockers = [blocker for blocker in blockers if blocker.member not in names]
    if run.state == states.NOT_STARTED and not plan_of(run).seats:
        raise Refused(NOBODY)
    clearance.require_waived(blockers, waived_ids)
    clearance.record_waivers(run, blockers, waived_ids, actor=actor, reason=waiver)
    verb = "Restart" if run.state in states.ENDED else "Start"
    summary = f"{verb} run {run.name} on {run.fleet.name}"
    submit_start(run, actor=actor, summary=summary, excluded_names=names)
    return run


def submit_start(
    run: Run,
    *,
    actor: User | None,
    summary: str,
    reason: str = "",
    excluded_names: Collection[str] = (),
) -> Operation:
    """The start is refused if, when it is sent, the run still includes one of `excluded_names`."""
    plan = plan_of(run)
    for name in excluded_names:
        plan.seats.pop(name, None)
    return submit(
        START,
        run,
        actor=actor,
        summary=summary,
        payload={"plan": asdict(plan)},
        reason=reason,
        before={"state": run.state},
        after={"upgrade": run.target, "members": list(plan.seats)},
    )


@transaction.atomic
def stop_run(run: Run, *, actor: User, reason: str = "", cause: StopCause = StopCause.USER) -> Run:
    run = lock(run, actor, rules.why_not_stop)
    halt(run, actor=actor, reason=reason, cause=cause)
    return run


def halt(run: Run, *, actor: User | None, reason: str, cause: StopCause) -> None:
    """Stop the run, and drop the starts and approvals that have not gone out."""
    operations.cancel_unsent(
        rules.operations_on(run).filter(kind__in=rules.RELEASES),
        why=f"Cancelled, because {actor or 'fleetweb'} stopped the run first.",
    )
    if STOP not in rules.pending_kinds(run):
        submit(
            STOP,
            run,
            actor=actor,
            summary=f"Stop run {run.name} on {run.fleet.name}",
            reason=reason,
            before={"state": run.state},
            after={"cause": cause.value},
        )


@transaction.atomic
def skip(run: Run, targets: Sequence[Target], *, actor: User, reason: str = "") -> Run:
    run = lock(run, actor, rules.why_not_skip)
    for target in targets:
        rules.check_skippable(run.progress, target)
    names = wording.some(map(str, targets), most=3)
    submit(
        SKIP,
        run,
        actor=actor,
        summary=f"Skip {names} in run {run.name}",
        payload={"targets": [asdict(target) for target in targets]},
        variant=compute_digest(sorted({(target.type, target.name) for target in targets})),
        reason=reason,
        after={"skipped": [str(target) for target in targets]},
    )
    return run


@transaction.atomic
def delete_run(run: Run, *, actor: User) -> Run:
    run = lock(run, actor, rules.why_not_delete)
    submit(
        DELETE,
        run,
        actor=actor,
        summary=f"Delete run {run.name} from {run.fleet.name}",
        before={"state": run.state, "upgrade": run.target},
    )
    return run


def watch(run: Run) -> None:
    now = timezone.now()
    idle = run.state in states.STARTABLE and run.in_azure
    if idle and (run.watched_until or now) < now + WATCH / 2:
        Run.objects.filter(pk=run.pk).update(watched_until=now + WATCH)


def plan_of(run: Run) -> Plan:
    """What a start would upgrade."""
    if creating := rules.operations_on(run).filter(kind=CREATE).first():
        return Plan(**creating.payload["plan"])
    plan = Plan.of_run(run.properties)
    for name in run.excluded:
        plan.seats.pop(name, None)
    return plan


def submit(kind: str, run: Run, *, payload: Document | None = None, **details: Any) -> Operation:
    """Steps find their run by its row, and reports by its topic: a namesake has neither."""
    payload = {"run": run.pk, **(payload or {})}
    return operations.submit(kind, run.arm_id, topic=run.topic, payload=payload, **details)


def lock(run: Run, actor: User, why_not: Callable[[Run], str | None]) -> Run:
    actor.require(Role.OPERATOR, run.key)
    run = Run.objects.select_for_update(no_key=True).get(pk=run.pk)
    if refusal := why_not(run):
        raise Refused(refusal)
    return run
