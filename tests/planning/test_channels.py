from datetime import date

import pytest

from apps.planning.catalogue import Catalogue, Release
from apps.planning.channels import Policy, flags, serves
from apps.planning.estate import Cluster, Pool
from apps.planning.progress import Upgrade
from apps.planning.versions import NodeImage, Version

v = Version.parse
RELEASES = [
    Release(v("1.33.9"), lts_only=True),
    *(Release(v(each)) for each in ("1.35.6", "1.36.9", "1.36.10", "1.37.1")),
    Release(v("1.38.0"), preview=True),
]
REGIONS = [Catalogue({each.version: each for each in RELEASES})]


def cluster(version="1.36.10", pool="", image="202612.28.0", **traits):
    pools = (Pool("main", v(pool or version), NodeImage.parse(f"AKSUbuntu-2404gen2-{image}")),)
    return Cluster("key", "name", version=v(version), pools=pools, **traits)


def flagged(policy, planned=(), regions=REGIONS, **clusters):
    found = flags(policy, policy.target(regions), clusters, planned, date(2027, 1, 4))
    return {flag.code: list(flag.members) for flag in found}


@pytest.mark.parametrize(
    ("policy", "version"),
    [
        (Policy("Rapid"), "1.37.1"),
        (Policy("Stable"), "1.36.10"),
        (Policy("TargetKubernetesVersion", "1.33", long_term_support=True), "1.33.9"),
        (Policy("TargetKubernetesVersion", "1.33"), None),
        (Policy("TargetKubernetesVersion", "1.38"), None),
        (Policy("Future"), None),
    ],
)
def test_what_a_channel_targets(policy, version):
    assert policy.target(REGIONS) == (version and Upgrade("Full", v(version)))


def test_who_is_behind():
    assert flagged(
        Policy("Stable"),
        current=cluster(),
        ahead=cluster("1.37.1"),
        minor=cluster("1.35.6"),
        pool=cluster(pool="1.36.9"),
        far=cluster("1.34.1"),
        unread=None,
    ) == {"behind": ["minor", "pool"], "out_of_reach": ["far"], "unknown": ["unread"]}
    assert flagged(Policy("Stable"), planned={"old"}, old=cluster("1.35.6")) == {}


def test_images_are_behind_by_age():
    found = flagged(Policy("NodeImage"), new=cluster(), old=cluster(image="202611.02.0"))
    assert found == {"behind": ["old"]}


def test_what_cannot_be_judged_is_flagged():
    assert flagged(Policy("Stable"), regions=[], one=cluster()) == {"unknown": []}
    assert flagged(Policy("SecurityPatch"), one=cluster()) == {"unknown": []}


def test_only_a_channel_that_does_the_same_upgrade_races():
    both = {"a": cluster(upgrade_channel="patch"), "b": cluster(node_os_channel="NodeImage")}

    assert flagged(Policy("Stable"), **both) == {"racing": ["a"]}
    assert flagged(Policy("NodeImage"), **both) == {"racing": ["b"]}
    assert flagged(Policy("Stable", disabled=True), **both) == {}


def test_which_runs_reach_a_target():
    target = Upgrade("Full", v("1.36.10"))

    assert all(serves(Upgrade("Full", v(each)), target) for each in ("1.36", "1.36.10", "1.37.1"))
    assert not serves(Upgrade("Full", v("1.36.9")), target)
    assert not serves(Upgrade("ControlPlaneOnly", v("1.36.10")), target)
