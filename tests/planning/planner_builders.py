"""Small estates for the planner's tests."""

from datetime import UTC, datetime

from apps.planning.catalogue import COMMUNITY, Catalogue
from apps.planning.estate import LTS, Cluster, Member, Pool
from apps.planning.placement import place
from apps.planning.progress import FULL, Upgrade
from apps.planning.strategy import parse_stages
from apps.planning.versions import NodeImage, Version
from apps.planning.windows import AUTO_UPGRADE, Window

V = Version.parse
REGION = ("sub", "westeurope")
UPGRADE = Upgrade(FULL, V("1.36.2"))
OLD_IMAGE = NodeImage.parse("AKSUbuntu-2404gen2containerd-202611.02.0")
NEW_IMAGE = NodeImage.parse("AKSUbuntu-2404gen2containerd-202612.20.0")


def at(text):
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=UTC)


MONDAY = at("01-04 09:00")


def key(name):
    group = "/subscriptions/sub/resourcegroups/rg"
    return f"{group}/providers/microsoft.containerservice/managedclusters/{name}"


def pool(name="system", version="1.35.1", **fields):
    defaults = {"nodes": 3, "vm_size": "Standard_D4s_v5", "image": OLD_IMAGE}
    return Pool(name, V(version), **defaults | fields)


def cluster(name="a", version="1.35.1", window=None, **fields):
    defaults = {
        "location": REGION[1],
        "pools": (pool(version=version),),
        "windows": {AUTO_UPGRADE.lower(): window} if window else {},
    }
    return Cluster(key(name), name, version=V(version), **defaults | fields)


def current(name="a", **fields):
    """At the target of UPGRADE, on a recent image."""
    return cluster(name, "1.36.2", pools=(pool(version="1.36.2", image=NEW_IMAGE),), **fields)


def estate(groups, stages=()):
    """The placement and the clusters by key, from each group's clusters."""
    members = [Member(each.name, each.key, group) for group in groups for each in groups[group]]
    clusters = {each.key: each for group in groups.values() for each in group}
    return place(parse_stages(stages), members), clusters


def many(count, prefix="c", **fields):
    return [cluster(f"{prefix}{number:04}", **fields) for number in range(count)]


def stage(name, *groups, **fields):
    """A group is its name, or its name and concurrency."""
    pairs = [(group, 1) if isinstance(group, str) else group for group in groups]
    listed = [{"name": group, "maxConcurrency": str(limit)} for group, limit in pairs]
    return {"name": name, "groups": listed, **fields}


def window(schedule, start="08:00", hours=4, **fields):
    settings = {"schedule": schedule, "startTime": start, "durationHours": hours, **fields}
    return Window.parse({"maintenanceWindow": settings})


def daily(start="08:00", **fields):
    return window({"daily": {"intervalDays": 1}}, start, **fields)


def weekly(day, start, **fields):
    return window({"weekly": {"intervalWeeks": 1, "dayOfWeek": day}}, start, **fields)


def saturday(**fields):
    return weekly("Saturday", "22:00", utcOffset="+09:00", **fields)


def catalogue(minors=range(32, 38), patches=(1, 2), lts_only=(32, 33), preview=()):
    """As Azure lists them: one minor ahead, or three from a minor that is LTS only."""
    every = [(minor, patch) for minor in minors for patch in patches]

    def upgrades(minor, patch):
        reach = minor + (3 if minor in lts_only else 1)
        return [f"1.{m}.{p}" for m, p in every if (m, p) > (minor, patch) and m <= reach]

    lines = [
        {
            "isPreview": minor in preview,
            "capabilities": {"supportPlan": [LTS] if minor in lts_only else [COMMUNITY, LTS]},
            "patchVersions": {f"1.{minor}.{p}": {"upgrades": upgrades(minor, p)} for p in patches},
        }
        for minor in minors
    ]
    return Catalogue.parse({"values": lines})
