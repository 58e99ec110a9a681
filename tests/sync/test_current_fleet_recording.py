"""The values in traffic that was recorded at the Fleet API version that fleetweb calls."""

import re
from datetime import UTC, datetime

import pytest

from tests.estates import members_of
from tests.recordings import load
from tests.web.test_editor import Editor

GROUP_LABEL = "fleet.azure.com/group"
# Indexes of recorded exchanges.
MEMBER_JOINED, MEMBER_REGROUPED, GROUP_SKIPPED = 21, 23, 32
STRATEGY_CREATED, GATE_REACHED, PROFILES_CREATED = 34, 43, 50


@pytest.fixture
def exchanges(world, settings):
    exchanges = load("fleet-current-preview")
    assert f"api-version={settings.FLEET_API_VERSION}" in exchanges[0]["url"]
    world.clock.move_to(datetime(2026, 7, 13, 8, 39, tzinfo=UTC))
    return exchanges


@pytest.fixture
def sync_until(world, shelf, exchanges):
    def sync_until(last_index):
        for exchange in exchanges[: last_index + 1]:
            shelf.play(exchange)
        world.sync()
        world.work(2)

    return sync_until


def get_page_text(pages, url):
    return " ".join(re.sub(r"<[^>]+>", " ", pages.text(url)).split())


def test_group_label_follows_group_and_matches_selector(api, pages, sync_until):
    stages = [{"name": "second", "memberSelector": {"byLabel": f"{GROUP_LABEL}=group2"}}]
    for index, group, selected in (
        (MEMBER_JOINED, "group1", []),
        (MEMBER_REGROUPED, "group2", ["flmc-000003"]),
    ):
        sync_until(index)

        member = api.one("members")
        assert (member["group"], member["labels"][GROUP_LABEL]) == (group, group)
        placement = api.post("strategies/placement/", 200, fleet=member["fleet"], stages=stages)
        assert placement["stages"][0]["members"] == selected
        page = get_page_text(pages, f"/fleets/{member['fleet']}/")
        assert f"flmc-000003 {group} 1.35.6 westcentralus team=fleet Ready" in page


def test_strategy_shows_selectors_limits_and_scheduled_gates(api, pages, exchanges, sync_until):
    sync_until(STRATEGY_CREATED)

    strategy = api.one("strategies")
    url = f"/fleets/strategies/{strategy['id']}/"
    request = exchanges[STRATEGY_CREATED]["request_body"]
    assert strategy["stages"] == request["properties"]["strategy"]["stages"]
    page = get_page_text(pages, url)
    for text in (
        "stage before gate Monday 03:00 UTC",
        "stage1 1 member · at most 7 at once · 1 may fail team=fleet",
        "group1 0 members · 1 at a time (100%) group before gate Tuesday 08:00 UTC",
        "group2 1 member · 1 at a time (50%) · 1 may fail team=fleet",
        "Wait 1 h",
    ):
        assert text in page
    editor = Editor(pages, f"{url}edit/")
    key = editor.key("Group", "group2")
    values = [editor.fields[f"{key}-{name}"] for name in ("selector", "concurrency", "failures")]
    assert values == ["team=fleet", "50%", "1"]


def test_placement_resolves_limits_as_azure_did(api, exchanges, sync_until):
    sync_until(GATE_REACHED)
    strategy = api.one("strategies")

    placement = api.post(
        "strategies/placement/", 200, fleet=strategy["fleet"], stages=strategy["stages"]
    )

    [stage], [run_stage] = placement["stages"], api.get(f"runs/{api.one('runs')['id']}/")["stages"]
    expected = [("stage1", 7, 1), ("group1", 1, 0), ("group2", 1, 1)]
    assert expected == [
        (scope["name"], scope["concurrency"], scope["allowed_failures"])
        for scope in (stage, *stage["groups"])
    ]
    assert expected == [
        (scope["name"], scope["max_concurrency"], scope["max_allowed_failures"])
        for scope in (run_stage, *run_stage["groups"])
    ]
    assert run_stage["failure_count"] == 0
    assert [group["members"] for group in stage["groups"]] == [[], ["flmc-000003"]]


def test_skipped_group_is_skipped_by_request(api, sync_until):
    sync_until(GROUP_SKIPPED)

    run = api.get(f"runs/{api.one('runs')['id']}/")

    group = run["stages"][0]["groups"][1]
    states = [part["state"] for part in (group, *group["before_gates"], *group["after_gates"])]
    assert (run["state"], states) == ("NotStarted", ["Skipped"] * 3)
    assert members_of(run)["flmc-000003"]["reason"] == "skipped_by_request"


def test_run_waits_at_scheduled_gate(api, pages, sync_until):
    sync_until(GATE_REACHED)

    gate, run = api.one("gates"), api.get(f"runs/{api.one('runs')['id']}/")

    assert (gate["type"], gate["state"]) == ("ScheduledStart", "Pending")
    assert gate["scheduled_for"] == "2026-07-20T03:00:00Z"
    assert run["headline"] == "Scheduled start Mon 20 Jul 03:00 UTC."
    assert run["forecast"]["p50"] > gate["scheduled_for"]
    assert "opens by itself Mon 20 Jul 03:00 UTC" in get_page_text(pages, "/approvals/")
    board = get_page_text(pages, f"/runs/{run['id']}/")
    for text in (
        "stage before gate Pending opens Mon 20 Jul 03:00 UTC",
        "0 of 1 done · 1 may fail",
        "0 of 1 · 1 at a time · 1 may fail",
        "group before gate Not reached Tuesday 08:00 UTC",
    ):
        assert text in board


def test_profiles_show_recorded_settings(api, sync_until):
    sync_until(PROFILES_CREATED)

    fields = "channel", "target_kubernetes_version", "long_term_support", "disabled"
    profiles = api.all("auto-upgrade-profiles")

    assert [[profile[field] for field in fields] for profile in profiles] == [
        ["Rapid", "", False, True],
        ["TargetKubernetesVersion", "1.30", True, False],
    ]
    assert [profile["strategy"] for profile in profiles] == [api.one("strategies")["id"], None]
