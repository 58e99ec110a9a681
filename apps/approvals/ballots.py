"""Opening, voting on and closing ballots. What a decision sets off is up to each kind's owner."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.approvals.models import Ballot, Policy, Vote
from apps.approvals.standing import Standing, can_override
from apps.approvals.standing import check_names as list_policy_check_names
from apps.audit import log
from apps.notifications.events import notify
from apps.operations.models import Operation
from apps.operations.services import require_writable, wake_held
from apps.planning.errors import Invalid, Refused
from apps.planning.health import Result

State = Ballot.State


@dataclass(frozen=True, slots=True)
class Owner:
    # Locks the subject, and brings the ballot up to date with it or withdraws the ballot.
    revisit: Callable[[Ballot], object]
    release: Callable[[Ballot, User | None, str], object]
    refuse: Callable[[Ballot, User, str], object]
    built_in_checks: Callable[[Ballot], dict[str, Result]] = lambda ballot: {}
    # A Prometheus check's period must begin after this time, if there is one.
    get_observation_start: Callable[[Ballot], datetime | None] = lambda ballot: ballot.created_at


owners: dict[str, Owner] = {}


def live(kind: str, subject: object) -> QuerySet[Ballot]:
    return Ballot.objects.filter(kind=kind, subject=str(subject), state__in=Ballot.LIVE)


def list_held_operations(ballot: Ballot) -> QuerySet[Operation]:
    subject = {"pk": ballot.subject} if ballot.subject.isdigit() else {"batch": ballot.subject}
    return Operation.objects.filter(**subject).order_by("id")


@transaction.atomic
def call(
    kind: Ballot.Kind,
    subject: object,
    *,
    key: str,
    policies: Iterable[Policy],
    digest: str,
    requesters: Collection[str],
    summary: str,
    why: str = "",
    topic: str = "",
    adding: bool = False,
    check_names: Iterable[str] = (),
    preapproved_policy_ids: Iterable[int] = (),
) -> Ballot:
    """The subject's ballot, as things are now. A new digest voids the votes so far.

    With `adding`, `policies` and `check_names` extend those that the ballot already has.
    """
    facts = {"digest": digest, "requesters": sorted(requesters), "summary": summary, "topic": topic}
    rows = live(kind, subject).select_for_update(no_key=True)
    ballot, _ = rows.get_or_create(kind=kind, subject=str(subject), key=key, defaults=facts)
    has_void_votes = ballot.digest != digest and ballot.votes.filter(digest=ballot.digest).exists()
    if has_void_votes:
        reason = "The plan changed."
        log.record("ballot.votes_void", actor=None, subject=summary, key=key, reason=reason)
    names = list(dict.fromkeys([*(_list_current_checks(ballot) if adding else ()), *check_names]))
    rows.filter(pk=ballot.pk).update(
        **facts,
        why=why,
        check_names=names,
        preapproved_policy_ids=sorted(preapproved_policy_ids),
        reopen_count=ballot.reopen_count + has_void_votes,
        due_at=timezone.now() if has_void_votes or names != ballot.check_names else F("due_at"),
    )
    if adding:
        ballot.policies.add(*policies)
    else:
        ballot.policies.set(policies)
    return Ballot.objects.get(pk=ballot.pk)


@transaction.atomic
def vote(
    ballot: Ballot, *, actor: User, comment: str = "", ticket: str = "", digest: str = ""
) -> Ballot:
    """`digest` is that of the plan that the voter was shown, if they were shown one."""
    ballot = _current(ballot, actor, Role.APPROVER)
    standing = Standing(ballot)
    if refusal := standing.why_not_vote(actor):
        raise Refused(refusal)
    if digest and digest != ballot.digest:
        raise Refused("The plan changed since you looked. Check it again before you approve.")
    ticket = ticket.strip() or standing.ticket
    if standing.needs_ticket and not ticket:
        raise Invalid({"ticket": "The policy needs a change ticket."})
    signed = {"voter": actor, "voter_name": actor.username, "digest": ballot.digest}
    Vote.objects.create(ballot=ballot, comment=comment, ticket=ticket, **signed)
    after = {"count": Standing(ballot).count, "ticket": ticket, "plan": ballot.digest}
    _record("ballot.vote", ballot, actor, comment, after)
    settle(ballot, actor, comment)
    if ballot.kind == Ballot.Kind.OPERATION and ballot.state == State.OPEN:
        # Refreshes the count in the status text, which the rows of a batch do not show.
        wake_held(list_held_operations(ballot).filter(batch=None))
    return ballot


@transaction.atomic
def override(ballot: Ballot, *, actor: User, comment: str) -> Ballot:
    """An admin lets this through without its votes and checks. Everyone is told."""
    ballot = _open(_current(ballot, actor, Role.ADMIN))
    if not comment.strip():
        raise Invalid({"comment": "Say why this cannot wait for the policy."})
    if not can_override(actor, ballot):
        raise PermissionDenied("An override needs a person who is an admin of each policy's scope.")
    if not ballot.governing:
        raise Refused("No policy applies here, so there is nothing to override. Approve it.")
    ballot.overridden, ballot.overridden_by = ballot.digest, actor
    ballot.save(update_fields=["overridden", "overridden_by"])
    _record("ballot.override", ballot, actor, comment, {"count": Standing(ballot).count})
    notify(
        "override",
        dedupe=f"override:{ballot.pk}:{ballot.digest}",
        title=f"Emergency override by {actor}: {ballot.summary}",
        body=comment,
        path="/approvals/",
        key=ballot.key,
    )
    settle(ballot, actor, comment)
    return ballot


@transaction.atomic
def reject(ballot: Ballot, *, actor: User, comment: str = "") -> Ballot:
    """Any approver may, whatever the policy: saying no is always safe."""
    ballot = _open(_current(ballot, actor, Role.APPROVER))
    _record("ballot.reject", ballot, actor, comment)
    close(ballot, State.REJECTED, by=actor.username, reason=comment)
    owners[ballot.kind].refuse(ballot, actor, comment)
    return ballot


def settle(ballot: Ballot, actor: User | None = None, comment: str = "") -> None:
    """Release the subject if the ballot has passed. The caller holds its lock."""
    standing = Standing(ballot)
    if ballot.state == State.OPEN and standing.passed:
        overriding = actor and standing.overridden
        by = str(actor) if overriding else ", ".join(standing.voters) or "health checks"
        close(ballot, State.APPROVED, by=by, reason=comment)
        owners[ballot.kind].release(ballot, actor, comment)


def close(ballot: Ballot, state: Ballot.State, *, by: str = "", reason: str = "") -> None:
    ballot.record = [
        {"policy": each.rule.name, "id": each.policy and each.policy.pk, "count": str(each)}
        for each in Standing(ballot).tallies
    ]
    ballot.state, ballot.closed_at = state, timezone.now()
    ballot.closed_by, ballot.reason = by, reason
    ballot.save(update_fields=["record", "state", "closed_at", "closed_by", "reason"])


def reopen(ballot: Ballot) -> None:
    """Return an approved or suspended ballot to the open state, with the votes that it has."""
    Ballot.objects.filter(pk=ballot.pk).update(
        state=State.OPEN,
        closed_at=None,
        closed_by="",
        reason="",
        record=[],
        overridden="",
        reopen_count=F("reopen_count") + 1,
        due_at=timezone.now(),
    )


def withdraw(ballots: Iterable[Ballot], reason: str) -> None:
    for ballot in ballots:
        close(ballot, State.WITHDRAWN, by=ballot.closed_by, reason=reason)


def revisited(ballot: Ballot) -> Ballot:
    owners[ballot.kind].revisit(ballot)
    return Ballot.objects.select_for_update(no_key=True).get(pk=ballot.pk)


def _current(ballot: Ballot, actor: User, role: Role) -> Ballot:
    actor.require(role, ballot.key)
    require_writable()
    return revisited(ballot)


def _list_current_checks(ballot: Ballot) -> list[str]:
    """Return those of `ballot.check_names` that one of its policies still has."""
    if not ballot.check_names:
        return []
    required_names = {
        name for policy in ballot.governing for name in list_policy_check_names(policy)
    }
    return [name for name in ballot.check_names if name in required_names]


def _open(ballot: Ballot) -> Ballot:
    if ballot.state != State.OPEN:
        raise Refused(f"This request is already {ballot.state}.")
    return ballot


def _record(action: str, ballot: Ballot, actor: User, reason: str, after: object = None) -> None:
    log.record(
        action, actor=actor, subject=ballot.summary, key=ballot.key, reason=reason, after=after
    )
