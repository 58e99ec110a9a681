"""The kinds of operation and the function that authorizes them. `fleetweb.wiring` lists both."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from apps.accounts.models import Role, User
from apps.gateway.azure import Reply, Write
from apps.gateway.errors import Rejected
from apps.operations.effects import AffectedClusters
from apps.operations.models import Operation


class NotYet(Exception):
    """Come back to this operation later. No worker sleeps."""

    def __init__(self, seconds: float = 1, why: str = "") -> None:
        self.seconds = seconds
        self.why = why


class Step(ABC):
    """One write to Azure, and how to tell whether it happened."""

    writes = True

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self.resource = operation.arm_id
        self.payload = operation.payload

    @abstractmethod
    def prepare(self) -> Write | None:
        """The write to send, or None if none is needed. Raises Refused if it must not be sent.

        What it puts in `operation.seen` is saved before sending.
        """

    @abstractmethod
    def took_effect(self) -> bool:
        """Read Azure, store what it shows, and say whether the write is there."""

    def answered(self, reply: Reply) -> None:  # noqa: B027
        """Azure accepted the write, or finished working on it."""

    def starts_over_after(self, error: Rejected) -> bool:
        """Whether to prepare afresh after this rejection, rather than fail."""
        return False


def has_role_on_resource(user: User, role: Role, operation: Operation) -> bool:
    return user.can(role, operation.key)


@dataclass(frozen=True, slots=True, kw_only=True)
class OperationKind:
    name: str
    steps: tuple[type[Step], ...]
    # No default, so that a kind that does not declare its effect fails at start-up.
    get_affected_clusters: Callable[[Operation], AffectedClusters]
    lane: Operation.Lane = Operation.Lane.ESTATE
    # What the requester needs until the write is sent.
    required_role: Role = Role.OPERATOR
    has_role: Callable[[User, Role, Operation], bool] = has_role_on_resource
    # Each returns why the operation conflicts with the state of its resource, or None.
    conflict_checks: tuple[Callable[[Operation], str | None], ...] = ()
    # Locks the rows that `on_finish` writes, which come before the operation in the lock order.
    lock_subject: Callable[[Operation], object] = lambda operation: None
    # Runs in the transaction that ends the operation, whatever its result.
    on_finish: Callable[[Operation], object] = lambda operation: None


class Verdict(StrEnum):
    ALLOW = "allow"
    WAIT = "wait"
    DENY = "deny"


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reason: str = ""
    # Set if the verdict is WAIT.
    waiting_for: str = ""
    retry_seconds: float = 0


class Authorizer(Protocol):
    def __call__(self, operation: Operation, *, is_sending: bool) -> Decision: ...


kinds: dict[str, OperationKind] = {}
authorize: Authorizer


def configure(operation_kinds: Iterable[OperationKind], authorizer: Authorizer) -> None:
    global authorize
    authorize = authorizer
    kinds.update((kind.name, kind) for kind in operation_kinds)


def get_affected_clusters(operation: Operation) -> AffectedClusters:
    return kinds[operation.kind].get_affected_clusters(operation)


def is_upgrade_trigger(operation: Operation) -> bool:
    return get_affected_clusters(operation).is_trigger
