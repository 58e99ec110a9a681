"""Each invariant holds for one history, and fails after one change to it."""

import ast
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.authorization.oracle.history import Gate, History, Request, Upgrade, Vote, Write
from tests.authorization.oracle.invariants import find_violations

FLEETS = "/subscriptions/s/resourcegroups/g/providers/p/fleets"
SHOP, LAB = f"{FLEETS}/shop", f"{FLEETS}/lab"
CLUSTER, NEXUS, ARC = (f"/subscriptions/s/clusters/{name}" for name in ("prod-1", "edge", "arc"))
RUN, CAMPAIGN_RUN = f"{SHOP}/updateruns/run-1", f"{SHOP}/updateruns/campaign-1-step-1"
GATE, PROFILE = f"{SHOP}/gates/1", f"{SHOP}/autoupgradeprofiles/stable"
CANARY = {"name": "canary", "groups": [{"name": "canary"}], "afterGates": [{"type": "Approval"}]}
PROD = {"name": "prod", "groups": [{"name": "prod"}]}
SKIP_TARGETS = [{"type": "Stage", "name": "canary"}]
POLICY = {
    "scope": SHOP,
    "stage": "prod",
    "approvals": 2,
    "approvers": [],
    "requester_may_approve": False,
    "vote_hours": 1,
    "approve_start": False,
    "automatic": False,
    "checks": [],
}


class HistoryBuilder:
    """Each event is one second after the one before it."""

    def __init__(self):
        self.history, self.now = History(arc_ids={NEXUS: ARC}), datetime(2027, 1, 4, tzinfo=UTC)
        for name in ("olga", "omar", "ann", "ben", "robot"):
            self.set_role(name, "operator")
        self.join_fleet(SHOP)
        self.add_write(
            "PUT", f"{SHOP}/updatestrategies/staged", strategy={"stages": [CANARY, PROD]}
        )

    def advance_clock(self, seconds=1):
        self.now += timedelta(seconds=seconds)
        return self.now

    def add_write(self, method, path, **properties):
        self.history.writes.append(
            Write(self.advance_clock(), method, path, {"properties": properties})
        )

    def add_request(self, kind, subject, user="olga", **data):
        self.history.requests.append(Request(self.advance_clock(), user, kind, subject, data))
        self.requested_at = self.now

    def cancel_last_request(self):
        self.add_request("operation.cancel", RUN, requested_at=self.requested_at)

    def set_role(self, name, role, scope="", is_active=True):
        account = {"is_active": is_active, "is_service": name == "robot"}
        self.add_request("user.save", name, roles=[{"role": role, "scope": scope}], **account)

    def join_fleet(self, fleet, cluster=CLUSTER, group="prod"):
        member = f"{fleet}/members/{cluster.rpartition('/')[2]}"
        self.add_write("PUT", member, clusterResourceId=cluster, group=group)

    def save_policy(self, **changes):
        self.add_request("policy.save", "policy-1", **POLICY | changes)

    def create_freeze(self, scope=SHOP, delay=0):
        effective_at = self.now + timedelta(seconds=1 + delay)
        times = {"effective_at": effective_at, "ends_at": effective_at + timedelta(hours=1)}
        self.add_request("freeze.create", "freeze-1", scope=scope, **times)

    def request_launch(self, run=RUN):
        self.add_write("PUT", run, strategy={"stages": [CANARY, PROD]})
        self.add_request("run.launch", run)

    def start_run(self, run=RUN):
        self.add_write("POST", f"{run}/start")

    def add_votes(self, *users, subject=RUN, kind="run.launch", approval_id=1, **fields):
        fields.setdefault("requested_at", self.requested_at)
        for user in users:
            vote = Vote(self.advance_clock(), user, approval_id, subject, kind, **fields)
            self.history.votes.append(vote)

    def approve_gate(self, *users):
        self.add_votes(*users, subject=GATE, kind="", requested_at=None, run=RUN)
        self.add_write("PATCH", GATE)
        return Gate(GATE, "Completed", self.now)

    def skip_gate(self, *voters):
        self.add_request("run.skip", RUN, targets=SKIP_TARGETS)
        self.add_votes(*voters, kind="run.skip", approval_id=2)
        self.history.writes.append(
            Write(self.advance_clock(), "POST", f"{RUN}/skip", {"targets": SKIP_TARGETS})
        )
        return Gate(GATE, "Skipped", self.now)

    def start_campaign(self):
        self.add_request("campaign.plan", "campaign-1", "omar", step_ids=[1], nexus_step_ids=[])
        self.add_request("campaign.start", "campaign-1", scopes=[SHOP])

    def list_violations(self, *gates, cluster=CLUSTER, run=RUN, **fields):
        """Begin an upgrade, and return the names of the invariants that it violates."""
        upgrade = Upgrade(self.advance_clock(), cluster, run, gates=gates, **fields)
        return [violation.invariant for violation in find_violations(self.history, upgrade)]


@pytest.fixture
def builder():
    return HistoryBuilder()


def test_oracle_imports_nothing_from_product():
    paths = list((Path(__file__).parent / "oracle").glob("*.py"))
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    }

    outside = {name for name in modules if not name.startswith("tests.authorization.oracle.")}
    assert outside == {"collections", "dataclasses", "datetime", "operator", "re"}


@pytest.mark.parametrize(
    ("policy", "voters", "expected"),
    [
        ({}, ["ann", "ben"], []),
        ({}, ["ann"], ["quorum"]),
        ({}, ["ann", "ann"], ["quorum"]),
        ({}, ["ann", "robot"], ["quorum"]),
        ({}, ["ann", "olga"], ["quorum"]),
        ({"requester_may_approve": True}, ["ann", "olga"], []),
        ({"approvers": ["ann", "omar"]}, ["ann", "ben"], ["quorum"]),
        ({"stage": "other"}, ["ann"], []),
        ({"stage": ""}, ["ann"], ["quorum"]),
        ({"approve_start": True}, ["ann", "ben"], ["quorum"]),
    ],
)
def test_gate_needs_quorum_of_eligible_voters(builder, policy, voters, expected):
    builder.save_policy(**policy)
    builder.request_launch()
    builder.start_run()

    assert builder.list_violations(builder.approve_gate(*voters)) == expected


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda builder: None, []),
        (lambda builder: builder.advance_clock(3600), ["quorum"]),
        (lambda builder: builder.set_role("ann", "viewer"), ["quorum"]),
        (lambda builder: builder.add_write("PUT", RUN, strategy={"stages": [PROD]}), ["quorum"]),
        (lambda builder: builder.skip_gate(), ["quorum"]),
        (lambda builder: builder.set_role("olga", "approver"), ["role"]),
        (lambda builder: builder.set_role("olga", "operator", LAB), ["role"]),
        (lambda builder: builder.set_role("olga", "operator", is_active=False), ["role"]),
        (lambda builder: builder.add_request("run.stop", RUN), ["stop"]),
        (lambda builder: builder.cancel_last_request(), ["stop"]),
        (lambda builder: builder.add_request("incident.create", SHOP), ["stop"]),
        (lambda builder: builder.add_request("incident.create", LAB), []),
        (lambda builder: builder.create_freeze(), ["freeze"]),
        (lambda builder: builder.create_freeze(""), ["freeze"]),
        (lambda builder: builder.create_freeze(LAB), []),
        (lambda builder: builder.create_freeze(delay=60), []),
        (
            lambda builder: (
                builder.create_freeze(),
                builder.add_request("freeze.end", "freeze-1"),
            ),
            [],
        ),
    ],
)
def test_approved_start_is_evaluated_when_sent(builder, change, expected):
    builder.save_policy()
    builder.request_launch()
    builder.add_votes("ann", "ben")
    change(builder)
    builder.start_run()

    assert builder.list_violations() == expected


@pytest.mark.parametrize(("is_override", "expected"), [(True, []), (False, ["quorum"])])
def test_override_replaces_votes_and_check(builder, is_override, expected):
    builder.save_policy(checks=[1])
    builder.request_launch()
    builder.add_votes("omar", is_override=is_override)
    builder.start_run()

    assert builder.list_violations() == expected


@pytest.mark.parametrize(("voters", "expected"), [(["ann", "ben"], []), (["ann"], ["quorum"])])
def test_skipped_gate_needs_quorum_despite_approved_start(builder, voters, expected):
    builder.save_policy(approve_start=True)
    builder.request_launch()
    builder.add_votes("ann", "ben")
    builder.start_run()

    assert builder.list_violations(builder.skip_gate(*voters)) == expected


@pytest.mark.parametrize("release", [HistoryBuilder.approve_gate, HistoryBuilder.skip_gate])
@pytest.mark.parametrize(("probe_age", "expected"), [(60, []), (200, ["check"])])
def test_release_needs_recent_passing_probe(builder, release, probe_age, expected):
    builder.save_policy(checks=[1])
    builder.request_launch()
    builder.start_run()
    builder.history.passed_probes.append(builder.now)
    builder.advance_clock(probe_age)

    assert builder.list_violations(release(builder, "ann", "ben")) == expected


def test_restart_needs_its_own_votes_and_request(builder):
    builder.save_policy()
    builder.request_launch()
    builder.add_votes("ann", "ben")
    builder.start_run()
    assert builder.list_violations() == []

    builder.start_run()
    assert builder.list_violations() == ["quorum", "request"]


def test_new_policy_does_not_apply_to_started_run(builder):
    builder.request_launch()
    builder.start_run()
    builder.save_policy()

    assert builder.list_violations() == []
    assert builder.list_violations(builder.approve_gate("ann")) == ["quorum"]


def test_gate_without_policy_needs_approver_and_no_freeze(builder):
    builder.request_launch()
    builder.start_run()
    builder.set_role("ann", "viewer")
    builder.create_freeze()

    assert builder.list_violations(builder.approve_gate("ann")) == ["freeze", "role"]


@pytest.mark.parametrize(("is_released", "expected"), [(False, ["quorum", "freeze"]), (True, [])])
def test_policy_and_freeze_follow_cluster_to_another_fleet(builder, is_released, expected):
    run = f"{LAB}/updateruns/run-1"
    builder.save_policy()
    builder.create_freeze(delay=60 * is_released)
    builder.add_write("DELETE", f"{SHOP}/members/prod-1")
    builder.join_fleet(LAB, group="canary")
    if is_released:
        builder.add_request("policy.reset", "policy-1")
    builder.advance_clock(120)
    builder.request_launch(run)
    builder.start_run(run)

    assert builder.list_violations(run=run) == expected


@pytest.mark.parametrize(
    ("requests", "expected"),
    [
        ([], []),
        ([("campaign.pause", "campaign-1")], ["pause"]),
        ([("incident.create", "")], ["pause"]),
        ([("campaign.pause", "campaign-1"), ("campaign.resume", "campaign-1")], []),
    ],
)
def test_campaign_launch_needs_running_campaign(builder, requests, expected):
    builder.start_campaign()
    for kind, subject in requests:
        builder.add_request(kind, subject, scopes=[SHOP])
    builder.start_run(CAMPAIGN_RUN)

    assert builder.list_violations(run=CAMPAIGN_RUN) == expected


@pytest.mark.parametrize(
    ("voter", "expected"), [("ben", []), ("omar", ["quorum"]), ("olga", ["quorum"])]
)
def test_campaign_approval_excludes_author_and_starter(builder, voter, expected):
    builder.save_policy(approve_start=True)
    builder.start_campaign()
    builder.add_votes("ann", voter, subject="campaign-1", kind="")
    builder.advance_clock(7200)
    builder.start_run(CAMPAIGN_RUN)

    assert builder.list_violations(run=CAMPAIGN_RUN) == expected


@pytest.mark.parametrize(("voters", "expected"), [(["ann", "ben"], []), (["ann"], ["quorum"])])
def test_ungated_profile_needs_quorum(builder, voters, expected):
    builder.save_policy()
    builder.add_request("profile.enable", PROFILE)
    builder.add_votes(*voters, subject=PROFILE, kind="profile.create")
    builder.add_write("PUT", PROFILE)

    assert builder.list_violations(profile=PROFILE) == expected


@pytest.mark.parametrize(("voters", "expected"), [(["ann", "ben"], []), (["ann"], ["quorum"])])
def test_nexus_upgrade_needs_quorum_of_its_arc_member(builder, voters, expected):
    builder.join_fleet(SHOP, ARC)
    builder.save_policy()
    builder.add_request("nexus.upgrade", NEXUS)
    builder.add_votes(*voters, subject=NEXUS, kind="nexus.upgrade")
    builder.add_write("PATCH", NEXUS)

    assert builder.list_violations(cluster=NEXUS, run="") == expected


@pytest.mark.parametrize(("voters", "expected"), [(["ann", "ben"], []), (["ann"], ["quorum"])])
def test_skipped_wait_needs_quorum_despite_approved_gate(builder, voters, expected):
    builder.save_policy()
    builder.request_launch()
    builder.start_run()
    skipped_at = builder.skip_gate(*voters).ended_at
    gate = builder.approve_gate("ann", "ben")

    assert builder.list_violations(gate, wait_skip_times=(skipped_at,)) == expected


@pytest.mark.parametrize(("voters", "expected"), [(["ann", "ben"], []), (["ann"], ["quorum"])])
def test_window_change_needs_quorum(builder, voters, expected):
    window = f"{CLUSTER}/maintenanceconfigurations/default"
    builder.save_policy()
    builder.request_launch()
    builder.start_run()
    builder.add_votes(
        *voters, subject=window, kind="window.remove", approval_id=2, requested_at=None
    )
    builder.add_write("DELETE", window)

    assert builder.list_violations(builder.approve_gate("ann", "ben")) == expected
