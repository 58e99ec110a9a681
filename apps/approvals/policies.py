"""Admins' changes to policies and health checks."""

import math
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model, Q, QuerySet
from django.forms.models import model_to_dict
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.approvals import ballots, protection
from apps.approvals.models import Ballot, Check, Policy
from apps.approvals.standing import NO_BLOCKER, VERIFIED, check_names
from apps.audit import log
from apps.fleets.models import Fleet
from apps.jobs.locking import reschedule, update_in_order
from apps.mirror.models import Subscription
from apps.notifications.events import notify
from apps.operations import services as operations
from apps.outbound.http import check_url, get_origin
from apps.outbound.secrets import Unreadable
from apps.planning.errors import Invalid, Refused
from apps.planning.formats.values import name_problem
from apps.planning.ids import within

SECRETS = ["url", "authorization"]


def policies_for(user: User) -> QuerySet[Policy]:
    """Those within the user's scopes, and those above them that bind the user too."""
    above = [
        scope
        for scope in Policy.objects.values_list("scope", flat=True)
        if any(within(mine, scope) for mine in user.scopes())
    ]
    return Policy.objects.filter(user.reach("scope") | Q(scope__in=above))


@transaction.atomic
def save_policy(
    policy: Policy, *, actor: User, checks: Sequence[Check] | None = None, **fields: Any
) -> Policy:
    before = _facts(policy) if policy.pk else None
    if policy.pk:
        actor.require(Role.ADMIN, policy.scope)
    reach = policy.scope, policy.stage
    for name, value in fields.items():
        setattr(policy, name, value)
    policy.scope = policy.scope.lower().rstrip("/")
    actor.require(Role.ADMIN, policy.scope)
    _check_policy(policy)
    _save_with_unique_name(policy)
    if checks is not None:
        policy.checks.set(checks)
    if policy.automatic and not check_names(policy):
        raise Invalid({"automatic": "Automatic approval needs at least one health check."})
    _protect(policy, afresh=reach != (policy.scope, policy.stage))
    _changed("policy.edit" if before else "policy.create", policy, actor, before, _facts(policy))
    return policy


@transaction.atomic
def reset_protection(policy: Policy, *, actor: User) -> Policy:
    """Let go of the clusters that the policy's stage no longer holds."""
    actor.require(Role.ADMIN, policy.scope)
    before = set(policy.protections.values_list("cluster_key", flat=True))
    _protect(policy, afresh=True)
    released = before - set(policy.protections.values_list("cluster_key", flat=True))
    _changed("policy.reset", policy, actor, {"released": sorted(released)}, None)
    return policy


@transaction.atomic
def delete_policy(policy: Policy, *, actor: User) -> None:
    actor.require(Role.ADMIN, policy.scope)
    _changed("policy.delete", policy, actor, _facts(policy), None)
    # Votes given as one of two must not turn out to be enough.
    for ballot in policy.ballots.filter(state=Ballot.State.OPEN):
        ballots.close(ballot, Ballot.State.WITHDRAWN, reason=f"The policy {policy} was deleted.")
    policy.delete()


@transaction.atomic
def save_check(check: Check, *, actor: User, **fields: Any) -> Check:
    """A secret that is left out or empty stays as it is, unless the URL's origin changes."""
    actor.require(Role.ADMIN)
    before = _facts(check) if check.pk else None
    if url := fields.get("url"):
        check_url(url)
        check.host = urlsplit(url).hostname or ""
        if not _has_origin_of(check, url):
            check.authorization = ""
    for name, value in fields.items():
        if value or name not in SECRETS:
            setattr(check, name, value)
    if not check.url:
        raise Invalid({"url": "Give the URL."})
    _clean(check)
    if check.name in {VERIFIED, NO_BLOCKER}:
        raise Invalid({"name": "A built-in check has that name."})
    if check.kind == Check.Kind.PROMETHEUS:
        if not check.query:
            raise Invalid({"query": "Give a PromQL query."})
        if check.threshold is None or not math.isfinite(check.threshold):
            raise Invalid({"threshold": "Give the number that the query must stay within."})
    _save_with_unique_name(check)
    affected = Ballot.objects.filter(state=Ballot.State.OPEN, policies__checks=check)
    update_in_order(affected, results={}, due_at=timezone.now())
    log.record("check.save", actor=actor, subject=check.name, before=before, after=_facts(check))
    return check


@transaction.atomic
def delete_check(check: Check, *, actor: User) -> None:
    actor.require(Role.ADMIN)
    if policy := check.policies.first():
        raise Refused(f"The policy {policy} uses this check. Take it out there first.")
    log.record("check.delete", actor=actor, subject=check.name, before=_facts(check))
    check.delete()


def _has_origin_of(check: Check, url: str) -> bool:
    """Return whether the stored URL is known to have the scheme, host and port of `url`."""
    try:
        return bool(check.url) and get_origin(check.url.reveal()) == get_origin(url)
    except Unreadable:
        return False


def _save_with_unique_name(row: Policy | Check) -> None:
    """`full_clean` does not see a row with the same name that is not yet committed."""
    try:
        row.save()
    except IntegrityError:
        error = row.unique_error_message(type(row), ("name",))
        raise Invalid({"name": " ".join(error.messages)}) from None


def _check_policy(policy: Policy) -> None:
    _clean(policy)
    places = (model.objects.filter(key=policy.scope) for model in (Fleet, Subscription))
    if policy.scope and not any(rows.exists() for rows in places):
        raise Invalid(
            {"scope": "Give the resource ID of a fleet or subscription, or nothing for all."}
        )
    if policy.stage and (problem := name_problem(policy.stage)):
        raise Invalid({"stage": problem})
    known = User.objects.filter(username__in=policy.approvers, is_service=False)
    if unknown := set(policy.approvers) - set(known.values_list("username", flat=True)):
        raise Invalid({"approvers": f"There is no person named {', '.join(sorted(unknown))}."})
    if 0 < len(set(policy.approvers)) < policy.approvals:
        raise Invalid(
            {"approvers": f"Name at least {policy.approvals} people, or nobody for anyone."}
        )


def _protect(policy: Policy, *, afresh: bool) -> None:
    if afresh:
        policy.protections.all().delete()
    for fleet in Fleet.objects.present():
        if within(fleet.key, policy.scope):
            protection.extend(fleet, [policy])


def _changed(action: str, policy: Policy, actor: User, before: Any, after: Any) -> None:
    entry = log.record(
        action, actor=actor, subject=policy.name, key=policy.scope, before=before, after=after
    )
    if before:  # Weakening a policy is a way round it, so it is announced like an override.
        title = f"{actor} changed or removed the approval policy {policy.name}"
        notify(
            "override",
            dedupe=f"audit:{entry.pk}",
            title=title,
            body="",
            path="/activity/audit/?action=policy",
            key=policy.scope,
        )
    now = timezone.now()
    reschedule(Ballot.objects.filter(state=Ballot.State.OPEN, due_at__gt=now), due_at=now)
    operations.wake_held(operations.pending())


def _clean(row: Model) -> None:
    try:
        row.full_clean(exclude=SECRETS)
    except ValidationError as error:
        raise Invalid(
            {name: " ".join(texts) for name, texts in error.message_dict.items()}
        ) from None


def _facts(row: Policy | Check) -> dict[str, Any]:
    facts = model_to_dict(row, exclude=["id", "checks", *SECRETS])
    return facts | ({"checks": check_names(row)} if isinstance(row, Policy) else {"host": row.host})
