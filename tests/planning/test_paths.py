import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.estate import NEXUS
from apps.planning.paths import chain_to, offered, path_to
from apps.planning.progress import FULL
from tests.planning.planner_builders import REGION, V, catalogue, cluster, estate, pool

CATALOGUES = {REGION: catalogue(), ("sub", "slow"): catalogue(patches=(1,))}


def chain(target, *subjects, **options):
    placement, clusters = estate({"": subjects})
    return chain_to(V(target), placement.members, clusters, CATALOGUES, **options)


def steps(result):
    return [(str(step.upgrade), *step.members) for step in result.steps]


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (cluster(version="1.34.1"), ["1.35.2", "1.36.2", "1.37.2"]),
        (cluster(version="1.36.0"), ["1.37.2"]),
        (cluster(version="1.33.1", lts=True), ["1.36.2", "1.37.2"]),
        (cluster(version="1.32.1"), ["1.34.2", "1.35.2", "1.36.2", "1.37.2"]),
        (cluster(version="1.29.9"), ["1.34.2", "1.35.2", "1.36.2", "1.37.2"]),
        (cluster(version="1.37.1"), []),
        (cluster(version="1.37.1", pools=(pool(version="1.36.1"),)), ["1.37.2"]),
    ],
)
def test_the_path(subject, expected):
    path = path_to(V("1.37"), subject, catalogue())
    assert ([str(each.version) for each in path.upgrades], path.obstacle) == (expected, "")


@pytest.mark.parametrize(
    ("target", "subject", "reason", "unknown"),
    [
        ("1.37.2", cluster(location="slow"), "slow does not offer 1.37.2", False),
        ("1.33", cluster(version="1.32.1"), "long-term support", False),
        ("1.37", cluster(kind=NEXUS), "AKS clusters only", False),
        ("1.37", cluster(auto_provisioning=True, upgrade_channel="stable"), "channel", False),
        ("1.37", cluster(location="unread"), "could not be read", True),
        ("1.37", cluster(version=None), "could not be read", True),
    ],
)
def test_no_path_comes_with_a_reason(target, subject, reason, unknown):
    result = chain(target, subject)
    assert result.steps == ()
    assert reason in result.paths["a"].obstacle
    assert result.paths["a"].unknown == unknown


def test_each_step_holds_only_those_due():
    result = chain("1.37", cluster("a", "1.34.1"), cluster("b", "1.35.1"), cluster("c", "1.37.1"))
    assert steps(result) == [
        ("Kubernetes 1.35.2", "a"),
        ("Kubernetes 1.36.2", "a", "b"),
        ("Kubernetes 1.37.2", "a", "b"),
    ]


def test_regions_share_a_step_on_the_patch_that_all_offer():
    result = chain("1.36", cluster("a"), cluster("b", location="slow"))
    assert steps(result) == [("Kubernetes 1.36.1", "a", "b")]


def test_control_planes_can_go_first():
    subjects = cluster("a"), cluster("own", upgrade_channel="patch")
    assert steps(chain("1.37", *subjects, control_planes_first=True)) == [
        ("Control plane 1.36.2", "a"),
        ("Kubernetes 1.36.2", "own"),
        ("Control plane 1.37.2", "a"),
        ("Kubernetes 1.37.2", "a", "own"),
    ]


def test_auto_provisioned_nodes_follow_their_control_plane():
    assert steps(chain("1.36", cluster(auto_provisioning=True))) == [("Control plane 1.36.2", "a")]


def test_pools_far_behind_catch_up_first():
    result = chain("1.36", cluster(pools=(pool(version="1.32.1"),)))
    assert steps(result) == [("Kubernetes 1.35.1", "a"), ("Kubernetes 1.36.2", "a")]


SHAPES = st.tuples(
    st.integers(32, 37), st.integers(0, 3), st.booleans(), st.sampled_from(["westeurope", "slow"])
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(SHAPES, max_size=6), st.booleans())
def test_following_the_chain_is_legal_and_arrives(shapes, planes_first):
    subjects = [
        cluster(f"c{n}", f"1.{minor}.1", lts=lts, location=location, pools=pools)
        for n, (minor, behind, lts, location) in enumerate(shapes)
        for pools in [(pool(version=f"1.{minor - behind}.1"),)]
    ]
    result = chain("1.37", *subjects, control_planes_first=planes_first)
    for subject in subjects:
        plane, nodes = subject.version, subject.pools[0].version
        regional = CATALOGUES["sub", subject.location]
        for upgrade in (step.upgrade for step in result.steps if subject.name in step.members):
            assert upgrade.version in {plane, *offered(plane, regional, lts=subject.lts)}
            plane = upgrade.version
            nodes = plane if upgrade.type == FULL else nodes
            assert plane.minor - nodes.minor <= 3
        assert nodes >= V("1.37")
