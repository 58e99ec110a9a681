"""Roles, membership, protection and freezes at a given time, replayed from the history."""

from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

from tests.authorization.oracle.history import Write, get_parent_id, is_within

ROLES = ["viewer", "approver", "operator", "admin"]


@dataclass(frozen=True)
class Stage:
    name: str
    groups: tuple[str, ...]
    has_gate_before: bool
    has_gate_after: bool
    wait_seconds: int


def parse_stages(strategy):
    return tuple(
        Stage(
            stage["name"],
            tuple(group["name"] for group in stage["groups"]),
            bool(stage.get("beforeGates")),
            bool(stage.get("afterGates")),
            stage.get("afterStageWaitInSeconds", 0),
        )
        for stage in strategy["stages"]
    )


@dataclass
class State:
    users: dict = field(default_factory=lambda: defaultdict(dict))
    # By resource ID: {"clusterResourceId": ..., "group": ...}.
    members: dict = field(default_factory=dict)
    strategies: dict = field(default_factory=dict)
    policies: dict = field(default_factory=dict)
    freezes: dict = field(default_factory=dict)
    # Cluster IDs by the name of a policy, and of a freeze.
    protected: dict = field(default_factory=lambda: defaultdict(set))
    frozen: dict = field(default_factory=lambda: defaultdict(set))

    def has_role(self, user, role, resource_id):
        account = self.users[user]
        return account["is_active"] and any(
            ROLES.index(grant["role"]) >= ROLES.index(role)
            and is_within(resource_id, grant["scope"])
            for grant in account["roles"]
        )

    def get_fleet(self, cluster):
        fleets = (
            get_parent_id(member_id)
            for member_id, member in self.members.items()
            if member["clusterResourceId"].lower() == cluster
        )
        return next(fleets, "")

    def get_groups(self, fleet):
        """Return the group of each cluster in `fleet`."""
        return {
            member["clusterResourceId"].lower(): member.get("group")
            for member_id, member in self.members.items()
            if get_parent_id(member_id) == fleet
        }

    def list_fleets(self, scope):
        return {get_parent_id(member) for member in self.members if is_within(member, scope)}


def get_state(history, time):
    """Replay every write and request up to and including `time`."""
    state = State()
    events = [event for event in history.writes + history.requests if event.time <= time]
    for event in sorted(events, key=attrgetter("time")):
        _extend_freezes(state, event.time)
        (_apply_write if isinstance(event, Write) else _apply_request)(state, event)
        for name, policy in state.policies.items():
            for fleet in state.list_fleets(policy["scope"]):
                state.protected[name] |= _select_protected(state, policy, fleet)
    _extend_freezes(state, time)
    return state


def list_freezes(history, cluster, time):
    """Return the names of the freezes that cover `cluster` at `time`."""
    state = get_state(history, time)
    cluster_ids = {cluster, history.arc_ids.get(cluster)}
    return [
        name
        for name, freeze in state.freezes.items()
        if freeze["effective_at"] <= time < freeze["ends_at"]
        and (is_within(cluster, freeze["scope"]) or cluster_ids & state.frozen[name])
    ]


def get_policies(history, cluster, time):
    """Return the policies that protect `cluster` at `time`, by name."""
    state, arc_id = get_state(history, time), history.arc_ids.get(cluster)
    return {
        name: policy
        for name, policy in state.policies.items()
        if {cluster, arc_id} & state.protected[name]
        or (arc_id and policy["approve_start"] and is_within(cluster, policy["scope"]))
    }


def _extend_freezes(state, time):
    for name, freeze in state.freezes.items():
        if freeze["effective_at"] <= time:
            for fleet in state.list_fleets(freeze["scope"]):
                state.frozen[name] |= state.get_groups(fleet).keys()


def _apply_write(state, write):
    collection = write.path.split("/")[-2]
    if write.method == "DELETE":
        for table in (state.members, state.strategies):
            for resource_id in [key for key in table if is_within(key, write.path)]:
                del table[resource_id]
    elif collection == "members":
        state.members[write.path] = state.members.get(write.path, {}) | write.properties
    elif collection == "updatestrategies":
        state.strategies[write.path] = parse_stages(write.properties["strategy"])


def _apply_request(state, request):
    name = request.subject
    match request.kind:
        case "user.save":
            state.users[name] |= request.data
        case "policy.save":
            previous = state.policies.get(name, request.data)
            if any(previous[key] != request.data[key] for key in ("scope", "stage")):
                state.protected[name].clear()
            state.policies[name] = request.data
        case "policy.reset":
            state.protected[name].clear()
        case "policy.delete":
            del state.policies[name]
        case "freeze.create":
            state.freezes[name] = request.data
        case "freeze.end":
            del state.freezes[name]


def _select_protected(state, policy, fleet):
    groups = state.get_groups(fleet)
    strategies = [stages for key, stages in state.strategies.items() if is_within(key, fleet)]
    if policy["stage"]:
        stages = [stage for stages in strategies for stage in stages]
        names = {name for stage in stages if stage.name == policy["stage"] for name in stage.groups}
        return {cluster for cluster, group in groups.items() if group in names}
    canaries = set() if policy["approve_start"] else _select_canary_groups(strategies)
    return {cluster for cluster, group in groups.items() if group not in canaries}


def _select_canary_groups(strategies):
    """Return the groups that precede a strategy's first gate, and follow a gate in none."""
    early, late = set(), set()
    for stages in strategies:
        if any(stage.has_gate_before or stage.has_gate_after for stage in stages):
            is_gated = False
            for stage in stages:
                is_gated |= stage.has_gate_before
                (late if is_gated else early).update(stage.groups)
                is_gated |= stage.has_gate_after
    return early - late
