"""Strategies, runs, gates and auto-upgrade profiles, whose writes finish at once."""

import re
from collections.abc import Mapping
from functools import partial

from apps.simulator import profiles, runs, strategies
from apps.simulator.engine import Engine
from apps.simulator.resources import Resource
from apps.simulator.routes.calls import RESOURCE_DEPTH, Call, Routes
from apps.simulator.routes.fleets import FLEET
from apps.simulator.state import Fleet
from apps.simulator.steps import Run
from apps.simulator.wire import Document, Reply, as_seen_by, conflict, invalid

FILTER = re.compile(r"(?:properties/)?(\w+) eq '?(\w+)'?")


def list_children(call: Call) -> Reply:
    table = _table(call)
    if text := call.query.get("$filter"):
        if not (match := FILTER.fullmatch(text)):
            raise invalid(f"The filter '{text}' is not supported.")
        table = {key: it for key, it in table.items() if it.properties.get(match[1]) == match[2]}
    return call.page(table, partial(_show, call))


def get_child(call: Call) -> Reply:
    return Reply(_show(call, call.child(_table(call))))


def put_strategy(call: Call) -> Reply:
    fleet = _fleet(call)
    strategy = _writable(call) or Resource(_new_id(call, "updateStrategies"), call.azure.guid())
    stages = strategies.checked(_properties(call)["strategy"], call.azure.now)
    strategy.properties = {"strategy": stages}
    fleet.strategies[call.name] = strategy
    return _saved(call, strategy)


def delete_strategy(call: Call) -> Reply:
    fleet = _fleet(call)
    if not (strategy := _writable(call)):
        return Reply(status=204)
    for profile in fleet.profiles.values():
        if profile.properties.get("updateStrategyId", "").lower() == strategy.id.lower():
            raise conflict(f"Auto-upgrade profile '{profile.name}' uses this strategy.")
    del fleet.strategies[strategy.name]
    return Reply()


def put_run(call: Call) -> Reply:
    fleet = _fleet(call)
    _writable(call)
    run = fleet.runs.get(call.child_name) or Run(_new_id(call, "updateRuns"), call.azure.guid())
    runs.define(call.azure, fleet, run, _properties(call))
    fleet.runs[run.name] = run
    return _saved(call, run)


def delete_run(call: Call) -> Reply:
    if not _writable(call):
        return Reply(status=204)
    runs.discard(_fleet(call), _run(call))
    return Reply()


def start_run(call: Call) -> Reply:
    run = _run(call)
    runs.start(call.azure, run, call.delay(call.azure.options.start_delay))
    return Reply(_show(call, run))


def stop_run(call: Call) -> Reply:
    run = _run(call)
    runs.stop(call.azure, run)
    return Reply(_show(call, run))


def skip_in_run(call: Call) -> Reply:
    run = _run(call)
    runs.skip(call.azure, run, call.body["targets"])
    return Reply(_show(call, run))


def patch_gate(call: Call) -> Reply:
    fleet = _fleet(call)
    resource = call.child(fleet.gates)
    call.check_etag(resource.etag)
    if call.body["properties"]["state"] != "Completed":
        raise invalid("A gate's state can only be set to Completed.")
    run = fleet.runs[resource.properties["target"]["updateRunProperties"]["name"]]
    gate = next(gate for gate in run.gates() if gate.resource is resource)
    if gate.is_over:
        raise conflict(f"The gate is already {gate.state}.")
    Engine(call.azure, run).complete(gate, call.author)
    return Reply(_show(call, resource))


def put_profile(call: Call) -> Reply:
    fleet = _fleet(call)
    profile = _writable(call) or Resource(_new_id(call, "autoUpgradeProfiles"), call.azure.guid())
    profiles.define(fleet, profile, _properties(call))
    fleet.profiles[call.name] = profile
    return _saved(call, profile)


def delete_profile(call: Call) -> Reply:
    if profile := _writable(call):
        del _fleet(call).profiles[profile.name]
    return Reply(status=204)


def generate_run(call: Call) -> Reply:
    fleet = _fleet(call)
    profile = call.child(fleet.profiles)
    call.check_etag(profile.etag)
    return Reply({"id": profiles.generate_run(call.azure, fleet, profile).id})


def _fleet(call: Call) -> Fleet:
    return call.root(call.azure.fleets)


def _table(call: Call) -> Mapping[str, Resource]:
    fleet = _fleet(call)
    tables: dict[str, Mapping[str, Resource]] = {
        "updatestrategies": fleet.strategies,
        "updateruns": fleet.runs,
        "gates": fleet.gates,
        "autoupgradeprofiles": fleet.profiles,
    }
    return tables[call.segment(RESOURCE_DEPTH)]


def _run(call: Call) -> Run:
    run = call.child(_fleet(call).runs)
    call.check_etag(run.etag)
    return run


def _writable(call: Call) -> Resource | None:
    strategies.check_name(call.name)
    existing = _table(call).get(call.name)
    call.check_etag(existing.etag if existing else None)
    return existing


def _new_id(call: Call, collection: str) -> str:
    return f"{_fleet(call).id}/{collection}/{call.name}"


def _properties(call: Call) -> Document:
    properties: Document = as_seen_by(call.api_version, call.body["properties"])
    return properties


def _saved(call: Call, resource: Resource) -> Reply:
    status = 200 if resource.system_data else 201
    resource.sign(call.author, call.azure.now)
    return Reply(_show(call, resource), status)


def _show(call: Call, resource: Resource) -> Document:
    document: Document = as_seen_by(call.api_version, resource.document())
    return document


COLLECTIONS = ("updateStrategies", "updateRuns", "gates", "autoUpgradeProfiles")
ROUTES: Routes = [
    *(("GET", f"{FLEET}/{collection}", list_children) for collection in COLLECTIONS),
    *(("GET", f"{FLEET}/{collection}/<name>", get_child) for collection in COLLECTIONS),
    ("PUT", f"{FLEET}/updateStrategies/<name>", put_strategy),
    ("DELETE", f"{FLEET}/updateStrategies/<name>", delete_strategy),
    ("PUT", f"{FLEET}/updateRuns/<name>", put_run),
    ("DELETE", f"{FLEET}/updateRuns/<name>", delete_run),
    ("POST", f"{FLEET}/updateRuns/<name>/start", start_run),
    ("POST", f"{FLEET}/updateRuns/<name>/stop", stop_run),
    ("POST", f"{FLEET}/updateRuns/<name>/skip", skip_in_run),
    ("PATCH", f"{FLEET}/gates/<name>", patch_gate),
    ("PUT", f"{FLEET}/autoUpgradeProfiles/<name>", put_profile),
    ("DELETE", f"{FLEET}/autoUpgradeProfiles/<name>", delete_profile),
    ("POST", f"{FLEET}/autoUpgradeProfiles/<name>/generateUpdateRun", generate_run),
]
