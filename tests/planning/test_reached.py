"""Every planning rule gives the same answer for a version that is reported but not reached."""

from dataclasses import replace

import pytest

from apps.planning import buckets, channels, nexus
from apps.planning.buckets import Evidence
from apps.planning.estate import LastSuccess
from apps.planning.forecast.due import is_due, is_due_as_reported
from apps.planning.paths import path_to
from apps.planning.progress import CONTROL_PLANE_ONLY, Upgrade
from apps.planning.reached import get_lowest_version, has_reached
from apps.planning.success_history import apply_history, update_history
from tests.planning.planner_builders import (
    MONDAY,
    NEW_IMAGE,
    OLD_IMAGE,
    UPGRADE,
    V,
    catalogue,
    cluster,
    current,
    pool,
)
from tests.planning.test_outcome import member, outcome
from tests.planning.test_paths import chain, steps

TARGET, TODAY = UPGRADE.version, MONDAY.date()


def build_cluster(state, version="1.36.2", image=NEW_IMAGE, **pool_fields):
    """Return a cluster whose control plane is at the target, and whose pool is in `state`."""
    return replace(
        current(), pools=(pool(version=version, image=image, state=state, **pool_fields),)
    )


def replay_reads(*clusters):
    """Return the last of `clusters`, with the history of having read each in turn."""
    history = {}
    for read in clusters:
        history = update_history(history, read)
    return apply_history(history, clusters[-1])


READY, OLD = build_cluster("Succeeded"), build_cluster("Succeeded", "1.35.1")
SCALING, UPDATING, FAILED = map(build_cluster, ("Scaling", "Updating", "Failed"))
REIMAGING = build_cluster("UpgradingNodeImageVersion")
CASES = {
    "succeeded": (READY, "verified"),
    "stopped pool": (build_cluster("Succeeded", stopped=True, nodes=0), "verified"),
    "stopped pool behind": (build_cluster("Succeeded", "1.35.1", stopped=True), "incomplete"),
    "failed pool": (FAILED, "incomplete"),
    "failed pool that had succeeded": (replay_reads(READY, FAILED), "incomplete"),
    "canceled pool": (build_cluster("Canceled"), "incomplete"),
    "failed control plane": (current(state="Failed"), "incomplete"),
    "upgrading pool": (replay_reads(OLD, build_cluster("Upgrading")), "incomplete"),
    "upgrading pool without history": (build_cluster("Upgrading"), "incomplete"),
    "scaling after success": (replay_reads(READY, SCALING, UPDATING), "verified"),
    "scaling without history": (SCALING, "unverified"),
    "updating after failure": (replay_reads(READY, FAILED, UPDATING), "unverified"),
    "updating after unseen upgrade": (replay_reads(OLD, UPDATING), "unverified"),
    "updating after unseen image upgrade": (
        replay_reads(build_cluster("Succeeded", image=OLD_IMAGE), UPDATING),
        "unverified",
    ),
    "later image upgrade": (replay_reads(READY, REIMAGING), "unverified"),
    "unknown state": (build_cluster("Migrating"), "unverified"),
    "no state": (build_cluster(""), "unverified"),
    "machines pool": (
        replace(READY, pools=(*READY.pools, pool("vms", None, is_machines=True))),
        "verified",
    ),
    "automatic without pools": (
        replace(READY, pools=(), is_automatic=True, auto_provisioning=True),
        "verified",
    ),
}


@pytest.mark.parametrize(("subject", "verdict"), CASES.values(), ids=CASES)
def test_rules_agree(subject, verdict):
    needs_upgrade = verdict == "incomplete"
    policy = channels.Policy(channels.STABLE)
    flags = channels.flags(policy, UPGRADE, {"a": subject}, (), TODAY)

    assert has_reached(subject, TARGET) == (verdict == "verified")
    for state in ("Completed", "Failed", "Skipped"):
        assert outcome([member(state)], subject).result == verdict
    assert is_due(subject, UPGRADE, TARGET, TODAY) == needs_upgrade
    assert path_to(TARGET, subject, catalogue()).upgrades == ((UPGRADE,) if needs_upgrade else ())
    assert ("behind" in [flag.code for flag in flags]) == needs_upgrade
    bucket = buckets.place_of(Evidence(subject, planned=needs_upgrade), TARGET).bucket
    assert bucket == {"verified": "verified", "incomplete": "planned"}.get(verdict, "unknown")


def test_control_plane_run_is_judged_on_cluster_state_only():
    upgrade = Upgrade(CONTROL_PLANE_ONLY, TARGET)
    assert outcome([member()], FAILED, upgrade=upgrade).result == "verified"
    assert outcome([member()], current(state="Failed"), upgrade=upgrade).result == "incomplete"


def test_failed_cluster_is_not_due_as_reported():
    assert not is_due_as_reported(FAILED, UPGRADE, TARGET, TODAY)
    assert is_due_as_reported(OLD, UPGRADE, TARGET, TODAY)


def build_failed_cluster(version, previous_version=None, **fields):
    last_success = LastSuccess(V(previous_version)) if previous_version else None
    state = {"state": "Failed", "last_success": last_success}
    return cluster(version=version, pools=(pool(version=version, **state),), **state | fields)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        # The control plane may still run 1.35, from which 1.37 would skip a minor.
        (build_failed_cluster("1.36.1", "1.35.1"), ["1.36.1", "1.37.2"]),
        (build_failed_cluster("1.36.2", "1.36.1"), ["1.37.2"]),
        (build_failed_cluster("1.36.1"), ["1.37.2"]),
        # The region no longer offers 1.36.0.
        (build_failed_cluster("1.36.0", "1.35.1"), ["1.37.2"]),
        (build_failed_cluster("1.37.1", "1.36.1"), ["1.37.2"]),
    ],
)
def test_path_of_failed_cluster(subject, expected):
    expected_steps = [(f"Kubernetes {version}", "a") for version in expected]
    assert steps(chain("1.37", subject)) == expected_steps
    assert steps(chain("1.37", subject, control_planes_first=True))[0] == expected_steps[0]


@pytest.mark.parametrize(
    ("subject", "reason"),
    [
        (build_failed_cluster("1.37.1"), "That is ahead of 1.36"),
        (build_failed_cluster("1.36.2", auto_provisioning=True), "no run upgrades that pool"),
    ],
)
def test_unrepairable_failure_returns_obstacle(subject, reason):
    path = path_to(V("1.36"), subject, catalogue())
    assert (path.upgrades, path.unknown) == ((), False)
    assert reason in path.obstacle


def test_lowest_version_is_last_success_until_upgrade_succeeds():
    assert get_lowest_version(replay_reads(OLD, FAILED).pools[0]) == V("1.35.1")
    assert get_lowest_version(replay_reads(OLD, FAILED, READY).pools[0]) == TARGET


@pytest.mark.parametrize(
    ("provisioning_state", "status", "node_version", "pool_state", "expected"),
    [
        ("Succeeded", "Available", "v1.34.3-2", "Succeeded", True),
        ("Succeeded", "Available", "v1.34.3-2", None, True),
        ("Succeeded", "Available", "v1.34.3-2", "Failed", False),
        ("Succeeded", "Available", "v1.33.5-2", "Succeeded", False),
        ("Succeeded", "Error", "v1.34.3-2", "Succeeded", False),
        ("Succeeded", "Provisioning", "v1.34.3-2", "Succeeded", False),
        ("Failed", "Available", "v1.34.3-2", "Succeeded", False),
    ],
)
def test_nexus_cluster(provisioning_state, status, node_version, pool_state, expected):
    properties = {
        "provisioningState": provisioning_state,
        "detailedStatus": status,
        "controlPlaneKubernetesVersion": "v1.34.3-2",
        "nodes": [{"agentPoolId": "/agentPools/system", "kubernetesVersion": node_version}],
    }
    agent_pools = [
        {"name": "system", "properties": {"provisioningState": pool_state}},
        {"name": "empty", "properties": {"provisioningState": "Succeeded"}},
    ]
    subject = nexus.facts({"id": "/nexus", "properties": properties}, agent_pools)
    assert has_reached(subject, V("1.34")) == expected
