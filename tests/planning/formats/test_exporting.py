import json
import re

import hcl2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from apps.planning.errors import Invalid, Refused
from apps.planning.formats.exporting import export_fleet, export_strategy
from apps.planning.formats.importing import ImportedStrategy, read_strategies
from apps.planning.formats.resources import FleetDocuments
from apps.planning.strategy_rules import clean_stages
from tests.planning import generators

GROUP = "/subscriptions/s/resourceGroups/g"
FLEET = f"{GROUP}/providers/Microsoft.ContainerService/fleets/shop"
PLAIN = [{"name": "one", "groups": [{"name": "a"}], "afterStageWaitInSeconds": 60}]
TRICKY = 'it\'s "${var.x}" \\ %{if}\n$${y}'
UPGRADE = {"upgrade": {"type": "Full", "kubernetesVersion": "1.30"}}


def document(name, **properties):
    return {
        "id": f"{FLEET}/x/{name}",
        "name": name,
        "eTag": '"1"',
        "systemData": {"createdBy": "someone"},
        "properties": {"provisioningState": "Succeeded", **properties},
    }


def shop(labels=None, tags=None, profiles=(), runs=()):
    strategy_id = f"{FLEET}/updateStrategies/safe"
    hub = {"dnsPrefix": "shop", "fqdn": "hub.example", "agentProfile": {"subnetId": "/subnet"}}
    identity = {"type": "UserAssigned", "userAssignedIdentities": {"/id": {"clientId": "c"}}}
    fleet = {
        "id": FLEET,
        "location": "eastus",
        "tags": tags or {"for": TRICKY},
        "identity": identity,
    }
    labels = {"fleet.azure.com/location": "eastus", **(labels or {})}
    run = document(
        "may",
        managedClusterUpdate=UPGRADE,
        strategy={"stages": PLAIN},
        updateStrategyId=strategy_id,
        status={"status": {"state": "Completed"}},
    )
    profile = document(
        "auto", channel="Stable", updateStrategyId=strategy_id, longTermSupport=False
    )
    return FleetDocuments(
        document("shop", hubProfile=hub) | fleet,
        members=[document("web-1", clusterResourceId="/cluster", group="a", labels=labels)],
        strategies=[document("safe", strategy={"stages": PLAIN})],
        profiles=[profile, *profiles],
        runs=[run, *runs],
    )


def load_yaml(text):
    return list(YAML(typ="safe", pure=True).load_all(text))


def unquoted(value):
    """python-hcl2 leaves strings as they are written."""
    if isinstance(value, dict):
        return {unquoted(key): unquoted(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unquoted(item) for item in value]
    if isinstance(value, str) and value.startswith('"'):
        assert not re.search(r"(?<!\$)\$\{|(?<!%)%\{", value), "text became a template"
        literal = value[1:-1].replace("$${", "${").replace("%%{", "%{")
        return literal.encode("ascii", "backslashreplace").decode("unicode_escape")
    return value


def load_terraform(text):
    blocks = unquoted(hcl2.loads(text))["resource"]
    return {name: body for block in blocks for name, body in block["azapi_resource"].items()}


@generators.quick
@given(generators.strategies())
def test_stages_json_holds_any_strategy(stages):
    assert read_strategies(export_strategy("", stages, "stages").text)[0].stages == stages


@settings(generators.quick, max_examples=15)
@given(generators.strategies())
def test_terraform_holds_any_strategy(stages):
    resource = load_terraform(export_strategy("safe", stages, "terraform").text)["strategy_safe"]

    assert resource["body"] == {"properties": {"strategy": {"stages": stages}}}


@settings(generators.quick, max_examples=15)
@given(generators.strategies(fields=st.just({})))
def test_aso_and_pulumi_hold_any_strategy_of_groups_and_waits(stages):
    aso = export_strategy("safe", stages, "aso").text
    [program] = load_yaml(export_strategy("safe", stages, "pulumi").text)

    assert read_strategies(aso) == [ImportedStrategy("safe", stages)]
    assert load_yaml(aso)[0]["spec"]["strategy"] == {"stages": stages}
    assert program["resources"]["strategy_safe"]["properties"]["strategy"] == {"stages": stages}


@generators.quick
@given(generators.strategies())
def test_what_is_left_after_a_loss_is_still_valid(stages):
    [left] = read_strategies(export_strategy("safe", stages, "aso", accept_loss=True).text)

    assert [stage["name"] for stage in left.stages] == [stage["name"] for stage in stages]


@pytest.mark.parametrize("to", ["aso", "pulumi"])
def test_each_loss_is_named_until_it_is_accepted(to):
    group = {"name": "a", "maxConcurrency": "2", "maxAllowedFailures": "0"}
    stages = clean_stages([PLAIN[0] | {"groups": [group], "afterGates": [{"type": "Approval"}]}])
    losses = (
        "gates (afterGates): stage one of strategy safe",
        "concurrency limits (maxConcurrency): group a of strategy safe",
    )

    with pytest.raises(Refused) as caught:
        export_strategy("safe", stages, to)
    accepted = export_strategy("safe", stages, to, accept_loss=True)

    assert all(loss in str(caught.value) for loss in losses)
    assert (accepted.text, accepted.losses) == (export_strategy("safe", PLAIN, to).text, losses)


@pytest.mark.parametrize(
    ("to", "file_name", "asks"),
    [
        ("aso", "safe.yaml", "name: FLEET_NAME\n"),
        ("bicep", "safe.bicep", "param fleetName string\n"),
        ("terraform", "safe.tf", "type        = string\n}"),
        ("pulumi", "Pulumi.yaml", "fleetName:\n    type: string\nresources"),
    ],
)
def test_a_strategy_without_a_fleet_asks_for_one(to, file_name, asks):
    offline = export_strategy("safe", PLAIN, to)
    known = export_strategy("safe", PLAIN, to, fleet_id=FLEET)

    assert offline.file_name == file_name
    assert asks in offline.text
    assert asks not in known.text
    assert "shop" in known.text


@pytest.mark.parametrize("to", ["bicep", "terraform"])
def test_the_preview_api_is_used_only_when_needed(to):
    tolerant = [PLAIN[0] | {"maxAllowedFailures": "1"}]

    assert "updateStrategies@2026-06-01" in export_strategy("safe", PLAIN, to).text
    assert "updateStrategies@2026-06-02-preview" in export_strategy("safe", tolerant, to).text


def test_a_bad_format_or_name_is_explained():
    with pytest.raises(Invalid, match="Did you mean “terraform”"):
        export_strategy("safe", PLAIN, "teraform")
    with pytest.raises(Invalid, match="name: "):
        export_strategy("../safe", PLAIN, "stages")


@pytest.mark.parametrize("to", ["aso", "bicep", "terraform", "pulumi"])
def test_what_azure_fills_in_is_not_exported(to):
    text = export_fleet(shop(), to).text

    assert "web-1" in text
    assert not re.search(r"provisioningState|eTag|someone|fqdn|clientId|fleet\.azure|status", text)


def test_a_fleet_in_terraform():
    resources = load_terraform(export_fleet(shop(labels={"a/b": "c"}), "terraform").text)
    properties = {name: resource["body"]["properties"] for name, resource in resources.items()}

    assert resources["fleet"]["tags"] == {"for": TRICKY}
    assert resources["fleet"]["identity"][0]["identity_ids"] == ["/id"]
    assert properties["member_web_1"]["labels"] == {"a/b": "c"}
    assert properties["profile_auto"]["updateStrategyId"] == "${azapi_resource.strategy_safe.id}"
    assert properties["run_may"] == {"managedClusterUpdate": UPGRADE, "strategy": {"stages": PLAIN}}
    assert resources["run_may"]["depends_on"] == ["${azapi_resource.member_web_1}"]


def test_a_fleet_in_bicep():
    lines = [line.strip() for line in export_fleet(shop(), "bicep").text.splitlines()]

    assert r"""'for': 'it\'s "\${var.x}" \\ %{if}\n$\${y}'""" in lines
    assert (
        "resource member_web_1 'Microsoft.ContainerService/fleets/members@2026-06-01' = {" in lines
    )
    assert "updateStrategyId: strategy_safe.id" in lines
    assert "'/id': {}" in lines
    assert lines.count("parent: fleet") == 4


def test_a_fleet_in_aso():
    text = export_fleet(shop(), "aso").text
    fleet, member, strategy, profile, run = load_yaml(text)

    assert fleet["spec"]["owner"] == {"armId": GROUP}
    assert fleet["spec"]["tags"] == {"for": TRICKY}
    assert fleet["spec"]["hubProfile"]["agentProfile"] == {"subnetReference": {"armId": "/subnet"}}
    assert member["spec"]["owner"] == {"name": fleet["metadata"]["name"]}
    assert member["spec"]["clusterResourceReference"] == {"armId": "/cluster"}
    assert profile["spec"]["updateStrategyReference"]["name"] == strategy["metadata"]["name"]
    assert run["spec"]["managedClusterUpdate"] == UPGRADE
    assert [each.name for each in read_strategies(text)] == ["safe", "may"]


def test_a_fleet_in_pulumi():
    export = export_fleet(shop(tags={"a": TRICKY, "fn::secret": "x"}), "pulumi", accept_loss=True)
    resources = load_yaml(export.text)[0]["resources"]

    assert export.losses == ("tags named like Pulumi functions: fn::secret",)
    assert resources["fleet"]["properties"]["tags"] == {"a": TRICKY.replace("$", "$$")}
    assert resources["member_web_1"]["properties"]["fleetName"] == "${fleet.name}"
    assert resources["profile_auto"]["properties"]["updateStrategyId"] == "${strategy_safe.id}"
    assert resources["run_may"]["options"] == {"dependsOn": ["${member_web_1}"]}


def test_a_resource_that_would_change_its_meaning_is_left_out_whole():
    pinned = document("pinned", channel="TargetKubernetesVersion", targetKubernetesVersion="1.30")
    custom = document("custom", managedClusterUpdate={"nodeImageSelection": {"type": "Custom"}})

    export = export_fleet(shop({"env": "dev"}, None, [pinned], [custom]), "aso", accept_loss=True)

    assert export.text == export_fleet(shop(), "aso").text
    assert export.losses == (
        "labels: member web-1",
        "profiles on the TargetKubernetesVersion channel: profile pinned",
        "runs with custom node images: run custom",
    )


def test_stages_json_keeps_one_strategy_of_a_fleet():
    with pytest.raises(Refused, match="fleet shop, member web-1, profile auto, run may"):
        export_fleet(shop(), "stages")
    with pytest.raises(Refused, match="has none"):
        export_fleet(FleetDocuments(shop().fleet), "stages", accept_loss=True)

    assert json.loads(export_fleet(shop(), "stages", accept_loss=True).text) == {"stages": PLAIN}
