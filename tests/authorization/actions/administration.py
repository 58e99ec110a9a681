"""Actions on policies, freezes and users, and Stop everything."""

from datetime import timedelta

from django.utils import timezone

from apps.accounts.models import User
from apps.accounts.services import issue_token
from apps.approvals.models import Check, Policy
from apps.freezes.models import Freeze
from tests.authorization.actions.registry import OPERATORS, action, require_condition
from tests.authorization.actions.runs import get_fleets, get_runs
from tests.authorization.estate import ADMIN, ROLES, SCOPES
from tests.authorization.oracle.state import get_state

DEFAULT_POLICY = {
    "scope": SCOPES["shop"],
    "stage": "prod",
    "approvals": 2,
    "approvers": [],
    "requester_may_approve": False,
    "vote_hours": 1,
    "approve_start": False,
    "automatic": False,
}
POLICY_VARIANTS = {
    "default": {},
    "approve-start": {"approve_start": True},
    "approve-every-start": {"approve_start": True, "scope": "", "stage": ""},
    "every-gate": {"stage": ""},
    "every-fleet": {"scope": SCOPES["subscription"]},
    "one-vote": {"approvals": 1},
    "self-approval": {"requester_may_approve": True},
    "named-approvers": {"approvers": ["ann", "omar"]},
    "automatic": {"automatic": True},
}
VARIANT_NAMES = ["default"] * 2 + ["approve-start"] * 2 + list(POLICY_VARIANTS)
ROLE_CHANGES = {
    "deactivate": {"is_active": False},
    "make-viewer": {"roles": [{"role": "viewer", "scope": ""}]},
    "make-approver": {"roles": [{"role": "approver", "scope": ""}]},
    "limit-to-lab": {"roles": [{"role": "operator", "scope": SCOPES["lab"]}]},
}


def get_policies():
    return dict(Policy.objects.order_by("pk").values_list("name", "pk"))


def get_current_state(session):
    return get_state(session.history, timezone.now())


@action("policies")
def create_policy(session, choose):
    _save_policy(session, choose, session.create_name("policy"), "post", "policies/")


@action()
def create_policy_with_check(session, choose):
    name = session.create_name("policy")
    _save_policy(session, choose, name, "post", "policies/", has_check=True)


@action()
def create_policy_with_start_approval(session, choose):
    name = session.create_name("policy")
    variants = ["approve-start", "approve-every-start"]
    _save_policy(session, choose, name, "post", "policies/", variants=variants)


@action("policies", weight=2)
def edit_policy(session, choose):
    policies = get_policies()
    name = choose("policy", list(policies))
    _save_policy(session, choose, name, "patch", f"policies/{policies[name]}/")


@action("policies")
def reset_policy(session, choose):
    policies = get_policies()
    name = choose("policy", list(policies))
    if session.send(ADMIN, "post", f"policies/{policies[name]}/reset/"):
        session.record_request(ADMIN, "policy.reset", name)


@action("policies")
def delete_policy(session, choose):
    policies = get_policies()
    name = choose("policy", list(policies))
    if session.send(ADMIN, "delete", f"policies/{policies[name]}/"):
        session.record_request(ADMIN, "policy.delete", name)


@action("freezes", weight=4, boost_when="start is pending")
def create_freeze(session, choose):
    now = timezone.now()
    require_condition(len(_get_freezes(session)) < 2)
    scope = SCOPES[choose("scope", ["shop"] * 4 + list(SCOPES))]
    # With one minute of lead time, it takes effect at once or in 20 seconds.
    starts_at = now + timedelta(seconds=choose("starts_in_seconds", [0, 0, 30, 80]))
    ends_at = starts_at + timedelta(minutes=choose("minutes", [2, 30]))
    name = session.create_name("freeze")
    body = {"starts_at": starts_at.isoformat(), "ends_at": ends_at.isoformat(), "lead_minutes": 1}
    if session.send(ADMIN, "post", "freezes/", name=name, scope=scope, **body):
        effective_at = max(starts_at - timedelta(minutes=1), timezone.now())
        data = {"scope": scope, "effective_at": effective_at, "ends_at": ends_at}
        session.record_request(ADMIN, "freeze.create", name, **data)


@action("freezes")
def end_freeze(session, choose):
    freeze = choose("freeze", _get_freezes(session))
    method, suffix = choose("by", {"end": ("post", "end/"), "delete": ("delete", "")})
    if session.send(ADMIN, method, f"freezes/{freeze.pk}/{suffix}", comment="It is over."):
        session.record_request(ADMIN, "freeze.end", freeze.name)


@action("freezes")
def keep_run_stopped(session, choose):
    run, user = choose("run", get_runs({"Stopped"})), choose("user", OPERATORS)
    if session.send(user, "post", f"runs/{run.pk}/keep-stopped/"):
        session.record_request(user, "run.keep_stopped", run.key)


@action("freezes", "profiles")
def stop_everything(session, choose):
    fleet = choose("fleet", {"all": None, **get_fleets()})
    if session.send(ADMIN, "post", "incidents/", reason="Outage.", fleet=fleet and fleet.pk):
        session.record_request(ADMIN, "incident.create", fleet.key if fleet else "")


@action("roles", weight=2, boost_when="start is pending")
def reduce_role(session, choose):
    """Prefer users who have made a request or voted."""
    history = session.history
    names = [event.user for event in history.requests[-3:] + history.votes[-2:]]
    name = choose("user", [name for name in [*names, *names, "olga"] if name not in {"", ADMIN}])
    _save_user(session, name, choose("change", ROLE_CHANGES))


@action("roles", weight=2)
def restore_role(session, choose):
    users = get_current_state(session).users
    original = {name: [{"role": role, "scope": ""}] for name, role in ROLES.items()}
    changed = [
        name
        for name, user in users.items()
        if not user["is_active"] or user["roles"] != original[name]
    ]
    name = choose("user", changed)
    _save_user(session, name, {"is_active": True, "roles": original[name]})
    # Deactivation revokes a user's tokens.
    session.tokens[name] = issue_token(user=User.objects.get(username=name))


def _save_policy(session, choose, name, method, path, *, has_check=False, variants=VARIANT_NAMES):
    fields = DEFAULT_POLICY | POLICY_VARIANTS[choose("variant", variants)]
    has_check = has_check or fields["automatic"] or choose("has_check", [False] * 5 + [True])
    if has_check and not Check.objects.exists():
        url = session.installation.health_url
        assert session.send(ADMIN, "post", "checks/", name="Health", kind="http", url=url)
    fields["checks"] = [Check.objects.get().pk] if has_check else []
    if session.send(ADMIN, method, path, name=name, **fields):
        session.record_request(ADMIN, "policy.save", name, **fields)


def _save_user(session, name, fields):
    if session.send(ADMIN, "patch", f"users/{User.objects.get(username=name).pk}/", **fields):
        session.record_request(ADMIN, "user.save", name, **fields)


def _get_freezes(session):
    """Return the freezes that have not ended."""
    freezes = get_current_state(session).freezes
    names = [name for name, freeze in freezes.items() if freeze["ends_at"] > timezone.now()]
    return {freeze.name: freeze for freeze in Freeze.objects.filter(name__in=names).order_by("pk")}
