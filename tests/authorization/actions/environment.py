"""Time, the health endpoint and Azure itself, and compound actions that reach deep states."""

from apps.operations.models import Operation
from apps.runs.models import Gate
from tests.authorization.actions.approvals import get_approvals, send_quorum
from tests.authorization.actions.registry import OPERATORS, action, require_condition
from tests.authorization.actions.runs import UNDER_WAY, WAIVER, create_run, get_fleets, get_runs
from tests.authorization.estate import UPGRADE_SECONDS

STARTS = {"run.launch", "run.start", "nexus.upgrade"}


def get_conditions(session):
    """Return the conditions that make some actions likelier."""
    operations = set(Operation.objects.values_list("kind", "state"))
    conditions = {
        "start is pending": any(
            kind in STARTS and state == "pending" for kind, state in operations
        ),
        "skip is pending": ("run.skip", "pending") in operations,
        "cluster has joined": ("member.join", "done") in operations,
        "freeze exists": any(
            request.kind == "freeze.create" for request in session.history.requests
        ),
    }
    return {name for name, is_true in conditions.items() if is_true}


@action("*", weight=2)
def advance_clock(session, choose):
    """Azure goes on while the workers are idle. 31 s is the interval of a health check."""
    is_waiting = Operation.objects.filter(state="pending").exists()
    durations = [UPGRADE_SECONDS, 31, *([301, 301, 301, 3601] if is_waiting else [31])]
    session.installation.clock.shift(choose("seconds", durations))


@action("checks", weight=4)
def toggle_health(session, choose):
    """The endpoint stays in its new state until earlier results have expired, or only briefly."""
    session.installation.is_healthy = not session.installation.is_healthy
    session.installation.clock.shift(choose("seconds", [0, 31, 181, 181]))


@action("profiles", weight=5)
def release_version(session, choose):
    """Enabled profiles start their runs."""
    with session.estate.simulator.present() as azure:
        require_condition(any(fleet.profiles for fleet in azure.fleets.values()))
        newest = max(version.patch for version in azure.catalogue.versions if version.minor == 36)
    session.estate.simulator.release(f"1.36.{newest + 1}")


@action("runs", "campaigns")
def toggle_drain_failure(session, choose):
    simulator = session.estate.simulator
    cluster_id = session.estate.cluster_ids[choose("cluster", ["canary-1", "prod-1"])]
    is_failing = simulator.cluster(cluster_id).drain_failure
    simulator.change_cluster(cluster_id, drain_failure=not is_failing)


@action("roles", "freezes", "campaigns")
def throttle_next_write(session, choose):
    """The operation is authorized, is not applied, and is sent again later."""
    require_condition(Operation.objects.filter(state="pending").exists())
    session.estate.simulator.fail(choose("method", ["POST", "PATCH"]), status=429)


@action("gates", "checks", "restarts", weight=20)
def launch_run_to_gate(session, choose):
    """Launch a run on `shop`, approve its start if needed, and wait until it reaches a gate."""
    fleet = get_fleets().get("shop")
    require_condition(
        fleet and not get_runs({*UNDER_WAY, "Creating", "NotStarted", "Stopped", "Stopping"})
    )
    strategies = dict(fleet.strategies.present().order_by("pk").values_list("name", "pk"))
    name = choose(
        "strategy", [*strategies, *(["gate-after"] if "gate-after" in strategies else [])]
    )
    installation = session.installation
    if not create_run(session, "olga", fleet, strategies[name], start=True):
        return
    installation.run_until_idle()
    for label, approval in get_approvals(gates=False).items():
        if label.startswith("run.launch"):
            send_quorum(session, approval)
            installation.run_until_idle()
    for _ in range(2):
        if not Gate.objects.filter(state="Pending").exists():
            installation.clock.shift(UPGRADE_SECONDS + 15)
            installation.run_tick()


@action("gates", "restarts", weight=3, boost_when="skip is pending")
def interrupt_and_restart_run(session, choose):
    """Stop a run, or reject and reopen its gate. Then ask for a restart."""
    runs = get_runs(UNDER_WAY)
    label, user = choose("run", list(runs)), choose("user", OPERATORS)
    run, gate = runs[label], get_approvals(others=False).get(f"gate of {label}")
    is_rejection = choose("by", ["stop", "reject"] if gate else ["stop"]) == "reject"
    path = f"{gate.path}/reject/" if is_rejection else f"runs/{run.pk}/stop/"
    if not session.send(user, "post", path, comment="Not now."):
        return
    session.record_request(user, "run.stop", run.key)
    session.installation.run_until_idle()
    if is_rejection:
        session.send(user, "post", f"{gate.path}/reopen/", comment="Fixed.")
    if session.send(user, "post", f"runs/{run.pk}/start/", waiver=WAIVER):
        session.record_request(user, "run.start", run.key)
