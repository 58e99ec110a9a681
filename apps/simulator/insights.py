"""AKS Upgrade Insights: a stored evaluation of what would block one upgrade."""

from datetime import timedelta

from apps.planning.versions import Version
from apps.simulator.catalogue import image_name, version_of
from apps.simulator.clusters import Cluster, Pool
from apps.simulator.state import Azure
from apps.simulator.wire import Document, compact, invalid, stamp

RETENTION = timedelta(days=14)
BLOCKING_BUDGET: Document = {
    "issueType": "PDBConstraint",
    "severity": "Blocking",
    "message": "PodDisruptionBudget payments/ledger allows no disruptions, so nodes cannot drain.",
    "impactedResources": [
        {
            "kind": "Kubernetes",
            "resourceType": "PodDisruptionBudget",
            "namespace": "payments",
            "name": "ledger",
        }
    ],
    "recommendedActions": [{"title": "Add a replica or relax the budget"}],
}
REMOVED_API: Document = {
    "issueType": "APIBreakingChange",
    "severity": "Blocking",
    "message": "An API that the target version removes was used in the last 12 hours.",
    "impactedResources": [{"kind": "Kubernetes", "resourceType": "FlowSchema", "name": "batch"}],
    "recommendedActions": [{"title": "Move the workload to the current API version"}],
}


def generate(azure: Azure, cluster: Cluster, request: Document) -> Document:
    scope, properties = _evaluate(azure, cluster, request)
    kind = request["upgradeType"]
    name = f"{kind[0].lower()}{kind[1:]}-{scope}"
    cluster.insights[name.lower()] = {
        "id": f"{cluster.id}/upgradeInsights/{name}",
        "name": name,
        "type": "Microsoft.ContainerService/managedClusters/upgradeInsights",
        "properties": {
            "provisioningState": "Succeeded",
            "upgradeType": kind,
            "lastEvaluatedAt": stamp(azure.now),
            "expiresAt": stamp(azure.now + RETENTION),
            **properties,
        },
    }
    return cluster.insights[name.lower()]


def stored(azure: Azure, cluster: Cluster) -> dict[str, Document]:
    now = stamp(azure.now)
    return {key: it for key, it in cluster.insights.items() if it["properties"]["expiresAt"] > now}


def _evaluate(azure: Azure, cluster: Cluster, request: Document) -> tuple[str, Document]:
    """The end of the insight's name, and the properties particular to its type."""
    kind = request["upgradeType"]
    if kind == "NodeImage":
        pool = _pool(cluster, request)
        day = azure.catalogue.newest_image_day(cluster.region, azure.now.date())
        latest = image_name(pool.os_sku, version_of(pool.version), day)
        image = request.get("targetNodeImageVersion") or latest
        return f"{pool.name}-{image.rpartition('-')[2]}", {
            "agentPoolName": pool.name,
            "currentNodeImageVersion": pool.image,
            "targetNodeImageVersion": image,
            "evaluation": _pool_result(azure, cluster, pool)["evaluation"],
        }
    version = version_of(request["targetKubernetesVersion"])
    target = {"targetKubernetesVersion": str(version)}
    match kind:
        case "ControlPlane":
            return str(version), target | _control_plane_result(azure, cluster, version)
        case "AgentPool":
            pool = _pool(cluster, request)
            return f"{pool.name}-{version}", target | _pool_result(azure, cluster, pool)
        case "ControlPlaneAndAgentPools":
            return str(version), {
                **target,
                "controlPlane": _control_plane_result(azure, cluster, version),
                "agentPools": [_pool_result(azure, cluster, pool) for pool in cluster.pools],
            }
    raise invalid(f"'{kind}' is not an upgrade type.")


def _pool(cluster: Cluster, request: Document) -> Pool:
    return {pool.name: pool for pool in cluster.pools}[request["agentPoolName"]]


def _control_plane_result(azure: Azure, cluster: Cluster, target: Version) -> Document:
    blocked = cluster.removed_api and target.line > cluster.version.line
    return _result(azure, str(cluster.version), [REMOVED_API] if blocked else [])


def _pool_result(azure: Azure, cluster: Cluster, pool: Pool) -> Document:
    issues = [BLOCKING_BUDGET] if cluster.blocking_budget else []
    return {"agentPoolName": pool.name, **_result(azure, pool.version, issues)}


def _result(azure: Azure, version: str, issues: list[Document]) -> Document:
    evaluation = compact(
        status="Failed" if issues else "Passed",
        evaluatedAt=stamp(azure.now),
        detectedIssues=issues,
    )
    return {"currentKubernetesVersion": version, "evaluation": evaluation}
