"""AKS clusters, pools, versions and maintenance configurations."""

from datetime import UTC, date
from functools import partial

from apps.planning.versions import Version
from apps.planning.windows import Window, fixed_zone
from apps.simulator.catalogue import image_name, version_of
from apps.simulator.clusters import AUTO_UPGRADE_WINDOW, NODE_OS_WINDOW, Cluster, Maintenance, Pool
from apps.simulator.engine import reconsider_runs
from apps.simulator.routes.calls import CONTAINERS, GROUP, SUBSCRIPTION, Call, Routes
from apps.simulator.routes.hubs import refuse_hub_cluster
from apps.simulator.wire import ArmError, Document, Reply, compact

CLUSTER = f"{GROUP}/{CONTAINERS}/managedClusters/<cluster>"
TYPE = "Microsoft.ContainerService/managedClusters"
WINDOW_NAMES = ("default", AUTO_UPGRADE_WINDOW.lower(), NODE_OS_WINDOW.lower())
WINDOW_HOURS = range(4, 25)
SCHEDULE_LIMITS = {"intervalDays": 7, "intervalWeeks": 4, "intervalMonths": 6, "dayOfMonth": 31}


def list_clusters(call: Call) -> Reply:
    render = partial(Cluster.document, preview_api=_is_preview_api(call))
    return call.page(call.under_scope(call.azure.clusters), render)


def get_cluster(call: Call) -> Reply:
    return Reply(_cluster(call).document(preview_api=_is_preview_api(call)))


def list_pools(call: Call) -> Reply:
    cluster = _cluster(call)
    return call.page(_pools(cluster), partial(_pool_document, call, cluster))


def get_pool(call: Call) -> Reply:
    cluster = _cluster(call)
    return Reply(_pool_document(call, cluster, call.child(_pools(cluster))))


def list_versions(call: Call) -> Reply:
    return Reply(call.azure.catalogue.document(region=call.segment(6)))


def get_upgrade_profile(call: Call) -> Reply:
    cluster = _cluster(call)
    upgrades = call.azure.catalogue.upgrades(cluster.version, cluster.region, lts=cluster.lts)
    profile = _profile(call, str(cluster.version), "Linux", upgrades)
    properties = {"controlPlaneProfile": profile, "agentPoolProfiles": None}
    return Reply(_default(call, f"{TYPE}/upgradeprofiles", properties))


def get_pool_upgrade_profile(call: Call) -> Reply:
    cluster, catalogue = _cluster(call), call.azure.catalogue
    pool = call.child(_pools(cluster))
    version = version_of(pool.version)
    upgrades = [each for each in catalogue.versions if version < each <= cluster.version]
    day = catalogue.newest_image_day(cluster.region, call.azure.now.date())
    properties = _profile(call, pool.version, pool.os_type, upgrades)
    properties["latestNodeImageVersion"] = image_name(pool.os_sku, version, day)
    return Reply(_default(call, f"{TYPE}/agentPools/upgradeProfiles", properties))


def list_windows(call: Call) -> Reply:
    cluster = _cluster(call)
    return call.page(cluster.maintenance, partial(_window_document, cluster))


def get_window(call: Call) -> Reply:
    cluster = _cluster(call)
    if not (maintenance := cluster.maintenance.get(call.child_name)):
        raise ArmError(404, "NotFound", f"There is no configuration '{call.name}'.", bare=True)
    return Reply(_window_document(cluster, maintenance))


def put_window(call: Call) -> Reply:
    cluster, properties = _get_writable_cluster(call), call.body["properties"]
    if call.child_name not in WINDOW_NAMES:
        raise _bad_window(f"'{call.name}' is not a maintenance configuration name.")
    if window := properties.get("maintenanceWindow"):
        if window["durationHours"] not in WINDOW_HOURS:
            raise _bad_window("durationHours must be between 4 and 24.")
        for rule in filter(None, window["schedule"].values()):
            for name, most in SCHEDULE_LIMITS.items():
                if not 1 <= rule.get(name, 1) <= most:
                    raise _bad_window(f"{name} must be between 1 and {most}.")
        defaults = {"utcOffset": "+00:00", "startDate": _resolve_start_date(call, window)}
        properties = {"maintenanceWindow": defaults | compact(**window)}
    if not Window.parse(properties).recurrences:
        raise _bad_window("The schedule is not valid.")
    cluster.set_window(call.name, properties)
    reconsider_runs(call.azure)
    return get_window(call)


def delete_window(call: Call) -> Reply:
    if not _get_writable_cluster(call).maintenance.pop(call.child_name, None):
        return Reply(status=204)
    reconsider_runs(call.azure)
    return Reply()


def _cluster(call: Call) -> Cluster:
    return call.root(call.azure.clusters)


def _get_writable_cluster(call: Call) -> Cluster:
    cluster = _cluster(call)
    refuse_hub_cluster(cluster.id)
    return cluster


def _resolve_start_date(call: Call, window: Document) -> str:
    """Return `startDate`, or the local date if omitted. Reject one that is past in either zone."""
    now = call.azure.now
    try:
        local_date = now.astimezone(fixed_zone(window.get("utcOffset") or "+00:00")).date()
        if not window.get("startDate"):
            return local_date.isoformat()
        start_date = date.fromisoformat(window["startDate"])
    except ValueError as error:
        raise _bad_window("startDate or utcOffset is not valid.") from error
    # Builders may backdate a window, to set up one that was created earlier.
    if start_date < max(local_date, now.astimezone(UTC).date()) and not call.instant:
        raise _bad_window(f"maintenanceWindow.startDate {start_date} is before the current date.")
    return start_date.isoformat()


def _pools(cluster: Cluster) -> dict[str, Pool]:
    return {pool.name: pool for pool in cluster.pools}


def _is_preview_api(call: Call) -> bool:
    return call.api_version.endswith("-preview")


def _pool_document(call: Call, cluster: Cluster, pool: Pool) -> Document:
    return {
        "id": f"{cluster.id}/agentPools/{pool.name}",
        "name": pool.name,
        "type": f"{TYPE}/agentPools",
        "properties": cluster.pool_properties(pool, preview_api=_is_preview_api(call)),
    }


def _profile(call: Call, version: str, os_type: str, upgrades: list[Version]) -> Document:
    releases = call.azure.catalogue.versions
    offers = [
        compact(kubernetesVersion=str(each), isPreview=releases[each].preview or None)
        for each in upgrades
    ]
    return compact(kubernetesVersion=version, osType=os_type, upgrades=offers)


def _default(call: Call, kind: str, properties: Document) -> Document:
    return {"id": call.path, "name": "default", "type": kind, "properties": properties}


def _window_document(cluster: Cluster, maintenance: Maintenance) -> Document:
    return {
        "id": f"{cluster.id}/maintenanceConfigurations/{maintenance.name}",
        "name": maintenance.name,
        "properties": maintenance.properties,
    }


def _bad_window(message: str) -> ArmError:
    return ArmError(400, "InvalidParameter", message, bare=True)


ROUTES: Routes = [
    ("GET", f"{SUBSCRIPTION}/{CONTAINERS}/managedClusters", list_clusters),
    ("GET", f"{GROUP}/{CONTAINERS}/managedClusters", list_clusters),
    ("GET", f"{SUBSCRIPTION}/{CONTAINERS}/locations/<region>/kubernetesVersions", list_versions),
    ("GET", CLUSTER, get_cluster),
    ("GET", f"{CLUSTER}/upgradeProfiles/default", get_upgrade_profile),
    ("GET", f"{CLUSTER}/agentPools", list_pools),
    ("GET", f"{CLUSTER}/agentPools/<name>", get_pool),
    ("GET", f"{CLUSTER}/agentPools/<name>/upgradeProfiles/default", get_pool_upgrade_profile),
    ("GET", f"{CLUSTER}/maintenanceConfigurations", list_windows),
    ("GET", f"{CLUSTER}/maintenanceConfigurations/<name>", get_window),
    ("PUT", f"{CLUSTER}/maintenanceConfigurations/<name>", put_window),
    ("DELETE", f"{CLUSTER}/maintenanceConfigurations/<name>", delete_window),
]
