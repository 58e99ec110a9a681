import json
import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.estates import STAGES

INPUT = re.compile(r'<input [^>]*?name="([^"]+)"[^>]*? value="([^"]*)"')


class Editor:
    """The editor as a browser without JavaScript uses it."""

    def __init__(self, pages, url):
        self.pages, self.url = pages, url.partition("?")[0]
        self.html = pages.text(url)

    @property
    def fields(self):
        return {name: unescape(value) for name, value in INPUT.findall(self.html)}

    def key(self, kind, name):
        return re.search(rf'id="(\w+)"[^>]* aria-label="{kind} {name}"', self.html)[1]

    def do(self, action="", typed=(), **more):
        response = self.pages.post(self.url, {**self.fields, **dict(typed), **more, "do": action})
        self.html, self.saved = response.text or self.html, response.status_code == 302
        return " ".join(unescape(re.sub(r"<[^>]+>", " ", self.html)).split())

    def note(self, field):
        return unescape(re.search(rf'id="{field}-note"[^>]*>([^<]*)', self.html)[1])


@pytest.fixture
def detail(shop):
    return f"/fleets/strategies/{shop.fields['strategy']}/"


@pytest.fixture
def editor(pages, detail):
    return Editor(pages, f"{detail}edit/")


@pytest.fixture
def blank(pages, shop):
    return Editor(pages, f"/fleets/{shop.id}/strategies/new/")


def stages_of(azure, arm_id):
    return azure.get(arm_id)["properties"]["strategy"]["stages"]


def shape(stages):
    return [(stage["name"], [group["name"] for group in stage["groups"]]) for stage in stages]


def test_a_strategy_is_built_from_nothing(world, azure, shop, blank):
    assert "Add at least one stage" in blank.do("save", name="mine")
    blank.do("add-stage")
    assert "1 member in no stage" in blank.do("add-stage")
    canary, prod = blank.key("Stage", "canary"), blank.key("Stage", "prod")
    blank.do(f"add-group {prod}")
    blank.do(f"add-gate {prod} schedule")
    blank.do(f"add-gate {blank.key('Group', 'canary')} after")
    assert "Use lower-case" in blank.do("save", name="Mine")
    blank.do("save", {f"{canary}-wait": "1d 90 min"}, name="mine")
    world.work()

    first, second = saved = stages_of(azure, f"{shop.arm_id}/updateStrategies/mine")
    assert shape(saved) == [("canary", ["canary"]), ("prod", ["prod", "staging"])]
    assert first["afterStageWaitInSeconds"] == 91_800
    assert first["groups"][0]["afterGates"] == [{"type": "Approval"}]
    assert second["beforeGates"][0]["scheduledStartConfiguration"]["startDay"] == "Monday"


def test_parts_move_and_go_and_a_removal_can_be_undone(world, azure, shop, editor):
    assert "staging is stage 1 of 3." in editor.do(f"earlier {editor.key('Stage', 'staging')}")
    editor.do(f"later {editor.key('Group', 'canary')}")
    assert "Add a group" in editor.do("save")
    editor.do(f"remove {editor.key('Stage', 'canary')}")
    editor.do(f"remove {editor.key('Stage', 'prod')}")
    editor.do("undo")
    editor.do("save")
    world.work()

    saved = stages_of(azure, shop.strategy_arm_id)
    assert shape(saved) == [("staging", ["staging"]), ("prod", ["canary", "prod"])]
    assert saved[1]["beforeGates"] == STAGES[2]["beforeGates"]


def test_the_preview_resolves_percentages_and_finds_overlaps(editor):
    prod, canary = editor.key("Group", "prod"), editor.key("Group", "canary")
    typed = {f"{prod}-concurrency": "50%", f"{prod}-failures": "10%"}

    assert "2 members · 1 at once (50%) · 1 may fail (10%)" in editor.do("", typed)
    assert "The stage allows no failures" in editor.note(f"{prod}-failures")
    assert "3 members selected more than once" in editor.do("", {f"{canary}-selector": "!never"})


def test_errors_appear_on_their_fields_and_keep_what_was_typed(api, editor):
    key = editor.key("Stage", "canary")
    typed = {"name": "<b>", "wait": "30", "concurrency": "9" * 400 + "%", "selector": "a=("}
    advice = ["lower-case", "Give a unit", "1 to 50", "not a label requirement"]

    editor.do("save", {f"{key}-{name}": text for name, text in typed.items()})

    for (name, text), words in zip(typed.items(), advice, strict=True):
        assert editor.fields[f"{key}-{name}"] == text
        assert words in editor.note(f"{key}-{name}")
    assert api.all("operations") == []


def test_what_the_editor_does_not_know_moves_with_its_stage(world, azure, pages, shop, detail):
    gate = {"type": "Approval", "approvers": ["sre"]}
    newer = {**STAGES[0], "drain": {"mode": "slow"}, "afterGates": [gate]}
    azure.edit(shop.strategy_arm_id, strategy={"stages": [newer, *STAGES[1:]]})
    world.sync()
    editor = Editor(pages, f"{detail}edit/")
    key = editor.key("Stage", "canary")

    assert "Kept as it is: drain" in editor.do(f"later {key}", {f"{key}-name": "second"})
    editor.do("save")
    world.work()

    expected = {**newer, "name": "second", "afterStageWaitInSeconds": 0}
    assert stages_of(azure, shop.strategy_arm_id)[1] == expected


def test_a_change_that_we_saw_is_shown_and_replaced_only_on_request(world, azure, shop, editor):
    azure.edit(shop.strategy_arm_id, strategy={"stages": STAGES[:2]})
    world.sync()

    text = editor.do("save", {f"{editor.key('Stage', 'canary')}-name": "mine"})
    assert "Stages canary, staging, prod canary, staging" in text
    assert not editor.saved

    editor.do(unescape(re.search(r'value="(save [^"]+)"', editor.html)[1]))
    world.work()
    assert stages_of(azure, shop.strategy_arm_id)[0]["name"] == "mine"


def test_a_draft_that_azure_refused_later_is_reopened(world, azure, pages, shop, detail, editor):
    editor.do("save", {f"{editor.key('Stage', 'canary')}-name": "mine"})
    azure.edit(shop.strategy_arm_id, strategy={"stages": STAGES[:2]})
    world.work()

    page = pages.text(detail)
    assert "In Azure now" in page
    again = Editor(pages, re.search(r'href="([^"]+draft=\d+)"', page)[1])
    assert "mine" in again.fields.values()
    assert "Your draft is kept" in again.do("save")

    again.url = f"/fleets/{shop.id}/strategies/new/"
    again.do("save", name="copy")
    world.work()
    assert stages_of(azure, f"{shop.arm_id}/updateStrategies/copy")[0]["name"] == "mine"


def test_a_failed_creation_is_offered_on_the_list(world, azure, pages, shop, blank):
    azure.fail("PUT", "/mine$", status=403)
    blank.do("suggest environment")
    blank.do("save", name="mine")
    world.work()

    listed = f"/fleets/{shop.id}/strategies/"
    Editor(pages, re.search(r'href="([^"]+draft=\d+)"', pages.text(listed))[1]).do("save")
    world.work()

    assert len(stages_of(azure, f"{shop.arm_id}/updateStrategies/mine")) == 3
    assert "draft=" not in pages.text(listed)


def test_a_file_replaces_the_draft_unless_it_is_wrong(blank):
    blank.do("add-stage")
    assert "This is a fleet member" in blank.do("import", text='{"clusterResourceId": "x"}')
    assert "canary" in blank.fields.values()

    body = json.dumps({"name": "theirs", "strategy": {"stages": STAGES}}).encode("utf-16")
    assert "3 stages · 4 members placed" in blank.do(
        "import", file=SimpleUploadedFile("show.json", body)
    )
    assert blank.fields["name"] == "theirs"


def test_a_run_is_edited_like_a_strategy(world, azure, pages, shop):
    run = shop.launch(start=False, exclude=["prod-2"])
    world.work()
    url = f"/runs/{run['id']}/edit/"
    assert url in pages.text(f"/runs/{run['id']}/")

    editor = Editor(pages, url)
    assert "prod-2 skipped" in editor.do(f"remove {editor.key('Stage', 'staging')}")
    editor.do("save")
    world.work(10)

    states = azure.member_states(shop.run_arm_id)
    assert states == {"canary-1": "NotStarted", "prod-1": "NotStarted", "prod-2": "Skipped"}


def test_editing_and_deleting_need_an_operator_of_the_fleet(world, azure, api, pages, detail):
    viewer, stranger = world.pages("approver"), world.pages(scope=azure.add_fleet("other"))
    for action in ("edit/", "delete/"):
        assert detail + action not in viewer.text(detail)
        assert viewer.post(detail + action).status_code == 403
        assert stranger.post(detail + action).status_code == 404
    assert pages.post(f"{detail}edit/", {"draft": "damaged"}).status_code == 400

    pages.post(f"{detail}delete/")
    world.work()
    assert api.all("strategies") == []


def test_the_forecast_follows_the_draft(pages, shop):
    url = f"/fleets/strategies/{shop.fields['strategy']}/edit/"

    forecast = pages.get(url).context["panel"].outlook.forecast

    assert [stage.name for stage in forecast.stages] == ["canary", "staging", "prod"]
    assert "For Kubernetes 1.36.3" in pages.text(url)


@pytest.mark.parametrize(
    ("text", "seconds", "label"),
    [
        ("1.5h", 5400, "1 h 30 min"),
        ("2 h 30 min", 9000, "2 h 30 min"),
        ("60h", 216_000, "2 days 12 h"),
        ("2w", 1_209_600, "14 days"),
    ],
)
def test_wait_is_saved_and_shown_exactly(
    world, api, pages, shop, editor, detail, text, seconds, label
):
    editor.do("save", {f"{editor.key('Stage', 'staging')}-wait": text})
    world.work(2)
    run = shop.launch(start=False)
    world.work(2)

    assert api.one("strategies")["stages"][1]["afterStageWaitInSeconds"] == seconds
    for url in (detail, f"/runs/{run['id']}/"):
        assert f"Wait {label}</b>" in pages.text(url)
    assert label in pages.text(f"/runs/{run['id']}/report/")
