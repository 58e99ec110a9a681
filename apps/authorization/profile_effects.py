"""What a change to a profile, a strategy or a member does to the runs that profiles start."""

from collections.abc import Collection, Iterator

from django.db.models import QuerySet

from apps.fleets import rules as fleet_kinds
from apps.fleets.models import Fleet, Member
from apps.fleets.selectors import roster
from apps.operations import services as operations
from apps.operations.effects import AffectedCluster, AffectedClusters, Effect
from apps.operations.models import Operation
from apps.planning.exposure import guarding_gates
from apps.planning.placement import place, progress_of
from apps.planning.strategy import parse_stages
from apps.strategies import profiles
from apps.strategies import writes as strategy_kinds
from apps.strategies.models import Strategy

MOVE_KINDS = {fleet_kinds.ASSIGN, fleet_kinds.LEAVE}
LAYOUT_KINDS = {*MOVE_KINDS, fleet_kinds.JOIN, strategy_kinds.EDIT}


def get_clusters_started_by_profile(operation: Operation) -> AffectedClusters:
    properties = operation.payload["body"]["properties"]
    if properties.get("disabled"):
        return AffectedClusters()

    def list_clusters() -> Iterator[AffectedCluster]:
        fleet = _get_fleet(operation)
        strategy_key = properties.get("updateStrategyId", "").lower()
        is_gated = _get_gated_flags(fleet, Strategy.objects.filter(key=strategy_key).first())
        # A pending change to the layout could put any member anywhere.
        is_layout_changing = _list_pending(fleet, LAYOUT_KINDS).exists()
        for member in roster(fleet):
            key = member.cluster_key
            if is_layout_changing or key in is_gated:
                has_gate_ahead = not is_layout_changing and is_gated[key]
                yield AffectedCluster(key, member.name, Effect.START, has_gate_ahead=has_gate_ahead)
        # The roster omits a joining member until it has been read from Azure.
        join_keys = _list_pending(fleet, {fleet_kinds.JOIN}).values("key")
        joining_members = fleet.members.filter(key__in=join_keys, changed_at=None)
        for key, name in joining_members.values_list("cluster__key", "name"):
            yield AffectedCluster(key, name, Effect.START, stage=None)

    return AffectedClusters(operation.arm_id.parent.key, list_clusters, is_trigger=True)


def get_clusters_affected_by_strategy(operation: Operation) -> AffectedClusters:
    def list_clusters() -> Iterator[AffectedCluster]:
        fleet = _get_fleet(operation)
        if _has_enabled_profile(fleet, strategy__key=operation.key):
            for member in roster(fleet):
                yield AffectedCluster(member.cluster_key, member.name, Effect.REMOVE_GATE)

    return AffectedClusters(operation.arm_id.parent.key, list_clusters)


def get_clusters_affected_by_member(operation: Operation) -> AffectedClusters:
    def list_clusters() -> Iterator[AffectedCluster]:
        fleet = _get_fleet(operation)
        if not _has_enabled_profile(fleet):
            return
        member = Member.objects.select_related("cluster").get(key=operation.key)
        if operation.kind == fleet_kinds.JOIN:
            yield AffectedCluster(member.cluster.key, member.name, Effect.START, stage=None)
            return
        if operation.kind == fleet_kinds.ASSIGN:
            yield AffectedCluster(member.cluster.key, member.name, Effect.REMOVE_GATE)
        for key in _list_clusters_losing_gate(fleet, member):
            yield AffectedCluster(key, key.rpartition("/")[2], Effect.REMOVE_GATE)

    return AffectedClusters(operation.arm_id.parent.key, list_clusters)


def _get_gated_flags(
    fleet: Fleet, strategy: Strategy | None, moving_names: Collection[str] = ()
) -> dict[str, bool]:
    """For each cluster that a profile would upgrade, return whether a gate is before it."""
    layout = progress_of(place(parse_stages(strategy.stages if strategy else []), roster(fleet)))
    gates_by_member = guarding_gates(layout, doubtful=moving_names)
    return {member.cluster_key: bool(gates) for member, gates in gates_by_member.items()}


def _list_clusters_losing_gate(fleet: Fleet, member: Member) -> set[str]:
    """Azure may skip a stage that every member has left, and the gate after it too."""
    moving_members = fleet.members.filter(key__in=_list_pending(fleet, MOVE_KINDS).values("key"))
    other_names = set(moving_members.values_list("name", flat=True)) - {member.name}
    keys = set()
    for profile in fleet.profiles.present().filter(disabled=False):
        before = _get_gated_flags(fleet, profile.strategy, other_names)
        after = _get_gated_flags(fleet, profile.strategy, other_names | {member.name})
        keys |= {key for key in before if before[key] and not after[key]}
    return keys


def _has_enabled_profile(fleet: Fleet, **filters: str) -> bool:
    """A pending change to a profile counts, because it may be about to enable one."""
    enabled = fleet.profiles.present().filter(disabled=False, **filters)
    return enabled.exists() or _list_pending(fleet, {profiles.CREATE, profiles.EDIT}).exists()


def _list_pending(fleet: Fleet, kinds: set[str]) -> QuerySet[Operation]:
    return operations.pending().filter(kind__in=kinds, key__startswith=f"{fleet.key}/")


def _get_fleet(operation: Operation) -> Fleet:
    return Fleet.objects.get(key=operation.arm_id.parent.key)
