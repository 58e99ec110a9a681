import json

import pytest
import yaml

from tests.estates import STAGES


@pytest.fixture
def upload(api, shop):
    def send(data, status=202, query="", kind="application/x-www-form-urlencoded"):
        url = f"/api/v1/strategies/import/?fleet={shop.id}{query}"
        response = api.client.generic("POST", url, data, content_type=kind)
        assert response.status_code == status, response.content
        return response.json()

    return send


def manifest(name):
    spec = {"strategy": {"stages": [{"name": name, "groups": [{"name": "prod"}]}]}}
    return {"kind": "FleetsUpdateStrategy", "metadata": {"name": name}, "spec": spec}


def test_an_export_imports_again_even_as_powershell_saves_it(world, api, shop, upload):
    url = f"strategies/{shop.fields['strategy']}/"
    file = api.get(f"{url}export/", to="stages")

    copy = upload(json.dumps(file).encode("utf-16"), query="&name=copy", kind="application/json")
    world.work()

    assert api.get(f"strategies/{copy['id']}/")["stages"] == api.get(url)["stages"]


def test_of_several_strategies_one_must_be_named(upload):
    both = yaml.dump_all([manifest("slow"), manifest("fast")])

    assert "2 strategies: fast, slow" in upload(both, 400)["errors"][0]["detail"]
    assert upload(both, query="&name=fast")["stages"][0]["name"] == "fast"
    assert upload(yaml.dump(manifest("slow")))["name"] == "slow"


def test_a_file_that_will_not_do_says_why(api, upload):
    def why(data):
        return upload(data, 400)["errors"][0]["detail"]

    assert "a maintenance configuration" in why('{"maintenanceWindow": {}}')
    assert "no strategy" in why("")
    assert "larger than 2 MB" in why(" " * 3_000_000)
    assert "levels deep" in why("[" * 100_000)
    assert why(json.dumps(STAGES)) == "Enter a name."
    assert api.all("operations") == []


def test_a_loss_is_refused_until_it_is_accepted(api, shop):
    url = f"strategies/{shop.fields['strategy']}/export/"

    assert "gates" in api.refusal(url, method="get", to="aso")
    kept = yaml.safe_load(api.get(url, to="aso", accept_loss="true"))
    assert len(kept["spec"]["strategy"]["stages"]) == 3
    api.get(url, 400, to="xml")


def test_a_fleet_exports_what_azure_holds_to_those_who_may_see_it(world, azure, api, shop):
    shop.launch(start=False)
    world.work()
    api.post("strategies/", fleet=shop.id, name="unborn", stages=STAGES)
    url = f"fleets/{shop.id}/export/"

    text = world.api("viewer").get(url, to="bicep")

    assert all(f"'{name}'" in text for name in ("shop", "prod-2", "staged", "spring"))
    assert "unborn" not in text
    world.api("admin", scope=azure.add_fleet("other")).get(url, 404, to="bicep")


@pytest.mark.parametrize("to", ["bicep", "terraform", "aso", "pulumi"])
def test_fleet_export_names_exclusions_of_saved_run(world, api, shop, to):
    shop.launch(start=False, exclude=["prod-2"])
    world.work()
    url = f"fleets/{shop.id}/export/"

    [error] = api.get(url, 409, to=to)["errors"]

    assert "would upgrade them: prod-2 in run spring\n" in error["detail"]
    assert "hold everything" not in error["detail"]
    assert "spring" in api.get(url, to=to, accept_loss=True)


def test_fleet_export_names_skips_made_in_azure(world, azure, api, shop):
    run_id = azure.add_run(shop.arm_id, "autumn", strategy=shop.strategy_arm_id)
    targets = [{"type": "Group", "name": "canary"}, {"type": "AfterStageWait", "name": "staging"}]
    azure.call("POST", f"{run_id}/skip", {"targets": targets})
    world.sync()

    [error] = api.get(f"fleets/{shop.id}/export/", 409, to="bicep")["errors"]

    assert "would upgrade them: canary-1 in run autumn\n" in error["detail"]
    assert "skipped waits: after stage staging of run autumn\n" in error["detail"]


def test_fleet_export_ignores_members_skipped_as_up_to_date(world, azure, api, shop):
    azure.add_run(shop.arm_id, "autumn", "1.35.4", upgrade_type="ControlPlaneOnly", start=True)
    world.wait(minutes=5)
    assert api.one("runs")["member_states"] == {"Skipped": 4}

    assert "autumn" in api.get(f"fleets/{shop.id}/export/", to="bicep")
