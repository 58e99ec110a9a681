"""Every fenced example in the manual is taken from its page and run."""

import json
import re
import shlex
import subprocess
from datetime import UTC, datetime
from io import StringIO

import hcl2
import pytest
import requests
import yaml
from django.core.management import call_command
from django.utils import timezone

from apps.accounts.models import User
from apps.clusters.models import Cluster
from apps.mirror.store import store
from apps.planning.readiness import clusters, registry, sources
from apps.simulator.app import Simulator
from apps.simulator.builder import SUBSCRIPTION, weekly_window
from apps.simulator.demo.sandbox import SANDBOX_SIZE, Sandbox
from apps.simulator.server import serve
from tests.docs.manual import EXAMPLES, ROOT, given, taken
from tests.estates import STAGES
from tests.outbound.receiver import Receiver
from tests.processes import eventually
from tests.replay import SUBSCRIPTION as SHELF

NOT_RUN = {
    "az ": "needs Azure",
    "docker compose up ": "needs a Docker engine; test_compose.py runs the services' commands",
    "make ": "is this suite or a longer one; test_commands.py runs the demo",
    "pytest ": "is this suite",
    "python -m benchmarks.": "takes many minutes; the suite has short runs of agreement and faults",
}


def commands(script):
    return [line for line in script.splitlines() if line.strip() and not line.startswith("#")]


def runnable(script):
    return [line for line in commands(script) if not line.startswith(tuple(NOT_RUN))]


def test_no_example_is_left_out():
    left = [each for each in EXAMPLES if each not in taken]

    assert [each for each in left if each.language != "sh" or runnable(each.text)] == []


def test_what_is_not_run_names_targets_paths_and_options_that_exist():
    lines = [line for each in EXAMPLES if each.language == "sh" for line in commands(each.text)]
    recipes = dict(
        re.findall(r"^([\w-]+):.*\n((?:\t.*\n)*)", (ROOT / "Makefile").read_text(), re.M)
    )
    assert [start for start in NOT_RUN if not any(each.startswith(start) for each in lines)] == []

    for line in lines:
        program, subject, *_ = [*line.split(), ""]
        if program == "pytest":
            assert (ROOT / subject).exists()
        if program == "make":
            line = recipes[subject] + line
        if module := re.search(r"-m benchmarks\.(\w+)", line):
            path = ROOT / "benchmarks" / module[1]
            source = (
                path / "__main__.py" if path.is_dir() else path.with_suffix(".py")
            ).read_text()
            options = re.findall(r"--[\w-]+", line[module.end() :])
            assert [each for each in options if f'"{each}"' not in source] == []


@given(upgrade="api sh", regroup="fleets sh")
def test_curl_upgrades_the_simulators_sandbox(world, shell, tmp_path, upgrade, regroup):
    (tmp_path / "groups.csv").write_text("member,group\nsbx-staging-01,late\n")
    Sandbox(world.azure)
    world.sync()
    said = shell(upgrade + regroup)
    world.work(2)

    assert "Verified on the clusters." in said
    assert f'["completed",{SANDBOX_SIZE}]' in said
    assert len(json.loads((tmp_path / "summer.json").read_text())["runs"]) == 1
    assert world.api().one("members", group="late")["name"] == "sbx-staging-01"


@given(script="api sh")
def test_the_curl_script_ends_when_its_launch_fails(world, azure, shell, script):
    Sandbox(azure)
    azure.fail("POST", "/start$", status=403, times=None)
    world.sync()

    with pytest.raises(AssertionError, match="404"):  # There is no gate to approve.
        shell(script)


@given(error="api json")
def test_a_refusal_looks_as_shown(api, shop, error):
    assert api.post(f"runs/{shop.launch()['id']}/start/", 409) == json.loads(error)


@given(script="people sh")
def test_people_are_managed_from_the_command_line(api, shell, monkeypatch, script):
    monkeypatch.setattr("getpass.getpass", lambda prompt: "correct horse battery")
    shell(script.replace("SUBSCRIPTION_ID", SUBSCRIPTION))

    assert User.objects.get(username="kim").check_password("correct horse battery")
    assert User.objects.get(username="deploys").is_service
    assert "pipeline" in [each["name"] for each in api.all("tokens")]
    entry = api.one("audit", action="user.password_changed")
    assert (entry["subject"], entry["via"]) == ("kim", "command")


@given(script="files sh")
def test_a_strategy_file_is_converted(shell, tmp_path, script):
    (tmp_path / "stages.json").write_text(json.dumps({"stages": STAGES}))
    values = {"FILE": "stages.json", "FORMAT": "aso", "NAME": "staged", "[": "", "]": ""}
    for placeholder, value in values.items():
        script = script.replace(placeholder, value)

    assert "kind: FleetsUpdateStrategy" in shell(script)
    assert "azapi_resource" in str(hcl2.loads((tmp_path / "strategy.tf").read_text())["resource"])


@given(problem="files text")
def test_a_misspelt_field_is_reported_as_shown(api, shop, problem):
    stages = [{"name": "all", "groups": [{"name": "a"}, {"name": "b", "maxConcurency": "2"}]}]
    refusal = api.refusal("strategies/", 400, fleet=shop.id, name="misspelt", stages=stages)

    assert refusal == problem.strip().replace(": ", " ", 1)


@given(file="files csv")
def test_the_csv_assigns_groups(world, azure, api, file):
    wanted = dict(line.split(",") for line in file.splitlines()[1:])
    fleet = azure.add_fleet()
    for name in wanted:
        azure.add_member(fleet, name, "old")
    world.sync()
    url = f"/api/v1/fleets/{api.one('fleets')['id']}/groups/"
    api.client.post(url, file, content_type="text/csv")
    world.work()

    assert {each["name"]: each["group"] or "" for each in api.all("members")} == wanted


@given(body="freezes json")
def test_the_freeze_holds_a_weekend(world, api, shop, body):
    api.post("freezes/", 201, **json.loads(body))
    world.clock.move_to(datetime(2027, 4, 10, tzinfo=UTC))  # A Saturday, some weeks on.

    assert "Weekends" in api.refusal("runs/", **shop.fields, name="a", start=True, waiver="Go")


@given(body="clusters json")
def test_the_window_reaches_azure(world, api, shop, body):
    cluster = api.one("clusters", name="prod-1")["id"]
    api.put(f"clusters/{cluster}/windows/aksManagedAutoUpgradeSchedule/", **json.loads(body))
    world.work()

    assert len(world.writes("/aksManagedAutoUpgradeSchedule", "PUT")) == 1


@given(role="azure json")
def test_the_custom_role_satisfies_the_doctor(shelf, role):
    group = f"{SHELF}/resourceGroups/g"
    shelf.put({"id": f"{group}/providers/Microsoft.ContainerService/fleets/shop"})
    shelf.answers["/permissions"] = 200, {"value": [{"actions": json.loads(role)["Actions"]}]}
    call_command("doctor", stdout=(said := StringIO()))

    assert "Fleet shop: Can run upgrades" in said.getvalue()


@given(payload="notifications json", check="notifications python")
def test_a_webhook_is_verified_and_has_the_fields_shown(world, api, shop, payload, check):
    with Receiver() as receiver:
        hook = {"name": "ops", "type": "webhook", "url": receiver.url, "kinds": ["gate_waiting"]}
        names = {"secret": api.post("destinations/", 201, **hook)["secret"]}
        shop.at_gate()
        world.wait(minutes=1)
    [names["request"]] = receiver.requests
    exec(check, names)

    event, shown = names["event"], json.loads(payload)
    assert (event.keys(), event["data"].keys()) == (shown.keys(), shown["data"].keys())
    assert event["data"]["title"] == shown["data"]["title"]


@given(function="CONTRIBUTING python def ", row="CONTRIBUTING python Check(")
def test_the_new_readiness_check_shows_in_a_preview(api, shop, monkeypatch, function, row):
    exec(function, names := dict(vars(clusters)))
    monkeypatch.setattr(clusters, "spot_pools", names["spot_pools"], raising=False)
    monkeypatch.setattr(registry, "CHECKS", registry.CHECKS + eval(row, dict(vars(registry))))
    monkeypatch.setitem(registry.TITLES, *registry.CHECKS[-1][:2])
    cheap = Cluster.objects.get(name="prod-1")  # The simulator has no spot pools.
    cheap.document["properties"]["agentPoolProfiles"][-1]["scaleSetPriority"] = "Spot"
    store(Cluster, [cheap.document], read_at=timezone.now())

    findings = api.post("previews/", 200, **shop.fields)["findings"]
    assert [each["member"] for each in findings if each["code"] == "spot_pool"] == ["prod-1"]


@given(row="CONTRIBUTING python DataSource(")
def test_new_data_source_is_unknown_until_workers_fetch_it(world, api, shop, monkeypatch, row):
    exec(row, names := dict(vars(sources)))
    source = names["UPGRADE_PROFILES"]

    def report_version(situation, subject):
        read = situation.evidence.get(source, subject.cluster.key)
        return read and clusters.Problem("warn", read.value["kubernetesVersion"], "None needed.")

    def list_results():
        findings = api.post("previews/", 200, **shop.fields)["findings"]
        return {(f["severity"], f["message"]) for f in findings if f["code"] == "profile"}

    check = registry.Check("profile", "Profile", registry.each(report_version), sources=(source,))
    monkeypatch.setattr(registry, "CHECKS", (*registry.CHECKS, check))
    monkeypatch.setitem(registry.SOURCES, source.kind, source)

    assert list_results() == {("unknown", "The upgrade profile has not been read.")}
    world.work()
    assert list_results() == {("warn", "1.35.4")}


@given(example="simulator python")
def test_the_simulator_applies_a_start_whose_answer_fails(example):
    def start(url, run):
        assert requests.post(f"{url}{run}/start?api-version=2026-06-01").status_code == 500

    names = {"Simulator": Simulator, "serve": serve, "weekly_window": weekly_window}
    exec(example.replace("...", "start(url, run)"), names | {"clock": timezone.now, "start": start})


def serve_until_working(installation, line):
    server = installation.start(*line.split()[1:])
    eventually(lambda: requests.get(f"{server.url}/readyz").json()["workers"] == "ok")
    return server.output()


@given(first_look="azure sh", compose="production sh")
def test_real_processes_take_a_first_look_and_move_to_compose(installation, first_look, compose):
    """A container's `fleetweb` runs directly, and `run --rm` gets an empty data folder."""
    azure, folder, env = installation.azure, installation.folder, installation.env
    env["FLEETWEB_SECRET_KEY"] = "0123456789abcdef" * 4
    azure.add_member(azure.add_fleet(), "web")
    (folder / ".env.example").symlink_to(ROOT / ".env.example")
    services = "|".join(yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"])
    said = ""
    for line in runnable(first_look + compose):
        if line.startswith("fleetweb serve"):
            said += serve_until_working(installation, line)
            continue
        line = re.sub(rf"^docker compose exec (-\S+ )*({services}) ", "", line)
        line = re.sub(rf"^docker compose run (-\S+ )*({services}) ", "FLEETWEB_DATA_DIR=new ", line)
        script = f'fleetweb() {{ {shlex.join(installation.command)} "$@"; }}\n{line}'
        result = subprocess.run(
            ["bash", "-ec", script], env=env, cwd=folder, input="", capture_output=True, text=True
        )
        assert result.returncode == 0, line + result.stdout + result.stderr
        said += result.stdout

    installation.processes[0].kill()  # Spares the wait for a clean stop.
    for words in ("1 fleet, 1 member", "(read-only)", "Added ada", "are being worked", "Restored"):
        assert words in said
