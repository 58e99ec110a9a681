"""Auto-upgrade profiles: what each channel targets, and the runs that it creates."""

from datetime import timedelta
from zlib import crc32

from apps.planning.versions import Version
from apps.simulator import runs
from apps.simulator.catalogue import version_of
from apps.simulator.resources import Resource
from apps.simulator.state import Azure, Fleet
from apps.simulator.steps import Run
from apps.simulator.wire import ArmError, Document, compact, invalid, stamp

IMAGE_CHANNELS = ("NodeImage", "SecurityPatch")
CHANNELS = ("Rapid", "Stable", "TargetKubernetesVersion", *IMAGE_CHANNELS)
FLEET_SERVICE = "fleet-auto-upgrade"


def define(fleet: Fleet, profile: Resource, properties: Document) -> None:
    channel, line = properties["channel"], properties.get("targetKubernetesVersion")
    strategy_id = properties.get("updateStrategyId") or ""
    if channel not in CHANNELS:
        raise invalid(f"'{channel}' is not an upgrade channel.")
    if channel == "TargetKubernetesVersion":
        if not line or not version_of(line).is_alias:
            raise invalid("This channel needs a targetKubernetesVersion such as 1.35.")
    elif line or properties.get("longTermSupport"):
        raise invalid(f"{channel} takes neither targetKubernetesVersion nor longTermSupport.")
    if channel in IMAGE_CHANNELS and properties.get("nodeImageSelection"):
        raise invalid(f"{channel} takes no nodeImageSelection.")
    before = profile.properties.get("updateStrategyId") or ""
    if profile.properties and before.lower() != strategy_id.lower():
        raise invalid("updateStrategyId cannot be changed after the profile is created.")
    if strategy_id:
        runs.find_strategy(fleet, strategy_id)
    status = profile.properties.get("autoUpgradeProfileStatus")
    profile.properties = compact(
        **{"disabled": False, **properties, "autoUpgradeProfileStatus": status}
    )


def generate_run(azure: Azure, fleet: Fleet, profile: Resource) -> Run:
    """The name derives from the upgrade, so asking twice finds the same run."""
    version, label = _version(azure, profile), _label(azure, fleet, profile)
    stem = f"auto-{profile.name[:16]}-{profile.properties['channel'][:9]}-{label}".lower()
    name = f"{stem.replace('.', '-')}-{crc32(f'{profile.id}{label}'.encode()) % 16**6:06x}"
    if name not in fleet.runs:
        run = Run(f"{fleet.id}/updateRuns/{name}", azure.guid())
        run.properties["autoUpgradeProfileId"] = profile.id
        upgrade = {"type": "Full", "kubernetesVersion": str(version)}
        update = compact(
            upgrade=upgrade if version else {"type": "NodeImageOnly"},
            nodeImageSelection=profile.properties.get("nodeImageSelection"),
        )
        strategy_id = profile.properties.get("updateStrategyId")
        runs.define(
            azure, fleet, run, compact(managedClusterUpdate=update, updateStrategyId=strategy_id)
        )
        run.sign(FLEET_SERVICE, azure.now)
        fleet.runs[name] = run
    return fleet.runs[name]


def fire(azure: Azure, released: Version | None) -> None:
    """Trigger the profiles that follow this version, or node images when it is None."""
    for fleet in azure.fleets.values():
        for profile in fleet.profiles.values():
            if not profile.properties["disabled"] and _version(azure, profile) == released:
                _trigger(azure, fleet, profile)


def _trigger(azure: Azure, fleet: Fleet, profile: Resource) -> None:
    error = None
    try:
        run = generate_run(azure, fleet, profile)
        if run.state == "NotStarted" and not run.start_accepted:
            runs.start(azure, run, timedelta())
    except ArmError as refusal:
        error = (refusal.reply.body or {})["error"]
    profile.properties["autoUpgradeProfileStatus"] = compact(
        lastTriggeredAt=stamp(azure.now),
        lastTriggerStatus="Failed" if error else "Succeeded",
        lastTriggerError=error,
        lastTriggerUpgradeVersions=[_label(azure, fleet, profile)],
    )
    profile.touch()


def _version(azure: Azure, profile: Resource) -> Version | None:
    channel, lines = profile.properties["channel"], azure.catalogue.community_lines()
    if channel in IMAGE_CHANNELS:
        return None
    line = {"Rapid": lines[-1], "Stable": lines[-2]}.get(channel)
    return azure.catalogue.resolve(
        line or version_of(profile.properties["targetKubernetesVersion"])
    )


def _label(azure: Azure, fleet: Fleet, profile: Resource) -> str:
    day = azure.catalogue.newest_image_day(fleet.envelope["location"], azure.now.date())
    return str(_version(azure, profile) or f"{day:%Y%m.%d}.0")
