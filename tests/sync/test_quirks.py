"""Oddities of real Azure's replies, each on a small document of our own."""

from types import SimpleNamespace

import pytest

from apps.clusters.models import Cluster
from apps.gateway import azure as gateway
from apps.gateway import errors
from apps.planning.ids import ResourceId
from tests.estates import members_of
from tests.replay import SUBSCRIPTION

AKS = "providers/Microsoft.ContainerService"
FLEET = f"{SUBSCRIPTION}/resourceGroups/Ops/{AKS}/fleets/edge"
CLUSTER = f"{SUBSCRIPTION}/resourcegroups/Ops/{AKS}/managedClusters/Web_1"
RUN = f"{FLEET}/updateRuns/one"


def cluster(pool=None, **properties):
    pool = {"name": "system", "currentOrchestratorVersion": "1.35.4", "count": 2, **(pool or {})}
    basics = {"provisioningState": "Succeeded", "currentKubernetesVersion": "1.35.4"}
    return {
        "id": CLUSTER,
        "name": "Web_1",
        "type": "Microsoft.ContainerService/ManagedClusters",
        "location": "northeurope",
        "properties": {**basics, "agentPoolProfiles": [pool], **properties},
    }


def part(name, state, **more):
    return {"name": name, "status": {"state": state, **more.pop("status", {})}, **more}


def run(state, *members, stage=None, group=None):
    members = [{"clusterResourceId": CLUSTER, **member} for member in members]
    groups = [part("default", state, **({"members": members} if members else {})) | (group or {})]
    stages = [part("default", state, groups=groups) | (stage or {})]
    properties = {
        "provisioningState": "Succeeded",
        "managedClusterUpdate": {"upgrade": {"type": "Full", "kubernetesVersion": "1.36.1"}},
        "status": {"status": {"state": state}, "stages": stages},
    }
    return {"id": RUN, "name": "one", "eTag": '"0a-1"', "properties": properties}


@pytest.fixture
def see(world, shelf, api, pages):
    """Sync these documents, in a fleet that has nothing but an ID."""

    def see(*documents):
        shelf.put({"id": FLEET}, *documents)
        world.sync()
        runs = [api.get(f"runs/{each['id']}/") for each in api.all("runs")]
        clusters = [api.get(f"clusters/{each['id']}/") for each in api.all("clusters")]
        return SimpleNamespace(
            run=runs[0] if runs else None,
            board=pages.text(f"/runs/{runs[0]['id']}/") if runs else "",
            clusters=clusters,
            errors=[each["error"] for each in api.all("sync") if each["error"]],
        )

    return see


def test_ids_match_in_any_letter_case(see, api):
    properties = {"clusterResourceId": CLUSTER.upper()}
    seen = see(cluster(), {"id": f"{FLEET}/members/web", "properties": properties})

    assert [each["id"] for each in seen.clusters] == [api.one("members")["cluster"]]
    assert seen.clusters[0]["kind"] == "aks"


def test_a_window_is_found_whatever_its_name_is_spelt_like_and_however_far_off(see, pages):
    schedule = {"daily": {"intervalDays": 1}}
    window = {
        "schedule": schedule,
        "startTime": "03:00",
        "durationHours": 4,
        "startDate": "2099-05-01",
    }
    name = "aksmanagedautoupgradeschedule"
    seen = see(
        cluster(),
        {"id": f"{CLUSTER}/maintenanceConfigurations/{name}", "name": name}
        | {"properties": {"maintenanceWindow": window}},
        run("Pending", part("web", "Pending", message="Outside the maintenance window")),
    )

    assert seen.run["headline"] == "1 waiting for a window, next Fri 1 May 2099 03:00 UTC."


def test_azures_own_labels_are_kept_but_not_shown_as_the_users(see, api, pages):
    labels = {"fleet.azure.com/location": "northeurope", "team": "web"}
    see(
        {
            "id": f"{FLEET}/members/web",
            "properties": {"clusterResourceId": CLUSTER, "labels": labels},
        }
    )

    member = api.one("members")
    page = pages.text(f"/fleets/{member['fleet']}/")
    assert (member["labels"], member["group"]) == (labels, "")
    assert "team=web" in page
    assert "fleet.azure.com/location=" not in page


def test_an_empty_group_has_no_members_key_and_a_run_may_have_no_strategy(see):
    seen = see(run("Running", group={"status": {"state": "Skipped"}}))

    [group] = seen.run["stages"][0]["groups"]
    assert (group["name"], group["state"], group["members"]) == ("default", "Skipped", [])
    assert "No member" in seen.board


def test_times_have_nine_digits_or_are_missing(see):
    ended = {"completedTime": "2027-01-04T08:00:01.123456789Z"}
    seen = see(run("Stopping", part("web", "Skipped", status=ended, message="skipped by request.")))

    member = members_of(seen.run)["web"]
    assert (member["started_at"], member["completed_at"]) == (None, "2027-01-04T08:00:01.123456Z")
    assert (seen.run["started_at"], member["reason"]) == (None, "skipped_by_request")


def test_progress_is_not_the_provisioning_state(see):
    assert see(run("Failed", part("web", "Failed"))).run["state"] == "Failed"


def test_a_pending_member_with_an_error_is_waiting_not_failed(see):
    error = {"error": {"code": "NodeImageVersionNotAvailable", "message": "Not in this region"}}
    seen = see(run("Pending", part("web", "Pending", status=error)))

    assert members_of(seen.run)["web"]["reason"] == "not_in_region"
    assert "failed" not in seen.run["headline"]


def test_a_drain_refused_with_too_many_requests_is_a_budget_not_throttling(see):
    error = {"error": {"code": "UpgradeFailed", "message": "Drain of node 3: Too Many Requests"}}
    seen = see(run("Failed", part("web", "Failed", status=error)))

    assert members_of(seen.run)["web"]["reason"] == "disruption_budget"


def test_a_member_already_at_the_target_is_skipped_by_azure(see):
    seen = see(run("Completed", part("web", "Skipped", message="It is already at or ahead of it.")))

    assert members_of(seen.run)["web"]["reason"] == "already_current"


def test_a_stage_runs_on_through_its_wait(see):
    wait = {"status": {"state": "Running", "startTime": "2027-01-04T08:30:00Z"}}
    stage = {"afterStageWaitStatus": wait | {"waitDurationInSeconds": 3600}}
    seen = see(run("Running", part("web", "Completed"), stage=stage))

    assert seen.run["headline"] == "Wait after default ends Mon 09:30 UTC."


def test_a_gate_has_no_id_until_it_is_reached_and_a_stage_gate_no_group(see, api):
    gate_id = f"{FLEET}/gates/5d0c1f0e-0000-4000-8000-000000000001"
    target = {"id": RUN.upper(), "updateRunProperties": {"stage": "default", "timing": "Before"}}
    gates = {
        "beforeGates": [{"gateId": gate_id, "status": {"state": "Pending"}}],
        "afterGates": [{"status": {"state": "NotStarted"}}],
    }
    seen = see(
        run("Pending", part("web", "NotStarted"), stage=gates),
        {"id": gate_id, "properties": {"state": "Pending", "target": target}},
    )

    gate, [stage] = api.one("gates"), seen.run["stages"]
    assert (stage["before_gates"][0]["id"], stage["after_gates"][0]["id"]) == (gate["id"], None)
    assert (gate["group"], gate["releases"]) == ("", ["web"])


def test_states_and_fields_that_we_do_not_know_are_kept_and_look_uncertain(see):
    seen = see(run("Hibernating", part("web", "Dreaming", depth=3)))

    assert (seen.run["state"], seen.errors) == ("Hibernating", [])
    assert 'class="tile attention"' in seen.board


def test_the_running_version_counts_not_the_alias(see):
    [seen] = see(cluster({"orchestratorVersion": "1.35"}, kubernetesVersion="1.35")).clusters

    assert (seen["kubernetes_version"], seen["requested_version"]) == ("1.35.4", "1.35")
    assert seen["pools"][0]["kubernetes_version"] == "1.35.4"


def test_power_and_provisioning_states_are_separate(see):
    pool = {"provisioningState": "Succeeded", "powerState": {"code": "Stopped"}}
    document = cluster(pool, provisioningState="Canceled", powerState={"code": "Running"})
    [seen] = see(document).clusters

    assert (seen["state"], seen["pools"][0]["stopped"]) == ("Canceled", True)


def test_secrets_are_not_stored(see):
    see(
        cluster(
            httpProxyConfig={"httpsProxy": "https://me:hunter2@proxy", "noProxy": ["internal"]},
            linuxProfile={"ssh": {"publicKeys": [{"keyData": "hunter2"}]}},
            servicePrincipalProfile={"secret": "hunter2"},
            windowsProfile={"adminPassword": "hunter2"},
        )
    )

    stored = str(Cluster.objects.get().document)
    assert "hunter2" not in stored
    assert "internal" in stored


def test_versions_come_unsorted_under_values_and_some_need_lts(see, shelf, api, pages):
    def line(*patches, plans=("KubernetesOfficial",)):
        versions = {each: {} for each in patches}
        return {"capabilities": {"supportPlan": plans}, "patchVersions": versions}

    lts = line("1.35.4", plans=["AKSLongTermSupport"])
    shelf.versions = {"values": [lts, line("1.36.10", "1.36.2", "1.36.9")]}
    see(cluster(), {"id": f"{FLEET}/members/web", "properties": {"clusterResourceId": CLUSTER}})

    form = pages.get(f"/runs/new/{api.one('fleets')['id']}/").context["form"]
    labels = [label for _, label in form.fields["kubernetes_version"].choices]
    assert labels == ["1.36.10", "1.36.9", "1.36.2", "1.35.4 (LTS only)"]


def test_a_next_link_may_lead_to_an_empty_page(see, shelf, settings):
    link = f"{settings.AZURE_ENDPOINT}{SUBSCRIPTION}/more?api-version=2016-03-30"
    shelf.answers = {
        "/managedClusters": (200, {"value": [cluster()], "nextLink": link}),
        "/more": (200, {"value": []}),
    }
    seen = see()

    assert (len(seen.clusters), seen.errors) == (1, [])


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": "EtagMismatch", "message": "Another operation is running."}},
        {"code": "EtagMismatch", "message": "Another operation is running.", "details": None},
    ],
)
def test_errors_come_wrapped_or_bare(see, shelf, body):
    shelf.answers = {"/managedClusters": (409, body)}

    assert see().errors == ["Another operation is running. (EtagMismatch)"]


@pytest.mark.parametrize("code", ["ParentResourceNotFound", "ResourceGroupNotFound", "NotFound"])
def test_any_kind_of_404_means_gone(shelf, code):
    shelf.answers = {"/one": (404, {"error": {"code": code, "message": "No."}})}

    with pytest.raises(errors.NotFound):
        gateway.get(ResourceId(RUN))


@pytest.mark.parametrize(
    ("status", "body", "running"),
    [
        (200, {"status": "CreatingAgentPools: 1/3 nodes completed"}, True),
        (202, {"status": "Accepted"}, True),
        (200, {"status": "Succeeded", "error": {"code": "Leftover"}}, False),
        (204, {}, False),
    ],
)
def test_an_operations_status_is_free_text(shelf, settings, status, body, running):
    shelf.answers = {"/operations/7": (status, body)}
    url = f"{settings.AZURE_ENDPOINT}{SUBSCRIPTION}/operations/7?api-version=2016-03-30"

    assert bool(gateway.poll(url).poll_url) == running


def test_a_fleet_etag_keeps_its_quotes(see):
    see(run("NotStarted"))

    assert gateway.get(ResourceId(RUN))["eTag"] == '"0a-1"'
