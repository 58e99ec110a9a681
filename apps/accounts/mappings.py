"""Turning the provider's groups and app roles into our roles."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db.models import QuerySet
from django.forms import model_to_dict

from apps.accounts import roles
from apps.accounts.models import Role, RoleMapping, User
from apps.audit import log
from apps.planning.errors import Invalid

FIELDS = ("claim", "value", "role", "scope")

# Pairs of claim and value, such as ("roles", "Fleet.Approver").
Claims = Collection[tuple[str, str]]


def mappings_for(actor: User) -> QuerySet[RoleMapping]:
    actor.require(Role.ADMIN)
    return RoleMapping.objects.all()


def matching(claims: Claims) -> list[RoleMapping]:
    return [each for each in RoleMapping.objects.all() if (each.claim, each.value) in claims]


def apply(user: User, claims: Claims, *, actor: User | None, reason: str) -> None:
    """Give the user exactly what the claims map to: on each scope, the highest role."""
    matched = sorted(matching(claims), key=lambda each: Role.values.index(each.role))
    # Unmapped claims are forgotten, so that a later mapping cannot act on stale membership.
    kept = sorted({(each.claim, each.value) for each in matched})
    User.objects.filter(pk=user.pk).update(claims=kept)
    roles.assign(user, {each.scope: each.role for each in matched}, actor=actor, reason=reason)


def save_mapping(
    mapping: RoleMapping, *, claim: str, value: str, role: str, scope: str, actor: User
) -> RoleMapping:
    """Pass `RoleMapping()` to add one."""
    with _changing_mappings(actor):
        scope = roles.scope_key(scope)
        others = RoleMapping.objects.exclude(pk=mapping.pk)
        if twin := others.filter(claim=claim, value=value, scope=scope).first():
            raise Invalid({"value": f"{twin} already has a role on this scope. Change that one."})
        before = model_to_dict(mapping, FIELDS) if mapping.pk else None
        mapping.claim, mapping.value, mapping.role, mapping.scope = claim, value, role, scope
        mapping.save()
        log.record(
            "role_mapping.changed" if before else "role_mapping.added",
            actor=actor,
            subject=str(mapping),
            before=before,
            after=model_to_dict(mapping, FIELDS),
        )
    return mapping


def delete_mapping(mapping: RoleMapping, *, actor: User) -> None:
    with _changing_mappings(actor):
        before = model_to_dict(mapping, FIELDS)
        log.record("role_mapping.deleted", actor=actor, subject=str(mapping), before=before)
        RoleMapping.objects.filter(pk=mapping.pk).delete()


@contextmanager
def _changing_mappings(actor: User) -> Iterator[None]:
    """People lose a role at once, and not only when they next sign in."""
    with roles.managing(actor):
        yield
        for user in User.objects.exclude(identity=""):
            claims = {(claim, value) for claim, value in user.claims}
            apply(user, claims, actor=actor, reason="The role mappings changed.")
