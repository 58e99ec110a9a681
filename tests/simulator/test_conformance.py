"""Requests recorded against real Azure get the same statuses, shapes and states here."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from werkzeug.test import Client

from tests.recordings import load

SUBSCRIPTION = "00000000-0000-0000-0000-000000000000"
# Not simulated, or dependent on how long Azure happened to take.
UNREPLAYED = re.compile(r"/operation|/listCredentials|/managedNamespaces", re.IGNORECASE)
CLUSTER = re.compile(r".*/resourceGroups/([^/]+)/.*/managedClusters/([^/]+)", re.IGNORECASE)
ECHOED = (
    "state",
    "provisioningState",
    "code",
    "name",
    "type",
    "gateType",
    "timing",
    "group",
    "maxConcurrency",
    "maxAllowedFailures",
    "failureCount",
    "byLabel",
    "waitDurationInSeconds",
    "startDay",
    "utcOffset",
    "channel",
    "disabled",
    "longTermSupport",
    "displayName",
)


def leaves(value, path=""):
    if isinstance(value, dict):
        items = value.items()
    elif isinstance(value, list):
        items = enumerate(value)
    else:
        return {path: value}
    return {k: v for key, item in items for k, v in leaves(item, f"{path}/{key}").items()}


def differences(recorded, simulated):
    """What Azure said that the simulator lacks or contradicts."""
    ours = leaves(simulated)
    return {
        path: (value, ours.get(path))
        for path, value in leaves(recorded).items()
        if value is not None
        and (
            type(ours.get(path)) is not type(value)
            or (path.rpartition("/")[2] in ECHOED and ours[path] != value)
        )
    }


class Replay:
    def __init__(self, simulator, clock):
        self.simulator, self.clock, self.client = simulator, clock, Client(simulator)
        self.etags, self.gates = {}, {}
        simulator.add_subscription(SUBSCRIPTION)
        simulator.options.operation_duration = timedelta(seconds=1)

    def send(self, exchange):
        self.clock.advance(seconds=2)
        url = exchange["url"]
        for recorded, ours in self.gates.items():
            url = url.replace(recorded, ours)
        headers = {name: self.etags[etag] for name, etag in exchange["request_headers"].items()}
        response = self.client.open(
            url, method=exchange["method"], json=exchange["request_body"], headers=headers
        )
        theirs, ours = exchange["response_body"], response.get_json(silent=True)
        if theirs and "eTag" in theirs:
            self.etags[theirs["eTag"]] = ours.get("eTag")
        if "/gates?" in url:
            self.gates[theirs["value"][0]["name"]] = ours["value"][0]["name"]
        found = differences(theirs, ours)
        return response, {path: it for path, it in found.items() if it[0] not in self.gates}


# The exchanges, by index, of which only the status is compared, and why.
RECORDINGS = {
    "fleet-current-preview": {9: "the subscription held other fleets"},
    "fleet-gates-and-runs": {},
    "fleet-run-running": {
        9: "the subscription held another fleet",
        38: "Azure took a moment to skip a member that was already current",
    },
    "fleet-run-stop": {
        1: "still creating",
        3: "a PATCH was long-running in 2023",
        6: "the subscription held another fleet",
        14: "still joining",
        16: "a PATCH was long-running in 2023",
    },
    "fleet-with-hub": {},
    "fleet-aso-crud": {},
    "fleet-aso-empty-fleet-409": {},
    "aks-maintenance-window": {},
    "aks-maintenance-time-in-week": {},
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_replays(simulator, clock, name):
    replay, compared = Replay(simulator, clock), 0
    for target in ("1.25.0", "1.29.2"):
        simulator.release(target)
    for index, exchange in enumerate(load(name)):
        path = exchange["url"].partition("?")[0]
        if cluster := CLUSTER.fullmatch(path):
            if exchange["method"] == "PUT":
                simulator.add_cluster(
                    cluster[2],
                    "1.24.9" if name == "fleet-run-stop" else "1.29.0",
                    lts=True,
                    subscription=SUBSCRIPTION,
                    resource_group=cluster[1],
                )
            continue
        group_is_gone = "ResourceGroupNotFound" in str(exchange["response_body"])
        if UNREPLAYED.search(path) or group_is_gone:
            continue

        response, found = replay.send(exchange)

        assert response.status_code == exchange["status"], index
        if index in RECORDINGS[name]:
            continue
        assert found == {}, index
        for header in {"azure-asyncoperation", "location"} & exchange["response_headers"].keys():
            assert header in response.headers, index
        compared += 1
    assert compared >= 5


def test_a_nexus_patch_replays(simulator, clock):
    patch, read = (load("nexus-clusters")[index] for index in (4, 7))
    replay = Replay(simulator, clock)
    parts = read["response_body"]["id"].split("/")
    simulator.add_nexus_cluster(
        parts[-1],
        "v1.29.4-1",
        offered=["v1.29.6-1"],
        subscription=SUBSCRIPTION,
        resource_group=parts[4],
    )

    for exchange in (patch, read):
        response, _ = replay.send(exchange)
        assert response.status_code == exchange["status"]
        assert all(it in response.headers for it in exchange["response_headers"])

    ours, theirs = response.json["properties"], read["response_body"]["properties"]
    assert ours.keys() <= theirs.keys()
    for key in ("controlPlaneKubernetesVersion", "availableUpgrades", "detailedStatus"):
        assert ours[key] == theirs[key]


def test_current_api_version_replays_with_same_fields_and_values(simulator, clock):
    """At the API version that fleetweb calls, the simulator neither adds nor changes a property."""
    exchanges, replay = load("fleet-current-preview"), Replay(simulator, clock)
    clock.now = datetime(2027, 7, 12, 8, 38, tzinfo=UTC)  # A Monday morning, as in the recording.
    simulator.add_cluster(
        "flmc-000003",
        region="westcentralus",
        subscription=SUBSCRIPTION,
        resource_group="cli-000001",
    )
    # The sanitized subscription ID, and values that Azure generates.
    generated = re.compile(r"subscription-id|lastOperationId|gateId|status/\w+Time|absoluteStart")
    scheduled_starts, compared_count = set(), 0
    for index, exchange in enumerate(exchanges):
        if UNREPLAYED.search(exchange["url"]) or "/managedClusters/" in exchange["url"]:
            continue
        response, _ = replay.send(exchange)
        if "properties" not in (exchange["response_body"] or {}):
            continue
        recorded = leaves(exchange["response_body"]["properties"])
        simulated = leaves(response.json["properties"])

        assert simulated.keys() == recorded.keys(), index
        different_paths = {path for path in recorded if recorded[path] != simulated[path]}
        assert [path for path in different_paths if not generated.search(path)] == [], index
        scheduled_starts.add(simulated.get("/scheduledStartProperties/absoluteStartTime"))
        compared_count += 1

    assert compared_count == 27
    assert scheduled_starts == {None, "2027-07-19T03:00:00Z"}
