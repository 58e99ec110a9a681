"""Who may change a cluster: an operator of its subscription, or of its fleet."""

from django.db.models import Q, QuerySet

from apps.accounts.models import Role, User
from apps.clusters.models import Cluster
from apps.operations.models import Operation


def operated_by(user: User, role: Role = Role.OPERATOR) -> QuerySet[Cluster]:
    in_fleet = user.reach("memberships__key", role)
    members = Cluster.objects.filter(in_fleet, memberships__gone_at=None).values("pk")
    return Cluster.objects.filter(user.reach(role=role) | Q(pk__in=members))


def may_operate(user: User, cluster: Cluster) -> bool:
    return operated_by(user).filter(pk=cluster.pk).exists()


def require_operator(user: User, cluster: Cluster) -> None:
    if not may_operate(user, cluster):
        user.require(Role.OPERATOR, cluster.key)


def has_role_on_target(user: User, role: Role, operation: Operation) -> bool:
    """Return whether `user` has `role` on the cluster that `operation` writes to."""
    key = operation.key if len(operation.arm_id.names) == 1 else operation.arm_id.parent.key
    return operated_by(user, role).filter(key=key).exists()
