from dataclasses import replace

import pytest

from apps.planning.estate import Cluster
from apps.planning.outcome import INCOMPLETE, UNVERIFIED, VERIFIED, Reading, judge
from apps.planning.progress import (
    CONSISTENT,
    CONTROL_PLANE_ONLY,
    CUSTOM,
    FULL,
    LATEST,
    NODE_IMAGE_ONLY,
    GroupProgress,
    MemberProgress,
    Progress,
    StageProgress,
    Status,
    Upgrade,
)
from apps.planning.versions import NodeImage
from tests.planning.planner_builders import (
    MONDAY,
    NEW_IMAGE,
    OLD_IMAGE,
    UPGRADE,
    V,
    at,
    cluster,
    key,
    pool,
)

END, LATER = at("01-04 12:00"), at("01-04 12:01")
ARRIVED = cluster(version="1.36.2")
NEWER_IMAGE = NodeImage.parse("AKSUbuntu-2404gen2containerd-202701.20.0")
OTHER_FAMILY = NodeImage.parse("AKSAzureLinux-V3gen2-202612.20.0")
ALREADY = "Skipped as the cluster is already at the target"


def member(state="Completed", message="", name="a"):
    ended = END if state in ("Completed", "Failed") else None
    return MemberProgress(name, key(name), Status(state, None, ended), message)


def outcome(members, *readings, upgrade=UPGRADE, state="Completed", **names):
    stage = StageProgress("s", Status(), (GroupProgress("g", Status(), tuple(members)),))
    progress = Progress(Status(state, MONDAY, END if state == "Completed" else None), (stage,))
    readings = [each if isinstance(each, Reading) else Reading(each, LATER) for each in readings]
    names.setdefault("intended", [each.name for each in members])
    return judge(upgrade, progress, {each.cluster.key: each for each in readings}, **names)


def test_a_tolerated_failure_leaves_the_run_incomplete():
    result = outcome([member(), member("Failed", name="b")], ARRIVED, cluster("b"))
    assert (result.result, result.leftovers) == (INCOMPLETE, ["b"])


def test_a_pool_left_behind_is_named():
    result = outcome([member()], replace(ARRIVED, pools=(*ARRIVED.pools, pool("batch"))))
    assert result.result == INCOMPLETE
    assert "Pool batch is still on 1.35.1." in result.verdicts[0].facts


def test_a_failed_member_at_the_target_shows_both_facts():
    result = outcome([member("Failed")], ARRIVED)
    assert result.result == VERIFIED
    assert result.verdicts[0].facts == (
        "Azure reports Failed.",
        "The control plane runs 1.36.2, pool system 1.36.2.",
    )


def test_a_pool_that_failed_part_way_is_not_taken_at_its_word():
    halfway = replace(ARRIVED, pools=(pool(version="1.36.2", state="Failed"),))
    assert outcome([member("Failed")], halfway).result == INCOMPLETE


def test_a_skipped_member_counts_only_if_it_is_at_the_target():
    assert outcome([member("Skipped", ALREADY)], ARRIVED).result == VERIFIED
    assert outcome([member("Skipped", "skipped by request.")], cluster()).leftovers == ["a"]


def test_an_alias_is_judged_on_the_running_version():
    pools = [{"name": "p", "orchestratorVersion": "1.35", "currentOrchestratorVersion": "1.35.4"}]
    properties = {"kubernetesVersion": "1.35", "currentKubernetesVersion": "1.35.4"}
    for component in (properties, *pools):
        component["provisioningState"] = "Succeeded"
    read = Cluster.of_aks({"id": key("a"), "properties": properties | {"agentPoolProfiles": pools}})
    result = outcome([member()], read, upgrade=Upgrade(FULL, V("1.35")))
    assert result.result == VERIFIED
    assert "1.35.4" in result.verdicts[0].facts[1]


def test_a_control_plane_run_ignores_pools():
    upgrade = Upgrade(CONTROL_PLANE_ONLY, V("1.36.2"))
    assert (
        outcome([member()], replace(ARRIVED, pools=(pool(),)), upgrade=upgrade).result == VERIFIED
    )


@pytest.mark.parametrize(
    "readings",
    [
        [],
        [Reading(ARRIVED, MONDAY)],
        [Reading(cluster(), MONDAY)],
        [replace(ARRIVED, version=None)],
        [replace(ARRIVED, pools=())],
    ],
)
def test_what_was_not_read_after_the_end_is_unverified(readings):
    assert outcome([member()], *readings).result == UNVERIFIED


def test_there_is_no_outcome_until_the_run_ends():
    result = outcome([member(), member("Pending", name="b")], ARRIVED, state="Running")
    assert result.result is None
    assert [each.result for each in result.verdicts] == [VERIFIED, None]


def test_a_stopped_run_leaves_over_those_it_never_reached():
    unreached = [member("NotStarted")]
    assert outcome(unreached, cluster(), state="Stopped", ended_at=END).leftovers == ["a"]
    stale = Reading(cluster(), MONDAY)
    assert outcome(unreached, stale, state="Stopped", ended_at=END).result == UNVERIFIED


def test_the_excluded_are_listed_and_those_not_due_are_not():
    members = [member(), member("Skipped", name="excluded"), member("Skipped", name="not-due")]
    result = outcome(members, ARRIVED, intended=["a"], excluded=["excluded"])
    assert (result.result, result.leftovers) == (VERIFIED, [])


def test_an_intended_member_that_the_run_lacks_is_left_over():
    assert outcome([member()], ARRIVED, intended=["a", "b"]).leftovers == ["b"]


@pytest.mark.parametrize(
    ("selection", "listed", "reported", "image", "before", "latest", "expected"),
    [
        (CONSISTENT, NEW_IMAGE, member(), NEW_IMAGE, None, None, VERIFIED),
        (CONSISTENT, NEW_IMAGE, member(), OLD_IMAGE, None, None, INCOMPLETE),
        (CONSISTENT, OTHER_FAMILY, member("Skipped"), OLD_IMAGE, None, None, INCOMPLETE),
        (CUSTOM, OTHER_FAMILY, member(), OLD_IMAGE, None, None, VERIFIED),
        (LATEST, None, member(), NEW_IMAGE, None, None, UNVERIFIED),
        (LATEST, None, member(), None, None, NEW_IMAGE, UNVERIFIED),
        (LATEST, None, member(), OLD_IMAGE, OLD_IMAGE, None, UNVERIFIED),
        (LATEST, None, member(), NEW_IMAGE, OLD_IMAGE, None, VERIFIED),
        (LATEST, None, member(), NEW_IMAGE, None, NEW_IMAGE, VERIFIED),
        (LATEST, None, member(), NEW_IMAGE, OLD_IMAGE, NEWER_IMAGE, VERIFIED),
        (LATEST, None, member(), NEW_IMAGE, None, NEWER_IMAGE, UNVERIFIED),
        (LATEST, None, member(), OLD_IMAGE, None, NEW_IMAGE, INCOMPLETE),
        (LATEST, None, member("Failed"), OLD_IMAGE, OLD_IMAGE, None, INCOMPLETE),
        (LATEST, None, member("Skipped", ALREADY), NEW_IMAGE, None, None, VERIFIED),
        (LATEST, None, member("Skipped", "skipped by request."), OLD_IMAGE, None, None, INCOMPLETE),
    ],
)
def test_node_images(selection, listed, reported, image, before, latest, expected):
    upgrade = Upgrade(NODE_IMAGE_ONLY, None, selection, (listed,) if listed else ())
    known = [{"system": each} if each else {} for each in (before, latest)]
    reading = Reading(cluster(pools=(pool(image=image),)), LATER, *known)
    assert outcome([reported], reading, upgrade=upgrade).result == expected
