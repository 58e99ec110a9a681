from collections import Counter

from hypothesis import given

from apps.planning.estate import Member
from apps.planning.placement import place
from apps.planning.strategy import Group, Stage, parse_stages
from tests.planning import generators

WEB = Member("web", group="a", labels={"env": "prod", "tier": "web"})
DB = Member("db", group="b", labels={"env": "prod", "tier": "db"})
DEV = Member("dev", group="a", labels={"env": "dev", "tier": "web"})
MEMBERS = [WEB, DB, DEV]


def test_without_stages_everyone_goes_one_at_a_time():
    [stage] = place([], MEMBERS).stages
    [group] = stage.groups

    assert (group.members, group.concurrency) == ((DB, DEV, WEB), 1)


def test_a_group_that_the_strategy_omits_is_left_out():
    placement = place([Stage("one", (Group("a"),))], MEMBERS)

    assert (placement.members, placement.left_out) == ([DEV, WEB], (DB,))


def test_a_groups_selector_replaces_its_name():
    assert place([Stage("one", (Group("a", selector="tier=db"),))], MEMBERS).members == [DB]


def test_a_stages_selector_filters_its_groups():
    assert place([Stage("one", (Group("a"),), selector="env=prod")], MEMBERS).members == [WEB]


def test_a_stage_with_only_a_selector_is_one_group_at_the_stages_concurrency():
    [stage] = place([Stage("one", selector="env=prod", concurrency="2")], MEMBERS).stages
    [group] = stage.groups

    assert (group.members, group.concurrency) == ((DB, WEB), 2)


def test_a_member_in_two_stages_is_reported():
    stages = [Stage("one", selector="tier=web"), Stage("two", selector="env=prod")]

    assert place(stages, MEMBERS).matched_twice == (WEB,)


def test_percentages_round_concurrency_down_and_failures_up():
    stage = Stage("one", selector="env", concurrency="50%", allowed_failures="50%")

    [placed] = place([stage], MEMBERS).stages

    assert (placed.concurrency, placed.allowed_failures) == (1, 2)


@generators.quick
@given(generators.strategies(), generators.members)
def test_every_member_is_accounted_for_in_whatever_order_they_come(stages, members):
    placement = place(parse_stages(stages), members)
    times = Counter(member.name for member in placement.members)

    assert list(placement.left_out) == [each for each in members if not times[each.name]]
    assert list(placement.matched_twice) == [each for each in members if times[each.name] > 1]
    assert all(1 <= stage.concurrency <= 50 for stage in placement.stages)
    assert place(parse_stages(stages), members[::-1]) == placement
