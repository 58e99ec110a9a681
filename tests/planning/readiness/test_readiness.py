from dataclasses import replace
from datetime import timedelta

import pytest

from apps.planning.estate import ARC
from apps.planning.forecast import Rollout, predict
from apps.planning.progress import CONSISTENT, CONTROL_PLANE_ONLY, FULL, NODE_IMAGE_ONLY, Upgrade
from apps.planning.readiness import TITLES, Evidence, FetchRecord, Situation, assess, needs
from apps.planning.readiness.parsers import (
    parse_insights,
    parse_quotas,
    parse_subnets,
    parse_vm_sizes,
)
from apps.planning.readiness.sources import INSIGHTS, QUOTAS, SUBNETS, VM_SIZES, get_region_key
from apps.planning.windows import Window
from tests.planning.planner_builders import (
    MONDAY,
    NEW_IMAGE,
    REGION,
    UPGRADE,
    V,
    at,
    catalogue,
    cluster,
    current,
    estate,
    key,
    many,
    pool,
    saturday,
    stage,
)

READ = MONDAY - timedelta(minutes=20)
REGION_KEY = get_region_key(REGION)
NETWORK = "/subscriptions/sub/resourcegroups/rg/providers/microsoft.network/virtualnetworks/net"
SUBNET = f"{NETWORK}/subnets/nodes"
PLANES, IMAGES = Upgrade(CONTROL_PLANE_ONLY, V("1.36.2")), Upgrade(NODE_IMAGE_ONLY)
SKU = {
    "resourceType": "virtualMachines",
    "name": "Standard_D4s_v5",
    "family": "standardDSv5Family",
    "capabilities": [{"name": "MemoryGB", "value": "16"}, {"name": "vCPUs", "value": "4"}],
}


def insight(target, issue=None, severity="Blocking", pools=("system", "user"), when=READ):
    """As in Azure's own example, the control plane carries the issues, even a budget's."""
    issues = [{"issueType": issue, "severity": severity, "message": "Found."}] if issue else []
    passed = {"evaluatedAt": when.isoformat()}
    properties = {
        "upgradeType": "ControlPlaneAndAgentPools",
        "targetKubernetesVersion": target,
        "controlPlane": {"evaluation": passed | {"detectedIssues": issues}},
        "agentPools": [{"agentPoolName": name, "evaluation": passed} for name in pools],
    }
    return {"properties": properties}


def situation(subjects, stages=(), *, cpus=999, addresses=999, insights=None, **fields):
    groups = subjects if isinstance(subjects, dict) else {"g": subjects}
    placement, clusters = estate(groups, stages)
    upgrade = fields.pop("upgrade", UPGRADE)
    usages = [
        {"name": {"value": "standardDSv5Family"}, "currentValue": 10, "limit": 10 + cpus},
        {"name": {"value": "cores"}, "currentValue": 10, "limit": 9999},
    ]
    subnets = [{"id": SUBNET.upper(), "currentValue": 5.0, "limit": 5.0 + addresses}]
    evaluations = [insight(str(upgrade.version))] if insights is None else insights
    records = [
        FetchRecord(QUOTAS, REGION_KEY, usages, READ),
        FetchRecord(VM_SIZES, REGION_KEY, [SKU, {"resourceType": "disks"}], READ),
        FetchRecord(SUBNETS, NETWORK, subnets, READ),
        *(FetchRecord(INSIGHTS, cluster_key, evaluations, READ) for cluster_key in clusters),
    ]
    evidence = Evidence.from_records(records, MONDAY)
    healthy = Situation(upgrade, placement, MONDAY, clusters, {REGION: catalogue()})
    return replace(healthy, **{"evidence": evidence} | fields)


def one(version="1.35.1", given=None, **fields):
    return situation([cluster("a", version, **fields)], **given or {})


def to(version, kind=FULL):
    return {"upgrade": Upgrade(kind, V(version))}


def found(subject):
    return {f"{finding.code} {finding.severity}" for finding in assess(subject)}


BIG = pool(nodes=20, max_surge="50%")
CNI = {"pools": (pool(subnet_id=SUBNET, nodes=20),), "pods_use_subnet": True}
POD_SUBNET = {"pools": (pool(pod_subnet_id=SUBNET, max_pods=250),), "pods_use_subnet": True}
IDLE = pool(max_surge="0", max_unavailable="1")
BUDGET, REMOVED = [insight("1.36.2", "PDBConstraint")], [insight("1.36.2", "APIBreakingChange")]
WINDOWS_2022 = {"pools": (pool(version="1.36.1", os_sku="Windows2022"),)}
FORCED = {"force_upgrade_until": "2027-01-07T00:00:00Z"}
CHOSEN = {"upgrade": replace(UPGRADE, image_selection=CONSISTENT, images=(NEW_IMAGE,))}
PAIR = [stage("s", ("g", 2))]

PROBLEMS = [
    ("cluster_stopped block", one(stopped=True)),
    ("cluster_stopped block", situation([current(stopped=True)])),
    ("insight block", one("1.36.2", {"insights": BUDGET})),
    ("cluster_busy block", one(state="Updating")),
    ("cluster_busy block", one(pools=(pool(state="Scaling"),))),
    ("cluster_failed warn", one(state="Failed")),
    ("cluster_failed warn", one(state="Canceled")),
    ("version_not_in_region block", one(given=to("1.36.9"))),
    ("minor_skip block", one("1.34.1")),
    ("minor_skip block", one("1.33.1")),
    ("ahead_of_target block", one("1.37.1")),
    ("pool_skew block", one(given={"upgrade": PLANES}, pools=(pool(version="1.32.1"),))),
    ("os_unsupported block", one("1.36.1", to("1.37.2"), **WINDOWS_2022)),
    ("unsupported_member block", one(kind=ARC)),
    ("unsupported_member block", one(auto_provisioning=True)),
    ("unsupported_member block", one(given={"upgrade": PLANES}, upgrade_channel="patch")),
    ("window_too_late block", one(given={"deadline": at("01-08 00:00")}, window=saturday())),
    ("window_too_late block", one(given=CHOSEN, window=saturday(startDate="2027-03-21"))),
    ("overlapping_run block", one(given={"other_runs": {"a": "weekly"}})),
    ("quota block", one(given={"cpus": 3})),
    ("quota block", situation(many(3), PAIR, cpus=7)),
    ("quota block", situation(many(3, window=saturday()), PAIR, cpus=7)),
    ("quota block", situation([*many(9), *many(1, "idle", pools=(IDLE,))], PAIR, cpus=7)),
    ("quota warn", situation([*many(2), *many(8, "idle", pools=(IDLE,))], PAIR, cpus=7)),
    ("quota warn", situation([cluster("a", window=saturday()), cluster("b")], PAIR, cpus=7)),
    ("quota warn", one(given={"cpus": 4}, pools=(pool(), pool("user")))),
    ("quota warn", one(given={"cpus": 4}, pools=(BIG,))),
    ("quota warn", one(given={"cpus": 0}, pools=(pool(max_unavailable="1"),))),
    ("subnet block", one(given={"addresses": 30}, **CNI)),
    ("subnet warn", one(given={"addresses": 31}, **CNI)),
    ("subnet block", one(given={"addresses": 15}, **POD_SUBNET)),
    ("subnet warn", one(given={"addresses": 16}, **POD_SUBNET)),
    ("insight block", one(given={"insights": BUDGET})),
    ("insight block", one(given={"insights": REMOVED, "upgrade": PLANES})),
    ("insight warn", one(given={"insights": [insight("1.36.2", "PDBConstraint", "Warning")]})),
    ("insight warn", one(given={"insights": [insight("1.36.2", "ComponentVersionMismatch")]})),
    ("insight unknown", one(pools=(pool(), pool("added-since")))),
    ("insight unknown", one("1.36.1", {"insights": [insight(None)]})),
    ("not_covered warn", situation({"g": many(1), "other": many(1, "x")}, PAIR)),
    ("empty_group warn", situation(many(1), [stage("s", "g", "typo")])),
    ("competing_auto_upgrade warn", one(upgrade_channel="stable")),
    ("competing_auto_upgrade warn", one(given={"upgrade": IMAGES}, node_os_channel="NodeImage")),
    ("target_support warn", one(given={"catalogues": {REGION: catalogue(preview=[36])}})),
    ("target_support warn", one(given={"start_at": at("06-01 00:00")})),
    ("target_support warn", one("1.34.1", to("1.34.2"))),
    ("snapshot_pinned warn", one(pools=(pool(snapshot_id="snap"),))),
    ("force_upgrade warn", one(**FORCED)),
    ("cluster_unreadable unknown", one(given={"clusters": {}})),
    ("version_not_in_region unknown", one(given={"catalogues": {}})),
    ("window_too_late unknown", one(windows=None)),
    ("window_too_late unknown", one(window=Window("Unclear"))),
    ("quota unknown", one(pools=(pool(vm_size="Standard_New"),))),
    ("subnet unknown", one(pools=(pool(subnet_id=f"{NETWORK}/subnets/other"),))),
    ("insight unknown", one(given={"insights": []})),
    ("insight unknown", one(given={"insights": [insight("1.36.2", when=at("01-02 09:00"))]})),
    ("insight unknown", one(given={"insights": [insight("1.37.1", "APIBreakingChange")]})),
    ("target_support unknown", one(given={"calendar": {}})),
]


@pytest.mark.parametrize(("expected", "subject"), PROBLEMS, ids=[each for each, _ in PROBLEMS])
def test_a_problem_is_found_and_nothing_else(expected, subject):
    assert found(subject) == {expected}
    assert all(each.message and each.remedy and TITLES[each.code] for each in assess(subject))


@pytest.mark.parametrize("past", ["excluded", "finished", "upgrading"])
def test_only_members_still_to_be_upgraded_are_checked(past):
    for expected, subject in PROBLEMS:
        if not expected.startswith(("not_covered", "empty_group")):
            names = {member.name for member in subject.placement.members}
            assert found(replace(subject, **{past: names})) == set(), expected


HEALTHY = {
    "plain": one(),
    "an alias": one("1.36.1", to("1.36")),
    "a withdrawn patch": one("1.35.0"),
    "an offered LTS jump": one("1.33.1", lts=True),
    "nothing to do": situation([current(auto_provisioning=True)], cpus=0, insights=BUDGET),
    "no surge or drain for a control plane": one(
        given={"upgrade": PLANES, "cpus": 0, "insights": BUDGET}, auto_provisioning=True
    ),
    "no OS check for a control plane": one(
        "1.36.1", to("1.37.2", CONTROL_PLANE_ONLY), **WINDOWS_2022
    ),
    "no version check for images": one(
        "1.32.1",
        {"upgrade": IMAGES, "catalogues": {}, "insights": REMOVED},
        upgrade_channel="stable",
    ),
    "an OS with no announced end": one(
        "1.36.1", to("1.37.2"), pools=(pool(version="1.36.1", os_sku="Windows2025"),)
    ),
    "the node OS channel and a version upgrade": one(node_os_channel="NodeImage"),
    "quota for one at a time": situation(many(3), cpus=4),
    "quota for a stage at a time": situation(
        {"g": many(1), "h": many(1, "h")}, [stage("s", "g"), stage("t", "h")], cpus=4
    ),
    "quota under the stage's cap": situation(
        {"g": many(1), "h": many(1, "h")}, [stage("s", "g", "h", maxConcurrency="1")], cpus=4
    ),
    "quota that the run itself holds": situation(many(2), cpus=0, upgrading={"c0000"}),
    "overlay pods": one(given={"addresses": 2}, pools=CNI["pools"]),
    "a budget that a later evaluation no longer finds": one(
        given={"insights": [insight("1.36.2", when=MONDAY), insight("1.36.1", "PDBConstraint")]}
    ),
    "an add-on that only a later target rules out": one(
        given={"insights": [insight("1.36.2"), insight("1.37.1", "ComponentVersionMismatch")]}
    ),
    "a lapsed override": one(force_upgrade_until="2026-12-01T00:00:00Z"),
    "a window in time": one(given={"deadline": at("01-10 00:00"), **CHOSEN}, window=saturday()),
    "a deadline that has passed": one(given={"deadline": READ}, window=saturday()),
}


@pytest.mark.parametrize("subject", HEALTHY.values(), ids=HEALTHY)
def test_there_is_no_false_alarm(subject):
    assert found(subject) == set()


def test_an_lts_target_needs_an_lts_cluster():
    assert found(one("1.32.1", to("1.33.2"))) == {"lts_required block", "target_support warn"}
    assert found(one("1.32.1", to("1.33.2"), lts=True)) == set()


def test_a_skip_names_the_path():
    [finding] = assess(one("1.34.1"))
    assert "1.34.1 → 1.35.2 → 1.36.2" in finding.message


def test_an_empty_group_names_the_nearest_real_one():
    groups = {"prod-eu": many(1), "dev": many(1, "d")}
    findings = assess(situation(groups, [stage("s", "prod-ue", "dev")]))
    assert "nearest group in the fleet is prod-eu" in findings[-1].message


def test_a_campaign_step_without_its_first_stage_has_no_canary():
    groups = {"g": [cluster("canary")], "h": many(1)}
    step = situation(groups, [stage("s", "g"), stage("t", "h")], campaign_step=True)
    assert found(replace(step, excluded={"canary"})) == {"no_canary warn"}
    assert found(replace(step, finished={"canary"})) == set()


def test_before_1_35_there_is_no_smaller_surge():
    old = one("1.34.1", {"upgrade": IMAGES, "cpus": 4}, pools=(BIG,))
    assert found(old) == {"quota block"}


def test_a_cluster_too_large_for_the_quota_blocks_only_itself():
    subjects = [cluster("big", "1.34.1", pools=(BIG,)), cluster("small", "1.34.1")]
    findings = assess(situation(subjects, PAIR, upgrade=IMAGES, cpus=8))
    assert [(each.member, each.severity) for each in findings] == [
        ("big", "block"),
        ("small", "warn"),
    ]
    assert findings[0].read_at == READ


def test_a_forced_upgrade_gets_past_a_budget():
    assert found(one(given={"insights": BUDGET}, **FORCED)) == {
        "insight warn",
        "force_upgrade warn",
    }


def test_a_queue_that_outlasts_the_images_is_a_warning():
    queue = situation(many(150, window=saturday()), **CHOSEN)
    forecast = predict(Rollout(queue.upgrade, queue.placement, MONDAY, queue.clusters))
    assert found(queue) == set()
    assert "window_too_late warn" in found(replace(queue, forecast=forecast))


def test_without_evidence_nothing_passes():
    assert found(one(given={"evidence": Evidence()}, **CNI)) == {
        "quota unknown",
        "subnet unknown",
        "insight unknown",
    }


def test_a_finding_carries_the_time_of_its_evidence():
    [finding] = assess(one(given={"read_at": {key("a"): READ}}, stopped=True))
    assert (finding.member, finding.read_at) == ("a", READ)


def test_only_useful_evidence_is_asked_for():
    def list_needed_keys(subject):
        return {source.kind: set(keys) for source, keys in needs(subject).items() if keys}

    assert list_needed_keys(one(**CNI)) == {
        "quotas": {REGION_KEY},
        "vm_sizes": {REGION_KEY},
        "subnets": {NETWORK},
        "insights": {key("a")},
    }
    assert list_needed_keys(one(given={"upgrade": PLANES}, **CNI)) == {"insights": {key("a")}}
    assert list_needed_keys(one(given={"excluded": {"a"}}, **CNI)) == {}


def test_old_evaluation_keeps_its_blocker():
    evaluation = insight("1.36.2", "PDBConstraint", when=at("01-02 09:00"))

    assert found(one(given={"insights": [evaluation]})) == {"insight block", "insight unknown"}


def test_malformed_evidence_is_left_out():
    junk = [{}, {"limit": None, "properties": None}, {"limit": -1, "currentValue": -1, "id": "x"}]
    assert not any(
        parse(junk) for parse in (parse_quotas, parse_subnets, parse_vm_sizes, parse_insights)
    )
