"""The Kubernetes versions and node images that each region offers."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from apps.planning.versions import Version
from apps.simulator.wire import Document, compact, invalid

NEWEST_PATCHES = {32: 11, 33: 9, 34: 7, 35: 6, 36: 3, 37: 1}
SUPPORTED_LINES = 3
MAX_SKEW = 3
WINDOWS_BUILDS = {"Windows2019": 17763, "Windows2022": 20348, "Windows2025": 26100}
LAST_LINE_FOR_OS = {
    "AzureLinux3": Version(1, 36),
    "Ubuntu2204": Version(1, 36),
    "Ubuntu2404": Version(1, 38),
    "Windows2019": Version(1, 32),
    "Windows2022": Version(1, 36),
}


@dataclass(frozen=True, slots=True)
class Release:
    regions: Collection[str] | None = None
    preview: bool = False

    def reached(self, region: str) -> bool:
        return self.regions is None or region in self.regions


class Catalogue:
    def __init__(self) -> None:
        self.versions = {
            Version(1, minor, patch): Release()
            for minor, newest in NEWEST_PATCHES.items()
            for patch in range(newest + 1)
        }
        self.extra_images: dict[date, Release] = {}

    def community_lines(self) -> list[Version]:
        """The minors that need no long-term support, oldest first."""
        lines = {version.line for version, release in self.versions.items() if not release.preview}
        return sorted(lines)[-SUPPORTED_LINES:]

    def resolve(self, version: Version) -> Version:
        """An alias such as 1.35 means that minor's newest generally available patch."""
        if not version.is_alias:
            return version
        patches = (
            each
            for each, release in self.versions.items()
            if each.line == version and not release.preview
        )
        return max(patches, default=version)

    def offers(self, version: Version, region: str) -> bool:
        return version in self.versions and self.versions[version].reached(region)

    def needs_lts(self, version: Version) -> bool:
        return version < self.community_lines()[0]

    def furthest_minor(self, current: Version, *, lts: bool) -> int:
        """How far one upgrade can go. Only clusters out of community support skip minors."""
        oldest_supported = self.community_lines()[0].minor
        if current.minor >= oldest_supported:
            return current.minor + 1
        return current.minor + MAX_SKEW if lts else oldest_supported

    def upgrades(self, current: Version, region: str, *, lts: bool) -> list[Version]:
        furthest = self.furthest_minor(current, lts=lts)
        floor = current if lts else max(current, self.community_lines()[0])
        return [
            version
            for version, release in self.versions.items()
            if floor < version and version.minor <= furthest and release.reached(region)
        ]

    def newest_image_day(self, region: str, today: date) -> date:
        """Each Monday's image has reached every region a week later."""
        weekly = today - timedelta(days=today.weekday() + 7)
        extras = (day for day, release in self.extra_images.items() if release.reached(region))
        return max([weekly, *extras])

    def document(self, region: str) -> Document:
        offered = [version for version in self.versions if self.offers(version, region)]
        lines = sorted({version.line for version in offered}, reverse=True)
        return {
            "values": [
                self._line_document(line, [each for each in offered if each.line == line], region)
                for line in lines
            ]
        }

    def _line_document(self, line: Version, patches: list[Version], region: str) -> Document:
        plans = [] if self.needs_lts(line) else ["KubernetesOfficial"]
        return compact(
            version=str(line),
            isDefault=line == self.community_lines()[-2] or None,
            isPreview=all(self.versions[patch].preview for patch in patches) or None,
            capabilities={"supportPlan": [*plans, "AKSLongTermSupport"]},
            patchVersions={
                str(patch): {"upgrades": list(map(str, self.upgrades(patch, region, lts=True)))}
                for patch in patches
            },
        )


def version_of(text: str) -> Version:
    if version := Version.parse(text):
        return version
    raise invalid(f"'{text}' is not a Kubernetes version.")


def image_family(os_sku: str, version: Version) -> str:
    if os_sku in WINDOWS_BUILDS:
        return f"AKSWindows-{os_sku[-4:]}-containerd"
    if os_sku.startswith("AzureLinux"):
        return "AKSAzureLinux-V3gen2"
    release = os_sku.removeprefix("Ubuntu") or ("2404" if version.minor >= 35 else "2204")
    return f"AKSUbuntu-{release}gen2containerd"


def image_name(os_sku: str, version: Version, day: date) -> str:
    family = image_family(os_sku, version)
    if build := WINDOWS_BUILDS.get(os_sku):
        return f"{family}-{build}.{(day - date(2015, 1, 1)).days}.{day:%y%m%d}"
    return f"{family}-{day:%Y%m.%d}.0"
