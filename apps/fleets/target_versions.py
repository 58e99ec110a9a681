"""Rejecting a target version that no region of the given fleets offers."""

from collections.abc import Collection

from apps.clusters.models import Cluster, Region
from apps.fleets.models import Fleet, Member
from apps.planning.errors import Invalid
from apps.planning.versions import Version


def require_offered_version(version: Version, fleets: Collection[Fleet], *, field: str) -> None:
    """Raise Invalid for `field` if the regions of the fleets' AKS members all lack `version`.

    Any version is accepted while one of those regions has not been read, since it may offer it.
    """
    members = Member.objects.present().filter(fleet__in=fleets, cluster__kind=Cluster.Kind.AKS)
    regions = members.order_by().values_list("cluster__subscription", "cluster__location")
    region_keys = {Region.key_for(*region) for region in regions.distinct()}
    catalogues = Region.catalogues(region_keys).values()
    if len(catalogues) < len(region_keys) or any(c.resolve(version) for c in catalogues):
        return
    if offered := {release for catalogue in catalogues for release in catalogue.releases}:
        patches = [release for release in offered if release.line == version.line]
        minors = ", ".join(map(str, sorted({release.line for release in offered})))
        hint = f"The newest patch is {max(patches)}." if patches else f"They offer {minors}."
        raise Invalid({field: f"None of the members' regions offers Kubernetes {version}. {hint}"})
