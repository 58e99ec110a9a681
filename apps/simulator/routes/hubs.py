"""A fleet's hub: its validation, and the read-only AKS cluster that Azure creates for it."""

import re

from apps.simulator.catalogue import image_name
from apps.simulator.clusters import Cluster, Pool
from apps.simulator.routes.calls import CONTAINERS, Call
from apps.simulator.state import Fleet
from apps.simulator.wire import ArmError, Document, invalid

HUB_CLUSTER_ID = re.compile(r".*/resourceGroups/FL_[^/]+/.*/managedClusters/hub", re.IGNORECASE)


def validate_hub(hub: Document, identity: Document | None) -> None:
    access = hub.get("apiServerAccessProfile") or {}
    if access.get("enablePrivateCluster") and not (hub.get("agentProfile") or {}).get("subnetId"):
        raise invalid("A private hub requires agentProfile.subnetId.")
    if access.get("enableVnetIntegration") and not (identity or {}).get("userAssignedIdentities"):
        raise invalid("API server VNet integration requires a user-assigned identity.")


def create_hub(call: Call, fleet: Fleet, hub: Document) -> Document:
    """Add the hub cluster of `fleet`, and return the fleet's `hubProfile`."""
    catalogue, region = call.azure.catalogue, fleet.envelope["location"]
    version = catalogue.resolve(catalogue.community_lines()[-2])
    pool = Pool(version=str(version))
    image_date = catalogue.newest_image_day(region, call.azure.now.date())
    pool.image = image_name(pool.os_sku, version, image_date)
    cluster_id = get_hub_cluster_id(fleet)
    call.azure.clusters[cluster_id.lower()] = Cluster(
        cluster_id, region, version, [pool], requested_version=str(version)
    )
    prefix = hub.get("dnsPrefix") or call.name
    return {
        **hub,
        "fqdn": f"{prefix}.hcp.{region}.azmk8s.io",
        "portalFqdn": f"{prefix}.portal.hcp.{region}.azmk8s.io",
        "kubernetesVersion": str(version),
    }


def get_hub_cluster_id(fleet: Fleet) -> str:
    _, _, subscription, _, resource_group, *_ = fleet.id.split("/")
    hub_group = f"FL_{resource_group}_{fleet.name}_{fleet.envelope['location']}"
    scope = f"/subscriptions/{subscription}/resourceGroups/{hub_group}"
    return f"{scope}/{CONTAINERS}/managedClusters/hub"


def refuse_hub_cluster(cluster_id: str) -> None:
    if HUB_CLUSTER_ID.fullmatch(cluster_id):
        message = f"Access is denied because of a deny assignment on '{cluster_id}'."
        raise ArmError(403, "DenyAssignmentAuthorizationFailed", message)
