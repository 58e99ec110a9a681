"""Data that is past its maximum age, or whose last fetch failed, never passes a check."""

from datetime import timedelta

import pytest

from apps.simulator.clusters import Pool


@pytest.fixture
def list_findings(api, shop):
    def list_findings(by=api):
        return by.post("previews/", 200, **shop.fields)["findings"]

    return list_findings


@pytest.fixture
def checked_fleet(world, azure, api, shop, list_findings):
    """Every data source has been read, and every check passes."""
    pools = [Pool("system", 3, subnet=azure.add_subnet("nodes", free=500))]
    azure.add_member(shop.arm_id, "prod-3", "prod", pools=pools)
    world.sync()
    list_findings()
    api.post("previews/evaluate/", **shop.fields)
    world.work(3)
    assert list_findings() == []


def list_unknown_codes(findings):
    return {finding["code"] for finding in findings if finding["severity"] == "unknown"}


@pytest.mark.parametrize(
    ("path_pattern", "code", "elapsed"),
    [
        ("Microsoft.Compute/locations/.*/usages", "quota", timedelta(minutes=3)),
        ("Microsoft.Compute/skus", "quota", timedelta(days=2)),
        ("(?i)virtualNetworks/.*/usages", "subnet", timedelta(minutes=3)),
        ("upgradeInsights", "insight", timedelta(minutes=31)),
        ("managedClusters$", "cluster_unreadable", timedelta(minutes=4)),
        ("kubernetesVersions", "version_not_in_region", timedelta(minutes=61)),
        ("maintenanceConfigurations", "window_too_late", timedelta(minutes=11)),
        ("/members$", "not_covered", timedelta(minutes=4)),
        ("/updateRuns$", "overlapping_run", timedelta(minutes=1)),
    ],
)
def test_failed_fetch_makes_check_unknown_until_a_fetch_succeeds(
    world, azure, checked_fleet, list_findings, path_pattern, code, elapsed
):
    fault = azure.fail("GET", path_pattern, status=403, times=None)
    world.clock.shift(elapsed)
    list_findings()
    world.work(3)

    findings = [finding for finding in list_findings() if finding["code"] == code]
    assert {finding["severity"] for finding in findings} == {"unknown"}
    assert all("could not be read" in finding["message"] for finding in findings)

    fault.times = fault.strikes
    world.clock.shift(timedelta(minutes=61))
    list_findings()
    world.work(3)
    assert code not in list_unknown_codes(list_findings())


def test_every_input_is_unknown_past_its_maximum_age(world, checked_fleet, list_findings):
    world.clock.shift(timedelta(days=20))

    findings = list_findings()

    assert list_unknown_codes(findings) == {
        *("quota", "subnet", "insight", "cluster_unreadable", "version_not_in_region"),
        *("window_too_late", "not_covered", "overlapping_run"),
    }
    assert all("past its maximum age" in finding["message"] for finding in findings)


def test_data_is_fetched_again_after_the_clock_steps_back(world, checked_fleet, list_findings):
    world.clock.shift(timedelta(minutes=-10))

    assert {"quota", "subnet", "insight"} <= list_unknown_codes(list_findings())
    world.work(3)
    assert not {"quota", "subnet", "insight"} & list_unknown_codes(list_findings())


def test_launch_records_quota_as_unknown_after_20_days_of_403(
    world, azure, api, shop, checked_fleet
):
    azure.fail("GET", "Microsoft.Compute/locations/.*/usages", status=403, times=None)
    world.wait(days=20)

    run = shop.launch()
    world.work(8)

    assert api.one("runs")["state"] == "Running"
    assert "The vCPU quota could not be read" in str(api.get(f"runs/{run['id']}/report/"))


def test_delayed_start_waits_for_expired_quota_to_be_fetched(world, azure, api, shop):
    outage = azure.fail("POST", "/start$", status=401, times=None)
    shop.launch()
    world.work(10)
    azure.set_quota(0)
    outage.times = outage.strikes
    azure.fail("GET", "Microsoft.Compute/locations/.*/usages", status=429, seconds=8)

    world.wait(hours=6)
    world.work(10)

    assert world.writes("/start") == []
    assert "(quota)" in api.one("operations")["error"]
