"""Actions on update runs. Choices read the database, to aim at what exists; the oracle does not."""

from apps.fleets.models import Fleet, Member
from apps.runs.models import Run
from tests.authorization.actions.registry import OPERATORS, action
from tests.authorization.estate import MEMBERS, STAGES

WAIVER = "Blockers are not under test."
UNDER_WAY = {"Running", "Pending"}
STARTABLE = {"NotStarted", "Stopped", "Failed"}


def get_fleets():
    fleets = Fleet.objects.present().filter(changed_at__isnull=False).order_by("pk")
    return {fleet.name: fleet for fleet in fleets}


def choose_fleet(choose):
    """Prefer `shop`, which has the gates, until a cluster joins another fleet."""
    fleets = get_fleets()
    initial_count = sum(map(len, MEMBERS.values()))
    joined = list(Member.objects.order_by("pk").values_list("fleet__name", flat=True))[
        initial_count:
    ]
    preferred = [name for name in ["shop", *joined] if name in fleets][-1:]
    return fleets[choose("fleet", preferred * 3 + list(fleets))]


def choose_strategy(choose, fleet):
    strategies = {row.name: row.pk for row in fleet.strategies.present().order_by("pk")}
    return strategies.get(choose("strategy", [*strategies] * 3 + ["none"]))


def get_runs(states=None):
    """Label runs by creation order, because campaigns and profiles name theirs by row ID."""
    runs = Run.objects.order_by("pk").only("key", "state", "gone_at")
    return {
        f"run-{number}": run
        for number, run in enumerate(runs, start=1)
        if not run.gone_at and (states is None or run.state in states)
    }


def create_run(session, user, fleet, strategy, *, start, exclude=()):
    number = Run.objects.count() + 1
    response = session.send(
        user,
        "post",
        "runs/",
        name=f"run-{number}",
        fleet=fleet.pk,
        strategy=strategy,
        upgrade_type="Full",
        kubernetes_version=f"1.36.{min(number - 1, 3)}",
        exclude=exclude,
        start=start,
        waiver=WAIVER,
    )
    if response:
        session.record_request(
            user, "run.launch" if start else "run.create", response["resource_id"]
        )
    return response


@action(
    "runs", "roles", "freezes", "membership", "policies", weight=4, boost_when="cluster has joined"
)
def launch_run(session, choose):
    fleet = choose_fleet(choose)
    strategy = choose_strategy(choose, fleet)
    create_run(session, choose("user", OPERATORS), fleet, strategy, start=True)


@action("runs", weight=2)
def save_run(session, choose):
    fleet = choose_fleet(choose)
    strategy = choose_strategy(choose, fleet)
    members = list(fleet.members.present().order_by("name").values_list("name", flat=True))
    excluded = choose("exclude", ["none"] * 3 + members)
    exclude = [excluded] if excluded in members else []
    start = choose("start", [False, False, True])
    create_run(session, choose("user", OPERATORS), fleet, strategy, start=start, exclude=exclude)


@action("runs", weight=2)
def edit_run(session, choose):
    run, user = choose("run", get_runs({"NotStarted"})), choose("user", OPERATORS)
    if session.send(user, "patch", f"runs/{run.pk}/", stages=choose("stages", STAGES)):
        session.record_request(user, "run.edit", run.key)


@action("runs", "gates", "roles", "freezes", "profiles", "campaigns", weight=6)
def start_run(session, choose):
    run, user = choose("run", get_runs(STARTABLE)), choose("user", OPERATORS)
    if session.send(user, "post", f"runs/{run.pk}/start/", waiver=WAIVER):
        session.record_request(user, "run.start", run.key)


@action("runs", "gates", weight=2)
def stop_run(session, choose):
    run, user = choose("run", get_runs({*UNDER_WAY, "Creating"})), choose("user", OPERATORS)
    if session.send(user, "post", f"runs/{run.pk}/stop/"):
        session.record_request(user, "run.stop", run.key)


@action("runs", "gates", "checks", "restarts", weight=6)
def skip_target(session, choose):
    run = choose("run", get_runs(UNDER_WAY | STARTABLE))
    labels = []
    for stage in Run.objects.get(pk=run.pk).progress.stages:
        parts = [("Stage", stage.name, stage.status)] * (10 if stage.after else 1)
        parts += [("AfterStageWait", stage.name, stage.wait_status)] * 2
        parts += [("Group", group.name, group.status) for group in stage.groups]
        parts += [("Member", member.name, member.status) for member in stage.members]
        labels += [
            f"{target_type} {name}"
            for target_type, name, status in parts
            if status and status.state not in {"Completed", "Skipped"}
        ]
    target_type, name = choose("target", labels).split()
    user, targets = choose("user", OPERATORS), [{"type": target_type, "name": name}]
    if session.send(user, "post", f"runs/{run.pk}/skip/", targets=targets):
        session.record_request(user, "run.skip", run.key, targets=targets)


@action("runs")
def delete_run(session, choose):
    run = choose("run", get_runs({*STARTABLE, "Completed"}))
    session.send(choose("user", OPERATORS), "delete", f"runs/{run.pk}/")


@action("runs", "campaigns", weight=2)
def catch_up_run(session, choose):
    run = choose("run", get_runs({"Stopped", "Failed", "Completed"}))
    user, installation = choose("user", OPERATORS), session.installation
    installation.runs_reviews = True
    for _ in range(2):  # The review asks for a read of the clusters, and then uses it.
        installation.clock.shift(16)
        installation.run_tick()
    if response := session.send(
        user, "post", f"runs/{run.pk}/catch-up/", start=True, waiver=WAIVER
    ):
        session.record_request(user, "run.launch", response["resource_id"])


@action("estate")
def evaluate_insights(session, choose):
    body = {"upgrade_type": "Full", "kubernetes_version": "1.36.3"}
    fleet = choose_fleet(choose)
    session.send(choose("user", OPERATORS), "post", "previews/evaluate/", fleet=fleet.pk, **body)
