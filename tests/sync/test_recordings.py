"""Traffic recorded from real Azure, synced through the real SDK after each exchange."""

import json
from copy import deepcopy

import pytest

from tests.estates import members_of
from tests.recordings import load, samples
from tests.replay import SUBSCRIPTION

FLEET_RECORDINGS = {
    "fleet-current-preview": ["NotStarted", "Pending"],
    "fleet-gates-and-runs": ["NotStarted", "Pending"],
    "fleet-run-running": ["NotStarted", "Running"],
    "fleet-run-stop": ["NotStarted", "Running", "Stopping"],
    "fleet-with-hub": [],
    "fleet-aso-crud": ["NotStarted"],
    "fleet-aso-empty-fleet-409": ["NotStarted"],
    "fleet-aso-etag-mismatch-409": ["NotStarted"],
}
AKS_RECORDINGS = [
    "aks-agent-pools-paged",
    "aks-automatic",
    "aks-bad-request-400",
    "aks-blue-green-upgrade",
    "aks-cluster-pool-maintenance",
    "aks-create-canceled",
    "aks-maintenance-time-in-week",
    "aks-maintenance-window",
    "aks-pool-image-upgrade",
    "aks-pool-stopped",
    "aks-pool-upgrade",
    "aks-upgrade-profiles",
]
COLLECTIONS = {
    "fleets": "fleets",
    "members": "members",
    "updatestrategies": "strategies",
    "autoupgradeprofiles": "auto-upgrade-profiles",
    "updateruns": "runs",
    "gates": "gates",
}


def moments(world, shelf, api, name):
    for exchange in load(name):
        if shelf.play(exchange):
            world.clock.shift(7 * 3600)  # Long enough for the windows to be due too.
            world.sync()
            assert [each["error"] for each in api.all("sync") if each["error"]] == []
            yield


def by_id(rows, field):
    return {row[field].lower(): row for row in rows}


def unchecked(recorded, checked):
    """An exchange changes few documents, and each version of one needs only one check."""
    news = {key: each for key, each in recorded.items() if checked.get(key) != each}
    checked.update(deepcopy(news))
    return news.items()


def check_fleets(shelf, api, pages, checked):
    for collection, path in COLLECTIONS.items():
        recorded = by_id(shelf.listed(collection), "id")
        if collection == "gates":  # They go with their run.
            recorded = recorded if shelf.listed("updateruns") else {}
        ours = by_id(api.all(path), "resource_id")
        assert ours.keys() == recorded.keys() or (collection == "gates" and not recorded)
        for key, document in unchecked(recorded, checked):
            properties, row = document["properties"], ours[key]
            if collection in {"fleets", "members"}:
                assert row["state"] == properties["provisioningState"]
            if collection == "members":
                assert row["group"] == properties.get("group", "")
                assert row["name"] in pages.text(f"/fleets/{row['fleet']}/")
            if collection == "updatestrategies":
                assert row["stages"] == properties["strategy"]["stages"]
                assert row["stages"][0]["name"] in pages.text(f"/fleets/strategies/{row['id']}/")
            if collection == "autoupgradeprofiles":
                assert row["name"] in pages.text(f"/fleets/{row['fleet']}/profiles/")
            if collection == "gates":
                assert row["state"] == properties["state"]
                assert "Approvals" in pages.text("/approvals/")
            if collection == "updateruns":
                check_run(properties, api.get(f"runs/{row['id']}/"), pages)


def check_run(properties, run, pages):
    stages = properties["status"]["stages"]
    recorded = {
        member["name"]: member["status"]["state"]
        for stage in stages
        for group in stage["groups"]
        for member in group.get("members", [])
    }
    assert run["state"] == properties["status"]["status"]["state"]
    assert [stage["state"] for stage in run["stages"]] == [s["status"]["state"] for s in stages]
    assert {name: member["state"] for name, member in members_of(run).items()} == recorded
    board = pages.text(f"/runs/{run['id']}/")
    assert run["name"] in pages.text(f"/runs/{run['id']}/timeline/")
    for name in recorded:
        assert f'id="tile-{name}"' in board
        assert name in pages.text(f"/runs/{run['id']}/members/{name}/")


def check_clusters(shelf, api, pages, checked):
    ours = by_id([each for each in api.all("clusters") if each["readable"]], "resource_id")
    recorded = by_id(shelf.listed("managedclusters"), "id")
    assert ours.keys() == recorded.keys()
    for key, document in unchecked(recorded, checked):
        properties, cluster = document["properties"], api.get(f"clusters/{ours[key]['id']}/")
        assert cluster["kubernetes_version"] == properties["currentKubernetesVersion"]
        assert cluster["state"] == properties["provisioningState"]
        assert {p["name"]: (p["kubernetes_version"], p["stopped"]) for p in cluster["pools"]} == {
            pool["name"]: (
                pool["currentOrchestratorVersion"],
                pool["powerState"]["code"] == "Stopped",
            )
            for pool in properties.get("agentPoolProfiles", [])
        }
        page = pages.text(f"/clusters/{cluster['id']}/")
        assert all(pool["name"] in page for pool in cluster["pools"])


@pytest.mark.parametrize(("name", "run_states"), FLEET_RECORDINGS.items())
def test_fleet_recording(world, shelf, api, pages, name, run_states):
    seen, fleets, checked = set(), 0, {}
    for _ in moments(world, shelf, api, name):
        check_fleets(shelf, api, pages, checked)
        check_clusters(shelf, api, pages, checked)
        seen |= {run["state"] for run in api.all("runs")}
        fleets += len(api.all("fleets"))

    assert fleets
    assert seen == set(run_states)
    assert "Overview" in pages.text("/")


@pytest.mark.parametrize("name", AKS_RECORDINGS)
def test_aks_recording(world, shelf, api, pages, name):
    clusters, checked = 0, {}
    for _ in moments(world, shelf, api, name):
        check_clusters(shelf, api, pages, checked)
        clusters += len(api.all("clusters"))

    assert clusters


def test_the_recorded_versions_are_offered_in_order(world, shelf, api, pages):
    for exchange in [*load("fleet-gates-and-runs")[:34], *load("aks-kubernetes-versions")]:
        shelf.play(exchange)
    world.sync()

    form = pages.get(f"/runs/new/{api.one('fleets')['id']}/").context["form"]
    offered = [version for version, _ in form.fields["kubernetes_version"].choices]
    assert offered[:5] == ["1.33.3", "1.33.2", "1.33.1", "1.33.0", "1.32.7"]


def test_the_documented_pending_run(world, shelf, api, pages):
    sample = samples() / "doc-samples" / "update-run-properties-pending.json"
    fleet = f"{SUBSCRIPTION}/resourceGroups/g/providers/Microsoft.ContainerService/fleets/f"
    properties = json.loads(sample.read_text())
    shelf.put({"id": fleet}, {"id": f"{fleet}/updateRuns/r", "properties": properties})
    world.sync()

    run = api.get(f"runs/{api.one('runs')['id']}/")
    check_run(properties, run, pages)
    assert run["headline"] == "2 waiting for the release to reach their region."
