"""Operator Nexus Kubernetes clusters."""

from apps.simulator.catalogue import version_of
from apps.simulator.nexus import NexusCluster
from apps.simulator.routes.calls import GROUP, SUBSCRIPTION, Call, Routes
from apps.simulator.routes.subscriptions import find_operation, operation_document
from apps.simulator.wire import Document, Reply

PROVIDER = "providers/Microsoft.NetworkCloud"
CLUSTER = f"{GROUP}/{PROVIDER}/kubernetesClusters/<cluster>"


def list_clusters(call: Call) -> Reply:
    return call.page(call.under_scope(call.azure.nexus_clusters), NexusCluster.document)


def get_cluster(call: Call) -> Reply:
    cluster = call.root(call.azure.nexus_clusters)
    return Reply(cluster.document(), headers={"ETag": cluster.etag})


def list_pools(call: Call) -> Reply:
    pools = call.root(call.azure.nexus_clusters).pool_documents()
    return call.page({pool["name"]: pool for pool in pools}, dict)


def patch_cluster(call: Call) -> Reply:
    azure = call.azure
    cluster = call.root(azure.nexus_clusters)
    call.check_etag(cluster.etag)
    wanted = (call.body.get("properties") or {}).get("kubernetesVersion")
    version = cluster.resolve(version_of(wanted)) if wanted else cluster.version
    operation = azure.begin_operation(cluster.id)

    def done(error: Document | None) -> None:
        operation.ended, operation.error = azure.now, error

    cluster.upgrade(version, azure.timeline, done)
    cluster.tags = call.body.get("tags", cluster.tags)
    url = call.poll_url(operation, cluster.region.upper(), "operationStatuses", call.api_version)
    return Reply(None, 202, {"Azure-AsyncOperation": url, "Location": url, "ETag": cluster.etag})


def get_operation(call: Call) -> Reply:
    operation = find_operation(call)
    body = {"id": call.path, "resourceId": operation.resource_id, **operation_document(operation)}
    return Reply(body, 200 if operation.ended else 202)


ROUTES: Routes = [
    ("GET", f"{SUBSCRIPTION}/{PROVIDER}/kubernetesClusters", list_clusters),
    ("GET", f"{GROUP}/{PROVIDER}/kubernetesClusters", list_clusters),
    ("GET", CLUSTER, get_cluster),
    ("PATCH", CLUSTER, patch_cluster),
    ("GET", f"{CLUSTER}/agentPools", list_pools),
    (
        "GET",
        f"{SUBSCRIPTION}/{PROVIDER}/locations/<region>/operationStatuses/<name>",
        get_operation,
    ),
]
