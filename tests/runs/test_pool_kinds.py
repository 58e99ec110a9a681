"""Snapshot, VirtualMachines, blue-green, FlexNodes and Machines pools, and AKS Automatic."""

import pytest

from apps.simulator.clusters import Pool
from tests.campaigns.support import Campaign, add_fleet
from tests.estates import TARGET, members_of

FULL = {"upgrade_type": "Full", "kubernetes_version": TARGET}
IMAGES = {"upgrade_type": "NodeImageOnly"}
LATEST, CONSISTENT = ({"node_image_selection": name} for name in ("Latest", "Consistent"))
SNAPSHOT_POOLS = [Pool(), Pool("pinned", snapshot="/snapshots/golden")]
MIXED_SIZES = {"Standard_D4s_v5": 2, "Standard_E16s_v5": 1}


class SingleMemberFleet:
    """A synced fleet whose only member is `web`, a cluster with `traits`."""

    def __init__(self, world, api, **traits):
        self.world, self.api = world, api
        fleet = world.azure.add_fleet()
        self.cluster_id = world.azure.add_cluster("web", **traits)
        world.azure.add_member(fleet, self.cluster_id)
        world.sync()
        self.id = api.one("fleets")["id"]

    def get_preview(self, upgrade):
        self.api.post("previews/", 200, fleet=self.id, **upgrade)
        self.world.work()
        return self.api.post("previews/", 200, fleet=self.id, **upgrade)

    def get_findings(self, upgrade):
        """Return the findings by code, except that Upgrade Insights has not been evaluated."""
        findings = self.get_preview(upgrade)["findings"]
        return {finding["code"]: finding for finding in findings if finding["code"] != "insight"}

    def run_upgrade(self, upgrade, **fields):
        """Return the member from the API detail of the ended run."""
        run = self.api.post("runs/", fleet=self.id, name="run", start=True, **upgrade, **fields)
        self.world.work(8)
        self.world.wait(hours=1)
        self.world.work()
        return members_of(self.api.get(f"runs/{run['id']}/"))["web"]


@pytest.mark.parametrize("upgrade", [FULL, IMAGES], ids=["full", "images"])
def test_snapshot_pool_keeps_image_under_latest(world, azure, api, upgrade):
    fleet = SingleMemberFleet(world, api, pools=SNAPSHOT_POOLS)
    image = azure.cluster(fleet.cluster_id).pools[1].image

    finding = fleet.get_findings(upgrade | LATEST)["snapshot_pinned"]
    assert finding["message"] == "Pool pinned keeps its snapshot image, and gets no newer one."
    member = fleet.run_upgrade(upgrade | LATEST)
    assert member["outcome"] == "verified"
    assert "Pool pinned keeps the image of its snapshot in this run." in member["facts"]
    assert azure.cluster(fleet.cluster_id).pools[1].image == image


def test_snapshot_pool_loses_image_under_consistent(world, azure, api):
    fleet = SingleMemberFleet(world, api, pools=SNAPSHOT_POOLS)

    finding = fleet.get_findings(IMAGES | CONSISTENT)["snapshot_pinned"]
    assert finding["message"] == "The upgrade replaces the snapshot image of pool pinned."
    assert fleet.run_upgrade(IMAGES | CONSISTENT)["outcome"] == "verified"
    system_pool, pinned_pool = azure.cluster(fleet.cluster_id).pools
    assert (pinned_pool.image, pinned_pool.snapshot) == (system_pool.image, None)


@pytest.mark.parametrize("upgrade", [FULL, IMAGES | LATEST], ids=["full", "images"])
def test_flex_nodes_and_machines_pools_verify(world, api, upgrade):
    pools = [Pool(), Pool("edge", flex_nodes=True), Pool("manual", machines=True)]
    fleet = SingleMemberFleet(world, api, pools=pools)

    assert fleet.get_findings(upgrade) == {}
    member = fleet.run_upgrade(upgrade)
    assert member["outcome"] == "verified"
    assert "Pool manual is in Machines mode, which AKS does not upgrade." in member["facts"]


def test_flex_nodes_pool_on_old_version_is_incomplete(world, api):
    pools = [Pool(), Pool("edge", flex_nodes=True)]
    member = SingleMemberFleet(world, api, pools=pools, stuck_pools={"edge"}).run_upgrade(FULL)

    assert member["outcome"] == "incomplete"
    assert "Pool edge is still on 1.35.4." in member["facts"]


@pytest.mark.parametrize("upgrade_type", ["Full", "ControlPlaneOnly"])
def test_automatic_cluster_only_warns(world, api, upgrade_type):
    fleet = SingleMemberFleet(world, api, automatic=True)

    [finding] = fleet.get_findings(FULL | {"upgrade_type": upgrade_type}).values()
    assert (finding["code"], finding["severity"]) == ("unsupported_member", "warn")
    assert "exclude it and let its own channel" in finding["remedy"]


@pytest.mark.parametrize("upgrade", [FULL, IMAGES | LATEST], ids=["full", "images"])
def test_automatic_cluster_without_pools_verifies(world, api, upgrade):
    member = SingleMemberFleet(world, api, automatic=True).run_upgrade(upgrade)

    assert member["outcome"] == "verified"
    assert "lists no node pools to check" in member["facts"][-1]


def test_campaign_upgrades_automatic_cluster(world, api):
    fleet, _ = add_fleet(world, api, web={"automatic": True, "pools": []})
    campaign = Campaign(world, api, fleet, version="1.36", control_planes_first=True)
    assert [step["upgrade_type"] for step in campaign["steps"]] == ["Full"]

    campaign.launch()
    campaign.until("completed")
    assert campaign.buckets == {"web": "verified"}


@pytest.mark.parametrize(
    ("pool", "vm_size", "required_cpus"),
    [
        (Pool(virtual_machines=MIXED_SIZES), "Standard_D4s_v5", 4),
        (Pool(virtual_machines=MIXED_SIZES), "Standard_E16s_v5", 16),
        (Pool(virtual_machines=MIXED_SIZES), None, 16),
        (Pool(count=5, blue_green=True), "Standard_D4s_v5", 20),
    ],
    ids=["first_size", "second_size", "regional", "blue_green"],
)
def test_quota_blocks_exactly_when_upgrade_fails(world, azure, api, pool, vm_size, required_cpus):
    fleet = SingleMemberFleet(world, api, pools=[pool])
    azure.set_quota(required_cpus, vm_size)
    assert fleet.get_findings(FULL) == {}

    azure.set_quota(required_cpus - 1, vm_size)
    world.wait(minutes=3)
    finding = fleet.get_findings(FULL)["quota"]
    assert finding["severity"] == "block"
    assert f"needs {required_cpus} vCPUs" in finding["message"]
    assert fleet.run_upgrade(FULL, waiver="Test")["reason"] == "quota"


@pytest.mark.parametrize(
    ("pool_fields", "required_addresses"),
    [({"virtual_machines": MIXED_SIZES}, 1), ({"count": 5, "blue_green": True}, 5)],
    ids=["virtual_machines", "blue_green"],
)
def test_subnet_counts_surge_nodes(world, azure, api, pool_fields, required_addresses):
    subnet = azure.add_subnet("nodes", free=required_addresses - 1)
    fleet = SingleMemberFleet(world, api, pools=[Pool(subnet=subnet, **pool_fields)])

    finding = fleet.get_findings(FULL)["subnet"]
    assert finding["severity"] == "block"
    assert f"needs {required_addresses} addresses" in finding["message"]


def test_pool_of_unknown_size_is_unknown(world, azure, api, pages):
    pool = Pool(virtual_machines={}, subnet=azure.add_subnet("nodes", free=100))
    findings = SingleMemberFleet(world, api, pools=[pool]).get_findings(FULL)

    for code in ("quota", "subnet"):
        assert findings[code]["severity"] == "unknown"
        assert "no node count or VM size" in findings[code]["message"]
    cluster_id = api.one("clusters")["id"]
    assert api.get(f"clusters/{cluster_id}/")["pools"][0]["nodes"] is None
    assert '<td class="number">Unknown</td>' in pages.text(f"/clusters/{cluster_id}/")


def test_virtual_machines_pool_counts_every_size(world, api, pages):
    SingleMemberFleet(world, api, pools=[Pool(virtual_machines=MIXED_SIZES)])

    cluster = api.get(f"clusters/{api.one('clusters')['id']}/")
    assert (cluster["node_count"], cluster["pools"][0]["nodes"]) == (3, 3)
    assert cluster["pools"][0]["vm_size"] == "Standard_D4s_v5, Standard_E16s_v5"
    assert "1 \N{MULTIPLICATION SIGN} Standard_E16s_v5" in pages.text(f"/clusters/{cluster['id']}/")


def test_cluster_listing_falls_back_to_stable_api_version(world, azure, api):
    azure.add_cluster("web")
    azure.fail("GET", "/managedClusters$", status=400, code="InvalidApiVersionParameter")
    world.sync()

    listings = [request for request in azure.requests if request.path.endswith("/managedClusters")]
    assert [request.query["api-version"] for request in listings] == [
        "2026-08-02-preview",
        "2026-09-01",
    ]
    assert api.one("clusters")["name"] == "web"
