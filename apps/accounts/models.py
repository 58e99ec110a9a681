from datetime import timedelta
from functools import cached_property

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.core.exceptions import PermissionDenied
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.planning.ids import within

VOUCHED_FOR = timedelta(days=30)


class Role(models.TextChoices):
    """Each role includes those before it."""

    VIEWER = "viewer"
    APPROVER = "approver"
    OPERATOR = "operator"
    ADMIN = "admin"

    def includes(self, other: Role) -> bool:
        return Role.values.index(self) >= Role.values.index(other)


def missing(role: Role) -> PermissionDenied:
    return PermissionDenied(f"This needs the {role} role. Ask an admin for it.")


class Kind(models.TextChoices):
    LOCAL = "local", "Local"
    SSO = "sso", "Single sign-on"
    SERVICE = "service", "Service account"


class User(AbstractUser):
    # A service account has tokens only: no password, no browser sign-in and no vote.
    is_service = models.BooleanField(default=False)
    # The provider's issuer and its ID for the person: all that single sign-on matches on.
    identity = models.TextField(blank=True)
    # The [claim, value] pairs of their last sign-in that a mapping names.
    claims = models.JSONField(default=list, blank=True)
    # Empty means the browser's.
    time_zone = models.CharField(max_length=64, blank=True)
    # Raising this signs the user out everywhere.
    session_epoch = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint("identity", condition=~Q(identity=""), name="one_user_a_person")
        ]

    @property
    def kind(self) -> Kind:
        return Kind.SERVICE if self.is_service else Kind.SSO if self.identity else Kind.LOCAL

    @property
    def lapsed(self) -> bool:
        """Only a sign-in tells us that the provider still knows someone."""
        last_seen = self.last_login or self.date_joined
        return self.kind == Kind.SSO and last_seen < timezone.now() - VOUCHED_FOR

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}.{self.session_epoch}"

    @cached_property
    def roles(self) -> list[tuple[Role, str]]:
        grants = self.grants.all() if self.is_active else []
        return [(Role(grant.role), grant.scope) for grant in grants]

    def scopes(self, role: Role = Role.VIEWER) -> list[str]:
        return [scope for held, scope in self.roles if held.includes(role)]

    def can(self, role: Role, key: str = "") -> bool:
        """Whether the user has `role` on the resource, or with no resource, on everything."""
        return any(within(key, scope) for scope in self.scopes(role))

    def require(self, role: Role, key: str = "") -> None:
        if not self.can(role, key):
            raise missing(role)

    def reach(self, field: str = "key", role: Role = Role.VIEWER) -> Q:
        """A filter for the rows whose resource ID in `field` the user has `role` on."""
        reach = Q(pk__in=[])
        for scope in self.scopes(role):
            if not scope:
                return Q(pk__isnull=False)
            reach |= Q(**{field: scope}) | Q(**{f"{field}__startswith": f"{scope}/"})
        return reach


class Grant(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="grants")
    role = models.CharField(max_length=10, choices=Role)
    # The key of a subscription or fleet. Empty means everything.
    scope = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("user", "scope", name="one_role_a_scope")]

    def __str__(self) -> str:
        return f"{self.role} on {self.scope.rpartition('/')[2] or 'everything'}"


class RoleMapping(models.Model):
    """Whoever signs in with this value in this claim has the role on the scope."""

    class Claim(models.TextChoices):
        ROLES = "roles", "App role"
        GROUPS = "groups", "Group"

    claim = models.CharField(max_length=10, choices=Claim)
    value = models.CharField(max_length=256)
    role = models.CharField(max_length=10, choices=Role)
    scope = models.TextField(blank=True)

    class Meta:
        ordering = ["claim", "value", "scope"]
        constraints = [
            models.UniqueConstraint("claim", "value", "scope", name="one_mapping_a_scope")
        ]

    def __str__(self) -> str:
        return f"{self.get_claim_display()} {self.value}"


class Token(models.Model):
    """What people see of an API token. It outlives the hash, which knox keeps and checks."""

    class State(models.TextChoices):
        ACTIVE = "active"
        EXPIRED = "expired"
        REVOKED = "revoked"

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    credential = models.OneToOneField(
        settings.KNOX_TOKEN_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> State:
        if self.revoked_at:
            return self.State.REVOKED
        expired = self.expires_at and self.expires_at <= timezone.now()
        return self.State.EXPIRED if expired else self.State.ACTIVE


class SetupLink(models.Model):
    """The one-time link that creates the first admin."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Setup link until {self.expires_at}"


class FormSubmission(models.Model):
    """A form POST that is in progress or has taken effect, so that a duplicate is not executed."""

    # An HMAC of the user, the form's submission key, the URL and the submitted values.
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty while in progress. Encrypted with a key that only the duplicate request can derive.
    response = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Form submission at {self.created_at}"
