from dataclasses import replace
from datetime import UTC, datetime

import pytest

from apps.planning.progress import CONTROL_PLANE_ONLY, FULL, NODE_IMAGE_ONLY, Upgrade
from apps.planning.readiness import Situation, assess
from apps.planning.versions import NodeImage, Version
from tests.planning.planner_builders import MONDAY, cluster, estate, pool

AZURE_LINUX_2 = "AKSAzureLinux-V2gen2"
UBUNTU_2004 = "AKSUbuntu-2004gen2fipscontainerd"


def build_pool(os_sku, image_family="AKSOther-gen2", name="system"):
    image = NodeImage.parse(f"{image_family}-202512.18.0")
    return replace(pool(name, version="1.30.1", os_sku=os_sku), image=image)


def list_findings(pools, target, upgrade_type=FULL, start_date=None):
    placement, clusters = estate({"g": [cluster("a", "1.30.1", pools=tuple(pools))]}, ())
    upgrade = Upgrade(upgrade_type if target else NODE_IMAGE_ONLY, Version.parse(target))
    start_at = start_date and datetime.fromisoformat(start_date).replace(tzinfo=UTC)
    findings = assess(Situation(upgrade, placement, MONDAY, clusters, start_at=start_at))
    return [finding for finding in findings if finding.code == "os_unsupported"]


@pytest.mark.parametrize(
    ("os_sku", "last_target", "blocked_target"),
    [
        ("Windows2022", "1.36.9", "1.37.0"),
        ("Ubuntu2204", "1.36.9", "1.37.0"),
        ("AzureLinux3", "1.36.9", "1.37"),
        ("Ubuntu2404", "1.38.9", "1.39.0"),
    ],
)
def test_versioned_os_sku_blocks_only_after_its_last_minor(os_sku, last_target, blocked_target):
    pools = [build_pool(os_sku)]

    [finding] = list_findings(pools, blocked_target)

    assert (finding.severity, finding.member) == ("block", "a")
    assert os_sku in finding.message
    assert list_findings(pools, last_target) == []
    assert list_findings(pools, blocked_target, CONTROL_PLANE_ONLY) == []


@pytest.mark.parametrize(
    ("os_sku", "image_family", "target", "start_date", "expected"),
    [
        ("Flatcar", "AKSFlatcar-flatcargen2", "1.36.2", None, ["block"]),
        ("Flatcar", "AKSFlatcar-flatcargen2", None, None, ["block"]),
        ("AzureLinux", AZURE_LINUX_2, "1.31.5", None, ["block"]),
        ("AzureLinux", AZURE_LINUX_2, None, None, ["block"]),
        ("CBLMariner", "AKSCBLMariner-V2gen2", None, None, ["block"]),
        ("AzureLinux", AZURE_LINUX_2, "1.32.1", None, []),
        ("AzureLinux", "AKSAzureLinux-V3gen2", "1.37.1", None, []),
        ("Ubuntu", UBUNTU_2004, "1.34.2", "2027-03-16", []),
        ("Ubuntu", UBUNTU_2004, "1.34.2", "2027-03-17", ["block"]),
        ("Ubuntu", UBUNTU_2004, None, "2027-03-17", ["block"]),
        ("Ubuntu", UBUNTU_2004, "1.35.1", "2027-03-17", []),
        ("Ubuntu", "AKSUbuntu-2204gen2containerd", "1.37.1", "2028-05-01", []),
        ("Ubuntu", "AKSUbuntu-2204gen2containerd", "1.34.2", "2027-07-01", ["warn"]),
        ("Ubuntu", "AKSUbuntu-2404gen2containerd", "1.39.1", None, []),
        ("AzureLinuxOSGuard", "AKSAzureLinux-OSGuardV3gen2fipsTL", "1.36.2", None, ["warn"]),
        ("AzureLinuxOSGuard", "AKSAzureLinux-OSGuardV3gen2fipsTL", None, "2027-03-10", ["block"]),
        ("Windows2019", "AKSOther-gen2", "1.32.1", None, ["warn"]),
        ("WindowsAnnual", "AKSOther-gen2", None, "2027-05-15", ["block"]),
    ],
)
def test_retired_os_is_judged_on_the_upgrade_date(
    os_sku, image_family, target, start_date, expected
):
    findings = list_findings([build_pool(os_sku, image_family)], target, start_date=start_date)

    assert [finding.severity for finding in findings] == expected


def test_warning_for_one_pool_does_not_hide_blocker_for_another():
    pools = [build_pool("AzureLinuxOSGuard"), build_pool("Flatcar", name="edge")]

    blocker, warning = list_findings(pools, "1.36.2")

    assert (blocker.severity, warning.severity) == ("block", "warn")
    assert "Pool edge runs Flatcar" in blocker.message
