from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.planning.estate import Cluster, Member
from apps.planning.placement import place
from apps.planning.starter import LOCATION, MEMBER_NAME, suggest
from apps.planning.strategy import parse_stages
from apps.planning.strategy_rules import cautions, clean_stages, preview_fields
from tests.planning import generators


def member(name, group="", region="eastus", **labels):
    return Member(name, name, group, {MEMBER_NAME: name, LOCATION: region, **labels})


def waves(stages, members):
    """Who goes in which stage, after checking what holds for every suggestion."""
    assert clean_stages(stages) == stages
    placement = place(parse_stages(stages), members)
    assert (placement.left_out, placement.matched_twice, cautions(placement)) == ((), (), {})
    return [(each.stage.name, sorted(m.name for m in each.members)) for each in placement.stages]


def gated(stages):
    return [stage["name"] for stage in stages if stage.get("beforeGates")]


def test_existing_groups_are_used_so_that_no_preview_is_needed():
    groups = {"a": "prod-eu", "b": "prod-us", "c": "pre-prod", "d": "dev", "e": "canary"}
    members = [member(name, group) for name, group in groups.items()]

    stages = suggest(members, {})

    assert waves(stages, members) == [
        ("canary", ["e"]),
        ("development", ["d"]),
        ("staging", ["c"]),
        ("production", ["a", "b"]),
    ]
    assert preview_fields(stages) == []
    assert gated(stages) == ["production"]
    assert [bool(stage.get("afterStageWaitInSeconds")) for stage in stages] == [1, 1, 1, 0]


def test_labels_are_selected_on_so_that_later_members_are_covered():
    members = [member("a", env="prod"), member("b", env="dev"), member("c", env="dev")]

    stages = suggest(members, {})

    assert waves(stages, [*members, member("later", env="dev")]) == [
        ("canary", ["b"]),
        ("development", ["c", "later"]),
        ("production", ["a"]),
    ]


def test_cluster_tags_rank_members_and_the_unknown_go_last():
    members = [member(name, "all") for name in "abcde"]
    tags = {"b": "Production", "c": "QA", "d": "non-prod"}
    clusters = {key: Cluster(key, key, tags={"Environment": tag}) for key, tag in tags.items()}

    assert waves(suggest(members, clusters), members) == [
        ("canary", ["c"]),
        ("test", ["d"]),
        ("production", ["a", "b", "e"]),
    ]


def test_one_environment_is_split_by_region_smallest_first():
    members = [*(member(name) for name in "abc"), member("d", region="westus")]

    stages = suggest(members, {})

    assert waves(stages, members) == [("canary", ["a"]), ("westus", ["d"]), ("eastus", ["b", "c"])]
    assert gated(stages) == ["westus"]
    assert [name for name, _ in waves(suggest(members, {}, "environment"), members)] == [
        "canary",
        "production",
    ]


def test_members_that_cannot_be_told_apart_wait_for_the_last_of_their_group():
    members = [Member("dev", group="a"), Member("prod", group="a"), Member("test", group="b")]

    assert waves(suggest(members, {}), members) == [
        ("test", ["test"]),
        ("production", ["dev", "prod"]),
    ]


@pytest.mark.parametrize("size", [0, 1, 500])
def test_azures_limits_hold_at_any_size(size):
    members = [member(f"{'x' * 45}-{number:04}") for number in range(size)]

    placed = waves(suggest(members, {}), members)

    assert sum(len(names) for _, names in placed) == size


@generators.quick
@given(generators.members, st.sampled_from([None, "environment", "region"]), st.booleans())
def test_any_fleet_gets_a_valid_strategy_that_places_each_member_once(members, by, labelled):
    if labelled:
        members = [
            replace(each, labels=member(each.name, region=f"r{n % 3}", **each.labels).labels)
            for n, each in enumerate(members)
        ]

    placed = waves(suggest(members, {}, by), members)

    assert sorted(name for _, names in placed for name in names) == [each.name for each in members]
