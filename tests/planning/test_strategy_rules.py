from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.errors import Invalid
from apps.planning.estate import Member
from apps.planning.placement import place
from apps.planning.strategy import parse_stages
from apps.planning.strategy_rules import cautions, clean_stages, name_problem, preview_fields

SCHEDULE = {"startDay": "Monday", "startTime": "22:00", "utcOffset": "+01:00"}


def stage(**fields):
    return {"name": "one", "groups": [{"name": "a"}], **fields}


def scheduled(**changes):
    return {"type": "ScheduledStart", "scheduledStartConfiguration": SCHEDULE | changes}


def problems(value, **options):
    with pytest.raises(Invalid) as caught:
        clean_stages(value, **options)
    return caught.value.problems


def test_the_list_and_the_object_that_holds_it_mean_the_same():
    assert clean_stages([stage()]) == clean_stages({"stages": [stage()]}) == [stage()]


def test_spellings_are_brought_to_azures():
    gate = {"Type": "scheduledstart", "display_name": None}
    gate["scheduled_start_configuration"] = SCHEDULE | {"startDay": "MONDAY", "startTime": "2:00"}
    typed = {
        "Name": " one ",
        "GROUPS": [{"name": "a", "max_concurrency": 3, "afterGates": [], "memberSelector": None}],
        "after_stage_wait_in_seconds": "60",
        "maxAllowedFailures": 0,
        "maxConcurrency": "25 %",
        "beforeGates": [gate],
    }

    assert clean_stages({"Stages": [typed]}) == [
        stage(
            groups=[{"name": "a", "maxConcurrency": "3"}],
            afterStageWaitInSeconds=60,
            maxAllowedFailures="0",
            maxConcurrency="25%",
            beforeGates=[scheduled(startTime="02:00")],
        )
    ]


@pytest.mark.parametrize(
    ("fields", "path", "words"),
    [
        ({"name": "Prod"}, "name", "lower-case"),
        ({"name": None}, "name", "required"),
        ({"name": 7}, "name", "text"),
        ({"Name": "two"}, "name", "twice"),
        ({"groups": []}, "groups", "Add a group"),
        ({"groups": {"name": "a"}}, "groups", "list"),
        ({"groups": ["a"]}, "groups.0", "object with “name”"),
        ({"groups": [{"name": f"g{n}"} for n in range(51)]}, "groups", "At most 50"),
        ({"maxConcurrency": "51"}, "maxConcurrency", "1 to 50"),
        ({"maxConcurrency": "0%"}, "maxConcurrency", "1% to 100%"),
        ({"maxConcurrency": True}, "maxConcurrency", "count"),
        ({"maxConcurrency": 0.5}, "maxConcurrency", "count"),
        ({"maxAllowedFailures": "101%"}, "maxAllowedFailures", "0% to 100%"),
        ({"afterStageWaitInSeconds": -1}, "afterStageWaitInSeconds", "seconds"),
        ({"afterStageWaitInSeconds": 2**31}, "afterStageWaitInSeconds", "seconds"),
        ({"afterStageWait": 5}, "afterStageWait", "Did you mean “afterStageWaitInSeconds”?"),
        ({"colour": None}, "colour", "Use one of: name"),
        ({"memberSelector": {"byLabel": " "}}, "memberSelector.byLabel", "required"),
        ({"memberSelector": {"byLabel": "env: prod"}}, "memberSelector.byLabel", "env=prod"),
        ({"afterGates": [scheduled()]}, "afterGates.0.type", "before"),
        ({"afterGates": [{"type": "Aproval"}]}, "afterGates.0.type", "Did you mean “Approval”?"),
        (
            {"afterGates": [{"type": "Approval", "displayName": "x" * 101}]},
            "afterGates.0.displayName",
            "at most 100",
        ),
        (
            {"afterGates": [{"type": "Approval", "displayName": "\ud800"}]},
            "afterGates.0.displayName",
            "not text",
        ),
        (
            {"beforeGates": [{"type": "ScheduledStart"}]},
            "beforeGates.0.scheduledStartConfiguration",
            "day, time",
        ),
        (
            {"beforeGates": [scheduled() | {"type": "Approval"}]},
            "beforeGates.0.scheduledStartConfiguration",
            "Only a ScheduledStart",
        ),
    ],
)
def test_a_problem_is_reported_on_its_field(fields, path, words):
    [(found_at, message)] = problems([stage(**fields)]).items()

    assert found_at == f"stages.0.{path}"
    assert words in message


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [
        ("startDay", "Sunday", "Funday"),
        ("startTime", "23:59", "24:00"),
        ("startTime", "00:00", ":00"),
        ("utcOffset", "-14:00", "+14:01"),
        ("utcOffset", "+05:45", "05:45"),
    ],
)
def test_a_schedule_is_a_real_day_time_and_offset(key, good, bad):
    valid = [stage(beforeGates=[scheduled(**{key: good})])]

    assert clean_stages(valid) == valid
    assert list(problems([stage(beforeGates=[scheduled(**{key: bad})])])) == [
        f"stages.0.beforeGates.0.scheduledStartConfiguration.{key}"
    ]


def test_every_problem_is_reported_at_once():
    assert list(problems([stage(maxConcurrency="x"), stage()])) == [
        "stages.0.maxConcurrency",
        "stages.1.name",
        "stages.1.groups.0.name",
    ]


@pytest.mark.parametrize("value", [None, [], {}, "stages", 3, [stage()] * 201])
def test_a_strategy_is_a_list_of_1_to_200_stages(value):
    assert list(problems(value)) == ["stages"]


def test_newer_fields_and_gate_types_survive_only_on_request():
    gate = {"type": "HealthCheck", "probe": {"max_age": None}}
    stages = [stage(retry_policy={"count": None}, afterGates=[gate])]

    assert clean_stages(deepcopy(stages), keep_unknown=True) == stages
    assert "stages.0.retry_policy" in problems(stages)
    assert list(problems({"stages": stages, "mode": "x"}, keep_unknown=True)) == ["mode"]


KEYS = st.sampled_from(
    [*stage(), *scheduled(), *SCHEDULE, "beforeGates", "maxConcurrency", "memberSelector", "x"]
)
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(KEYS, ANYTHING, st.booleans())
def test_any_value_is_either_cleaned_for_good_or_explained(key, value, keep_unknown):
    try:
        cleaned = clean_stages([stage(**{key: value})], keep_unknown=keep_unknown)
    except Invalid as error:
        paths = list(error.problems)
    else:
        paths = []
        assert parse_stages(clean_stages(cleaned, keep_unknown=True)) == parse_stages(cleaned)
    assert all(path.startswith(f"stages.0.{key}") for path in paths)


@pytest.mark.parametrize("name", ["", "-a", "a-", "A", "a_b", "é", "a\n", "a" * 51])
def test_names_follow_azures_pattern(name):
    assert name_problem(name)
    assert name_problem("a-1" * 21, max_length=63) is None


def test_preview_fields_are_named_by_path():
    group = {"name": "a", "maxConcurrency": "2", "memberSelector": {"byLabel": "x"}}
    gates = [{"type": "Approval"}, scheduled()]

    assert preview_fields([stage(groups=[group], maxAllowedFailures="0", beforeGates=gates)]) == [
        "stages.0.maxAllowedFailures",
        "stages.0.beforeGates.1",
        "stages.0.groups.0.memberSelector",
    ]


@pytest.mark.parametrize(
    ("of_stage", "of_group", "size", "path", "words"),
    [
        (
            {"maxConcurrency": "2"},
            {"maxConcurrency": "5"},
            9,
            "groups.0.maxConcurrency",
            "allows 2",
        ),
        ({}, {"maxConcurrency": "5"}, 3, "groups.0.maxConcurrency", "has 3 members"),
        ({}, {"maxConcurrency": "100%"}, 60, "groups.0.maxConcurrency", "allows 50"),
        ({"maxConcurrency": "100%"}, {}, 60, "maxConcurrency", "60 clusters"),
        ({}, {"maxAllowedFailures": "1"}, 3, "groups.0.maxAllowedFailures", "no failures"),
    ],
)
def test_a_limit_without_its_effect_draws_a_caution(of_stage, of_group, size, path, words):
    members = [Member(f"m{n}", group="a") for n in range(size)]
    stages = parse_stages([stage(groups=[{"name": "a", **of_group}], **of_stage)])

    [(found_at, caution)] = cautions(place(stages, members)).items()

    assert found_at == f"stages.0.{path}"
    assert words in caution
    assert cautions(place(parse_stages([stage()]), members)) == {}
