"""Every kind of write: what Azure must hold first, and how a user asks for it."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import weekly_window
from benchmarks.faults.lanes import NEVER, STAGES, TARGET, Action, Lane
from benchmarks.faults.sites import wait_for

Do = Callable[[Lane], object]

FLEET, RUN, PROFILE = "/fleets/shop", "/updateRuns/spring", "/autoUpgradeProfiles/stable"
STRATEGY, MEMBER, SPARE = "/updateStrategies/staged", "/members/prod", "/managedClusters/spare"
WINDOW, NEXUS = f"/maintenanceConfigurations/{AUTO_UPGRADE}", "/kubernetesClusters/edge"
PROFILES = "auto-upgrade-profiles"
UPGRADE = {"upgrade_type": "Full", "kubernetes_version": TARGET, "stages": STAGES}
SUNDAYS = {"frequency": "weekly", "day_of_week": "Sunday", "start_time": "02:00"}
BETWEEN_VOTES = 10


def on(target: str, method: str, url: str, **body: Any) -> Do:
    return lambda lane: lane.ask(method, url.format(lane.id_of(target)), **body)


def add(collection: str, **body: Any) -> Do:
    return lambda lane: lane.ask("POST", f"{collection}/", fleet=lane.id_of(FLEET), **body)


def saved(lane: Lane) -> None:
    lane.azure.add_run(lane.fleet, "spring", stages=STAGES)


def running(lane: Lane, seconds: int = 60) -> None:
    lane.azure.change_cluster(lane.canary, duration=timedelta(seconds=seconds))
    saved(lane)
    lane.remember(lane.run)
    lane.azure.start(lane.run)


def at_gate(lane: Lane) -> None:
    running(lane, seconds=0)


def stopped(lane: Lane) -> None:
    at_gate(lane)
    lane.remember(lane.run)
    lane.azure.stop(lane.run)


def strategy(lane: Lane) -> None:
    lane.azure.add_strategy(lane.fleet, "staged", STAGES)


def profile(lane: Lane) -> None:
    lane.azure.add_profile(lane.fleet, "stable")


def window(lane: Lane) -> None:
    lane.azure.call("PUT", lane.spare + WINDOW, {"properties": weekly_window()})


def nexus(lane: Lane) -> None:
    lane.azure.add_nexus_cluster("edge", node_duration=timedelta(seconds=1), **lane.place)


def create_fleet(lane: Lane) -> None:
    where = {"subscription": lane.subscription, "resource_group": lane.group}
    lane.ask("POST", "fleets/", name="new", location=lane.region, **where)


def join(lane: Lane) -> None:
    add("members", cluster=lane.id_of(SPARE), group="prod")(lane)


def approve(lane: Lane) -> None:
    lane.ask("POST", _approval_url(lane))


def approve_by_policy(lane: Lane) -> None:
    lane.site.call("POST", "policies/", name=lane.scope, scope=lane.fleet)
    _vote_twice(lane, _approval_url(lane))


def start_by_policy(lane: Lane) -> None:
    site, run = lane.site, lane.id_of(RUN)
    site.call("POST", "policies/", name=lane.scope, scope=lane.fleet, approve_start=True)
    site.call("POST", f"runs/{run}/start/")
    [ballot] = wait_for("a ballot", lambda: site.all("approvals", f"topic=run:{run}"), 400, 5)
    _vote_twice(lane, f"approvals/{ballot['id']}/approve/")


def freeze(lane: Lane) -> None:
    now = datetime.now(UTC)
    times = {"starts_at": now.isoformat(), "ends_at": (now + timedelta(hours=1)).isoformat()}
    lane.ask("POST", "freezes/", name=lane.scope, scope=lane.fleet, **times)


def start_against(obstacle: Do, reason: str) -> Do:
    """The obstacle appears while Azure turns the start away, after its first check passed."""

    def ask(lane: Lane) -> None:
        name = f"an outage, then {lane.action.variant.removeprefix('against ')}"
        outage = lane.fail(name, "POST", "/start$", status=401, times=None)
        START.ask(lane)
        wait_for("the first try", lambda: outage.strikes, 400)
        obstacle(lane)
        lane.permitted_at = NEVER
        lane.excuses.append(reason)
        time.sleep(65)  # Readiness may be a minute old.
        outage.times = outage.strikes
        if obstacle is freeze:
            _cancel_frozen_start(lane)

    return ask


def _cancel_frozen_start(lane: Lane) -> None:
    """A start waits for the end of a freeze, which comes after the round."""

    def find_frozen_start() -> dict | None:
        pending = lane.site.all("operations", "state=pending&kind=run.start")
        own = (
            row
            for row in pending
            if row["resource_id"].lower().startswith(f"{lane.fleet.lower()}/")
        )
        return next((row for row in own if row["waiting_for"] == "freeze"), None)

    operation = wait_for("the start to wait for the freeze", find_frozen_start, 400, 5)
    time.sleep(10)  # Azure would accept the start now.
    lane.site.call("POST", f"operations/{operation['id']}/cancel/", comment="Still frozen.")


def _approval_url(lane: Lane) -> str:
    [gate] = (pk for key, pk in lane.ids.items() if "/gates/" in key)
    return f"gates/{gate}/approve/"


def _vote_twice(lane: Lane, url: str) -> None:
    lane.site.call("POST", url, by="bo")
    time.sleep(BETWEEN_VOTES)
    lane.ask("POST", url, by="cy")


def _stop_cluster(lane: Lane) -> None:
    lane.azure.change_cluster(lane.canary, stopped=True)


_start, _stop = (on(RUN, "POST", f"runs/{{}}/{verb}/") for verb in ("start", "stop"))
_skip = on(RUN, "POST", "runs/{}/skip/", targets=[{"type": "Member", "name": "prod"}])
_launch = add("runs", name="spring", start=True, exclude=["prod"], **UPGRADE)
_edit_run = on(RUN, "PATCH", "runs/{}/", stages=STAGES[::-1])
_edit_fleet = on(FLEET, "PATCH", "fleets/{}/", tags={"team": "shop"})
_edit_strategy = on(STRATEGY, "PATCH", "strategies/{}/", stages=STAGES[:1])
_edit_profile = on(PROFILE, "PATCH", PROFILES + "/{}/", channel="Rapid")
_generate = on(PROFILE, "POST", PROFILES + "/{}/generate/")
_window_url = f"clusters/{{}}/windows/{AUTO_UPGRADE}/"
_set_window = on(SPARE, "PUT", _window_url, duration_hours=6, **SUNDAYS)
_upgrade = on(NEXUS, "POST", "clusters/{}/upgrade/", kubernetes_version="v1.34.3-2")
_evaluate = add("previews/evaluate", **UPGRADE | {"stages": STAGES[:1]})

START = Action("run.start", "POST", "/start$", _start, saved)
ON_RUNS = [
    START,
    Action("run.start", "POST", "/start$", _start, stopped, "again"),
    Action("run.launch", "POST", "/start$", _launch, also=f"(PUT .*{RUN}|POST .*/skip)$"),
    Action("run.stop", "POST", "/stop$", _stop, running),
    Action("run.skip", "POST", "/skip$", _skip, saved),
    Action("run.edit", "PUT", f"{RUN}$", _edit_run, saved),
    Action("run.delete", "DELETE", f"{RUN}$", on(RUN, "DELETE", "runs/{}/"), saved),
    Action("gate.approve", "PATCH", "/gates/[^/]+$", approve, at_gate),
]
UNDER_POLICY = [
    Action("gate.approve", "PATCH", "/gates/[^/]+$", approve_by_policy, at_gate, "by policy"),
    Action("run.start", "POST", "/start$", start_by_policy, saved, "by policy"),
]
AFTER_OUTAGE = [
    Action(
        "run.start", "POST", "/start$", start_against(obstacle, reason), saved, f"against {name}"
    )
    for name, obstacle, reason in (
        ("a stop", _stop, "stopped"),
        ("a freeze", freeze, "[Ff]reeze|frozen"),
        ("a blocker", _stop_cluster, "blockers"),
    )
]
WRITES = ON_RUNS + [
    Action(kind, method, f"{path}$", *rest)
    for kind, method, path, *rest in (
        ("run.create", "PUT", RUN, add("runs", name="spring", **UPGRADE)),
        ("run.freeze", "POST", "/stop", freeze, at_gate),
        ("fleet.create", "PUT", "/fleets/new", create_fleet),
        ("fleet.edit", "PATCH", FLEET, _edit_fleet),
        ("fleet.delete", "DELETE", FLEET, on(FLEET, "DELETE", "fleets/{}/?confirm=shop")),
        ("member.join", "PUT", "/members/spare", join),
        ("member.edit", "PATCH", MEMBER, on(MEMBER, "PATCH", "members/{}/", group="late")),
        ("member.leave", "DELETE", MEMBER, on(MEMBER, "DELETE", "members/{}/")),
        ("strategy.create", "PUT", STRATEGY, add("strategies", name="staged", stages=STAGES)),
        ("strategy.edit", "PUT", STRATEGY, _edit_strategy, strategy),
        ("strategy.delete", "DELETE", STRATEGY, on(STRATEGY, "DELETE", "strategies/{}/"), strategy),
        ("profile.create", "PUT", PROFILE, add(PROFILES, name="stable", channel="Stable")),
        ("profile.edit", "PUT", PROFILE, _edit_profile, profile),
        ("profile.delete", "DELETE", PROFILE, on(PROFILE, "DELETE", PROFILES + "/{}/"), profile),
        ("profile.disable", "PUT", PROFILE, add("incidents", reason="Drill"), profile),
        ("profile.generate", "POST", "/generateUpdateRun", _generate, profile),
        ("window.set", "PUT", WINDOW, _set_window),
        ("window.remove", "DELETE", WINDOW, on(SPARE, "DELETE", _window_url), window),
        ("nexus.upgrade", "PATCH", NEXUS, _upgrade, nexus),
        ("cluster.evaluate", "POST", "/generateUpgradeInsights", _evaluate),
    )
]
