"""The lifecycle of each node operating system, and the check that pools are within it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from apps.planning.estate import Pool
from apps.planning.readiness.findings import BLOCK, WARN, Problem
from apps.planning.readiness.situation import Situation
from apps.planning.versions import Version

MIGRATE = "Move the pool to a supported operating system first, or exclude the cluster."


@dataclass(frozen=True, slots=True)
class OperatingSystem:
    """The dates are those that Microsoft has announced; None means that it has announced none."""

    name: str
    support_ends_on: date | None = None
    images_removed_on: date | None = None
    # The last Kubernetes minor that the OS SKU supports.
    last_minor: Version | None = None
    # The Kubernetes minor from which AKS moves an unversioned OS SKU to the next OS release.
    replaced_in_minor: Version | None = None


SYSTEMS_BY_SKU: Mapping[str, OperatingSystem] = {
    "ubuntu2204": OperatingSystem(
        "Ubuntu 22.04", date(2027, 6, 30), date(2028, 4, 30), Version(1, 36)
    ),
    "ubuntu2404": OperatingSystem("Ubuntu 24.04", last_minor=Version(1, 38)),
    "azurelinux3": OperatingSystem("Azure Linux 3.0", last_minor=Version(1, 36)),
    "azurelinuxosguard": OperatingSystem(
        "Azure Linux with OS Guard", date(2026, 12, 10), date(2027, 3, 10)
    ),
    "flatcar": OperatingSystem("Flatcar", date(2026, 6, 8), date(2026, 9, 8)),
    "windows2019": OperatingSystem(
        "Windows Server 2019", date(2026, 3, 1), date(2027, 4, 1), Version(1, 32)
    ),
    "windows2022": OperatingSystem(
        "Windows Server 2022", date(2028, 6, 30), date(2029, 6, 30), Version(1, 36)
    ),
    "windowsannual": OperatingSystem(
        "Windows Annual Channel", date(2026, 5, 15), date(2027, 5, 15)
    ),
}
AZURE_LINUX_2 = OperatingSystem(
    "Azure Linux 2.0", date(2025, 11, 30), date(2026, 3, 31), replaced_in_minor=Version(1, 32)
)
# The OS SKUs `Ubuntu` and `AzureLinux` name no release, so the node image identifies it.
SYSTEMS_BY_IMAGE_PREFIX: Mapping[str, OperatingSystem] = {
    "aksazurelinux-v2": AZURE_LINUX_2,
    "akscblmariner-v2": AZURE_LINUX_2,
    "aksubuntu-2004": OperatingSystem(
        "Ubuntu 20.04", date(2027, 3, 17), date(2027, 3, 17), replaced_in_minor=Version(1, 35)
    ),
    "aksubuntu-2204": OperatingSystem(
        "Ubuntu 22.04", date(2027, 6, 30), date(2028, 4, 30), replaced_in_minor=Version(1, 35)
    ),
    "aksazurelinux-osguard": SYSTEMS_BY_SKU["azurelinuxosguard"],
    "aksflatcar": SYSTEMS_BY_SKU["flatcar"],
}


def check_operating_systems(situation: Situation) -> Iterator[Problem]:
    """Report each pool whose nodes the run replaces with an unsupported operating system."""
    for subject in situation.due:
        upgrade_date = situation.expected_starts.get(subject.name, situation.start).date()
        read_at = situation.read_at.get(subject.cluster.key)
        for pool in subject.pools:
            if problem := _check_pool(pool, subject.target, upgrade_date):
                yield problem._replace(member=subject.name, read_at=read_at)


def _check_pool(pool: Pool, target: Version | None, upgrade_date: date) -> Problem | None:
    """`target` is None for a node image upgrade, which keeps the pool's Kubernetes version."""
    system = _identify_operating_system(pool)
    if not system:
        return None
    if target and system.replaced_in_minor and target.line >= system.replaced_in_minor:
        return None
    prefix = f"Pool {pool.name} runs {system.name}"
    remedy = MIGRATE
    if system.replaced_in_minor:
        remedy = (
            f"Upgrade to Kubernetes {system.replaced_in_minor} or later, which replaces the "
            "operating system, or move the pool to a supported one first."
        )
    if target and system.last_minor and target.line > system.last_minor:
        message = (
            f"{prefix}, and its OS SKU {pool.os_sku} ends with Kubernetes {system.last_minor}."
        )
        return Problem(BLOCK, message, "Change the pool's OS SKU first, or exclude the cluster.")
    if system.images_removed_on and upgrade_date >= system.images_removed_on:
        message = f"{prefix}, which has no node images from {system.images_removed_on}."
        return Problem(BLOCK, message, remedy)
    if system.support_ends_on and upgrade_date > system.support_ends_on:
        message = (
            f"{prefix}, which is out of support after {system.support_ends_on}. "
            f"AKS removes its node images on {system.images_removed_on}."
        )
        return Problem(WARN, message, remedy)
    return None


def _identify_operating_system(pool: Pool) -> OperatingSystem | None:
    if system := SYSTEMS_BY_SKU.get(pool.os_sku.lower()):
        return system
    family = pool.image.family.lower() if pool.image else ""
    systems = SYSTEMS_BY_IMAGE_PREFIX.items()
    return next((system for prefix, system in systems if family.startswith(prefix)), None)
