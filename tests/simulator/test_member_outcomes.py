from datetime import timedelta

import pytest

from apps.simulator.builder import REGION, SUBSCRIPTION
from apps.simulator.clusters import Pool
from tests.simulator.support import MONDAY, group, member, populate, stage

CONTROL_PLANE = {"upgrade_type": "ControlPlaneOnly"}
FORCED = {"force_upgrade_until": MONDAY + timedelta(days=3)}
TOGETHER = [stage("s", group("a", maxConcurrency="2"))]


@pytest.fixture
def outcome(simulator, fleet, clock):
    def play(cluster, run):
        populate(simulator, fleet, {"a": 1}, **cluster)
        started = simulator.add_run(fleet, start=True, **run)
        clock.advance(days=1)
        return member(simulator, started, "a0")

    return play


@pytest.mark.parametrize(
    ("cluster", "run", "words"),
    [
        ({"stopped": True}, {}, "Stopped power state"),
        ({"state": "Scaling"}, {}, "Another operation"),
        ({}, {"version": "1.37.1"}, "cannot be skipped"),
        ({"version": "1.33.9"}, {"version": "1.34.7"}, "Long-Term Support"),
        ({"pools": [Pool(version="1.32.4")]}, CONTROL_PLANE, "minor versions behind"),
        ({"version": "1.36", "pools": [Pool(os_sku="Windows2022")]}, {"version": "1.37"}, "OS SKU"),
        ({"node_auto_provisioning": True}, {}, "auto-provisioning"),
        ({"upgrade_channel": "stable"}, CONTROL_PLANE, "auto-upgrade channel"),
        ({"removed_api": True}, {}, "DeprecatedAPIUsage"),
        ({"blocking_budget": True}, {}, "disruption budget"),
        ({}, {"images": ["AKSUbuntu-2404gen2containerd-202601.05.0"]}, "90 days"),
    ],
)
def test_azure_fails_the_member(outcome, cluster, run, words):
    result = outcome(cluster, run)

    assert result.state == "Failed"
    assert words in result.error["message"]


@pytest.mark.parametrize(
    ("cluster", "run", "state"),
    [
        ({"state": "Failed"}, {}, "Completed"),
        ({"version": "1.33.9", "lts": True}, {}, "Completed"),
        ({"version": "1.33.9"}, {"version": "1.35"}, "Completed"),
        ({"removed_api": True}, {"version": "1.35.6"}, "Completed"),
        ({"removed_api": True, "blocking_budget": True, **FORCED}, {}, "Completed"),
        ({"blocking_budget": True, "node_auto_provisioning": True}, CONTROL_PLANE, "Completed"),
        ({}, {"upgrade_type": "NodeImageOnly", "images": "Consistent"}, "Completed"),
        ({"image_age": timedelta()}, {"upgrade_type": "NodeImageOnly"}, "Skipped"),
        ({"version": "1.37.1"}, {}, "Skipped"),
    ],
)
def test_azure_lets_the_member_through(outcome, cluster, run, state):
    assert outcome(cluster, run).state == state


def test_a_member_waits_until_its_region_has_the_version(simulator, outcome):
    simulator.release("1.36.4", regions=["eastus2"])

    waiting = outcome({}, {"version": "1.36.4"})
    assert (waiting.state, waiting.error["code"]) == ("Pending", "KubernetesVersionNotAvailable")

    simulator.release("1.36.4")
    assert (waiting.state, waiting.error) == ("Running", None)


def test_an_arc_member_is_skipped_and_a_deleted_cluster_fails(simulator, fleet):
    simulator.add_member(fleet, simulator.arc_id("arc"))
    [cluster] = populate(simulator, fleet, {"gone": 1})
    simulator.delete(cluster)

    run = simulator.add_run(fleet, start=True)

    assert simulator.member_states(run) == {"arc": "Skipped", "gone0": "Failed"}


@pytest.mark.parametrize(("free", "second"), [(16, "Completed"), (15, "Failed")])
def test_clusters_that_surge_together_share_quota(simulator, fleet, clock, ask, free, second):
    populate(simulator, fleet, {"a": 2}, pools=[Pool(max_surge="3")])
    simulator.set_quota(free)
    run = simulator.add_run(fleet, stages=TOGETHER, start=True)
    compute = f"/subscriptions/{SUBSCRIPTION}/providers/Microsoft.Compute"

    clock.advance(hours=1)

    assert simulator.member_states(run) == {"a0": "Completed", "a1": second}
    [size] = ask("GET", f"{compute}/skus", **{"$filter": f"location eq '{REGION}'"}).json["value"]
    usages = ask("GET", f"{compute}/locations/{REGION}/usages").json["value"]
    [usage] = [each for each in usages if each["name"]["value"] == size["family"]]
    assert (usage["currentValue"], usage["limit"]) == (24, 24 + free)


def test_a_surge_is_at_most_the_pool_and_takes_one_batch_of_pod_addresses(simulator, outcome):
    pods = simulator.add_subnet("pods", free=3 * 16)
    pool = Pool(max_surge="9", max_pods=250, pod_subnet=pods)

    # Before 1.35 there is no smaller surge to fall back to.
    cluster = {"version": "1.34.1", "lts": True, "pools": [pool], "overlay": False}
    assert outcome(cluster, {"version": "1.34.7"}).state == "Completed"


@pytest.mark.parametrize(("overlay", "code"), [(True, None), (False, "SubnetIsFull")])
def test_pods_need_addresses_without_an_overlay(simulator, outcome, ask, overlay, code):
    subnet = simulator.add_subnet("nodes", free=30)

    result = outcome({"pools": [Pool(subnet=subnet)], "overlay": overlay}, {})

    assert (result.error or {}).get("code") == code
    [usage] = ask("GET", f"{subnet.partition('/subnets')[0]}/usages").json["value"]
    assert usage["limit"] - usage["currentValue"] == 30
    assert len(ask("GET", subnet).json["properties"]["ipConfigurations"]) == usage["currentValue"]


def test_insights_report_a_budget_and_expire(simulator, clock, ask):
    cluster = simulator.add_cluster("a", blocking_budget=True)
    body = {"upgradeType": "ControlPlaneAndAgentPools", "targetKubernetesVersion": "1.36.3"}

    insight = ask("POST", f"{cluster}/generateUpgradeInsights", body).json

    [issue] = insight["properties"]["agentPools"][0]["evaluation"]["detectedIssues"]
    assert issue["issueType"] == "PDBConstraint"
    assert ask("GET", f"{cluster}/upgradeInsights").json["value"] == [insight]
    clock.advance(days=15)
    assert ask("GET", insight["id"]).status_code == 404


@pytest.mark.parametrize(
    ("fails", "status", "moved"), [(False, "Succeeded", 5), (True, "Failed", 3)]
)
def test_a_nexus_upgrade_moves_node_by_node(simulator, clock, ask, fails, status, moved):
    cluster = simulator.add_nexus_cluster("edge", upgrade_fails=fails)

    def patch(version):
        return ask("PATCH", cluster, {"properties": {"kubernetesVersion": version}})

    def upgraded():
        nodes = ask("GET", cluster).json["properties"]["nodes"]
        return sum(node["kubernetesVersion"] == "v1.34.3-2" for node in nodes)

    assert patch("v1.35.1-1").status_code == 400
    operation = patch("1.34.3").headers["Azure-AsyncOperation"].partition("?")[0]
    clock.advance(minutes=11)
    assert (ask("GET", operation).status_code, upgraded()) == (202, 2)
    assert patch("1.34.3").status_code == 409
    clock.advance(hours=1)
    assert (ask("GET", operation).json["status"], upgraded()) == (status, moved)
