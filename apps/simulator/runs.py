"""What a caller can do to an update run: define, start, stop, skip and delete it."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from apps.planning.versions import NodeImage
from apps.simulator.catalogue import image_family, image_name, version_of
from apps.simulator.engine import Engine
from apps.simulator.state import Azure, Fleet
from apps.simulator.steps import Group, Member, Run, Stage, Step, Target
from apps.simulator.strategies import checked, lay_out
from apps.simulator.wire import ArmError, Document, compact, conflict, invalid

UPGRADE_TYPES = ("Full", "ControlPlaneOnly", "NodeImageOnly")
IMAGE_SELECTIONS = ("Latest", "Consistent", "Custom")


def define(azure: Azure, fleet: Fleet, run: Run, properties: Document) -> None:
    if run.state != "NotStarted" or run.start_accepted:
        raise conflict(f"Update run '{run.name}' has started and can no longer be changed.")
    if not fleet.members:
        raise ArmError(409, "UpdateRunTargetingEmptyFleet", f"Fleet '{fleet.name}' is empty.")
    update: Document = properties["managedClusterUpdate"]
    strategy = properties.get("strategy")
    before: Document = run.properties.get("managedClusterUpdate", update)
    if before.get("nodeImageSelection") != update.get("nodeImageSelection"):
        raise invalid("nodeImageSelection cannot be changed after the run is created.")
    if strategy_id := properties.get("updateStrategyId"):
        if strategy:
            raise invalid("Give either strategy or updateStrategyId, not both.")
        strategy = find_strategy(fleet, strategy_id)
    strategy = checked(strategy, azure.now) if strategy else None
    run.target, run.stages = _target(azure, update), lay_out(strategy, fleet.members.values())
    run.properties = compact(
        managedClusterUpdate=update,
        strategy=strategy,
        updateStrategyId=strategy_id,
        autoUpgradeProfileId=run.properties.get("autoUpgradeProfileId"),
    )


def find_strategy(fleet: Fleet, strategy_id: str) -> Document:
    found = fleet.strategies.get(strategy_id.rpartition("/")[2].lower())
    if not found or found.id.lower() != strategy_id.lower():
        raise invalid(f"Fleet '{fleet.name}' has no update strategy '{strategy_id}'.")
    strategy: Document = found.properties["strategy"]
    return strategy


def start(azure: Azure, run: Run, delay: timedelta) -> None:
    if run.start_accepted or run.state not in ("NotStarted", "Stopped", "Failed"):
        raise conflict(f"Update run '{run.name}' has already been started.")
    run.start_accepted = True
    azure.timeline.after(delay, partial(_begin, azure, run))


def stop(azure: Azure, run: Run) -> None:
    _begin(azure, run)
    if run.state not in ("Running", "Pending", "Skipped"):
        raise conflict(f"Update run '{run.name}' cannot be stopped while it is {run.state}.")
    run.step.state, run.halt = "Running", "Stopped"
    Engine(azure, run).advance()


def skip(azure: Azure, run: Run, targets: list[Document]) -> None:
    if run.state in ("Stopping", "Completed", "Skipped"):
        raise conflict(f"Nothing can be skipped while update run '{run.name}' is {run.state}.")
    # Every target is checked before any is skipped.
    named = _named_steps(run)
    steps = [_skippable(named, target["type"], target["name"]) for target in targets]
    for step in steps:
        _mark_skipped(step, azure.now)
    for group in run.groups():
        group.queue = [member for member in group.queue if not member.is_over]
    _recount(run)
    run.touch()
    Engine(azure, run).advance()


def discard(fleet: Fleet, run: Run) -> None:
    """Upgrades in flight finish, but nothing new begins."""
    run.start_accepted, run.halt = False, "Stopped"
    del fleet.runs[run.name]
    for gate in run.gates():
        if gate.resource:
            del fleet.gates[gate.resource.name]


def _target(azure: Azure, update: Document) -> Target:
    upgrade, images = update["upgrade"], update.get("nodeImageSelection") or {"type": "Latest"}
    if upgrade["type"] not in UPGRADE_TYPES or images["type"] not in IMAGE_SELECTIONS:
        raise invalid("The upgrade type or the node image selection is not valid.")
    text = upgrade.get("kubernetesVersion")
    if bool(text) == (upgrade["type"] == "NodeImageOnly"):
        raise invalid("Full and ControlPlaneOnly need kubernetesVersion; NodeImageOnly forbids it.")
    version = azure.catalogue.resolve(version_of(text)) if text else None
    custom = _custom_images(images) if images["type"] == "Custom" else None
    return Target(upgrade["type"], version, custom, images["type"])


def _custom_images(selection: Document) -> dict[str, NodeImage]:
    entries = selection.get("customNodeImageVersions") or []
    images = {it.family: it for entry in entries if (it := NodeImage.parse(entry.get("version")))}
    if not images or len(images) < len(entries):
        raise invalid("A Custom selection needs one valid node image version for each family.")
    return images


def _consistent_images(azure: Azure, run: Run) -> dict[str, NodeImage]:
    found = (azure.clusters.get(member.cluster_id.lower()) for member in run.members())
    clusters = [cluster for cluster in found if cluster]
    today = azure.now.date()
    days = (azure.catalogue.newest_image_day(cluster.region, today) for cluster in clusters)
    day = min(days, default=today)
    kinds = {
        (pool.os_sku, run.target.version or version_of(pool.version))
        for cluster in clusters
        for pool in cluster.pools
    }
    return {
        image_family(*kind): image
        for kind in sorted(kinds)
        if (image := NodeImage.parse(image_name(*kind, day)))
    }


def _begin(azure: Azure, run: Run) -> None:
    if not run.start_accepted:
        return
    if run.target.selection == "Consistent" and run.target.images is None:
        run.target = replace(run.target, images=_consistent_images(azure, run))
    run.start_accepted, run.halt, run.step.error = False, "", None
    run.step.enter("Running", azure.now)
    for stage in run.stages:
        for group in stage.groups:
            if stage.has_failed or not group.is_over:
                _retry_unfinished(group)
    _recount(run)
    Engine(azure, run).reconsider()


def _retry_unfinished(group: Group) -> None:
    for member in group.members:
        if member.state == "Failed":
            member.started = member.ended = member.error = member.message = None
            group.state, group.ended = "Running", None
        if member.state in ("Failed", "Stopped"):
            member.state = "NotStarted"
    group.queue = [member for member in group.members if not member.is_over]


def _recount(run: Run) -> None:
    for stage in run.stages:
        for group in stage.groups:
            group.failures = sum(member.state == "Failed" for member in group.members)
        stage.failures = sum(group.failures for group in stage.groups)


def _named_steps(run: Run) -> dict[str, dict[str, Step]]:
    return {
        "Member": {member.name: member for member in run.members()},
        "Group": {group.name: group for group in run.groups()},
        "Stage": {stage.name: stage for stage in run.stages},
        "AfterStageWait": {stage.name: stage.wait for stage in run.stages if stage.wait_seconds},
    }


def _skippable(named: dict[str, dict[str, Step]], kind: str, name: str) -> Step:
    if not (step := named.get(kind, {}).get(name)):
        raise invalid(f"The update run has no {kind} named '{name}'.")
    if step.state == "Completed":
        raise conflict(f"{kind} '{name}' has completed and cannot be skipped.")
    upgrading = isinstance(step, Member) and step.state == "Running"
    if upgrading or (isinstance(step, Stage | Group) and step.running):
        raise conflict(f"{kind} '{name}' is running and cannot be skipped.")
    return step


def _mark_skipped(step: Step, now: datetime) -> None:
    if step.state in ("Completed", "Skipped"):
        return
    step.finish("Skipped", now)
    children: list[Step] = []
    if isinstance(step, Member):
        step.message, step.error = "skipped by request.", None
    elif isinstance(step, Group):
        children = [*step.gates, *step.members]
    elif isinstance(step, Stage):
        children = [*step.gates, *step.groups, step.wait]
    for child in children:
        _mark_skipped(child, now)
