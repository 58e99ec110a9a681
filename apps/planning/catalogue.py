"""The Kubernetes versions that one region offers, and the upgrades between them."""

from collections.abc import Mapping
from dataclasses import dataclass

from apps.planning.documents import Document, dig
from apps.planning.estate import LTS
from apps.planning.versions import Version

COMMUNITY = "KubernetesOfficial"


@dataclass(frozen=True, slots=True)
class Release:
    version: Version
    upgrades: frozenset[Version] = frozenset()
    preview: bool = False
    lts: bool = True
    lts_only: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Catalogue:
    releases: Mapping[Version, Release]

    @staticmethod
    def parse(document: Document) -> Catalogue:
        releases = {}
        for line in dig(document, "values", default=[]):
            plans = dig(line, "capabilities", "supportPlan", default=[COMMUNITY])
            for text, patch in dig(line, "patchVersions", default={}).items():
                if version := Version.parse(text):
                    upgrades = map(Version.parse, dig(patch, "upgrades", default=[]))
                    releases[version] = Release(
                        version,
                        upgrades=frozenset(filter(None, upgrades)),
                        preview=bool(line.get("isPreview")),
                        lts=LTS in plans,
                        lts_only=COMMUNITY not in plans,
                    )
        return Catalogue(dict(sorted(releases.items())))

    def resolve(self, target: Version) -> Release | None:
        """The release that `target` means here: an alias means its newest patch."""
        if not target.is_alias:
            return self.releases.get(target)
        patches = [version for version in self.releases if version.line == target]
        return self.releases[max(patches)] if patches else None
