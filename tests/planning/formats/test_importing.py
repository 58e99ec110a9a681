import json

import pytest

from apps.planning.errors import Invalid
from apps.planning.formats.importing import ImportedStrategy, read_strategies
from apps.planning.formats.parsing import MAX_BYTES

STAGES = [{"name": "one", "groups": [{"name": "a"}], "afterStageWaitInSeconds": 60}]
STRATEGY = {"stages": STAGES}
SHOWN = {"name": "safe", "eTag": '"1"', "systemData": None, "strategy": STRATEGY}
BODY = {"name": "safe", "properties": {"provisioningState": "Succeeded", "strategy": STRATEGY}}
MANIFEST = """\
apiVersion: containerservice.azure.com/v1api20250301
kind: FleetsUpdateStrategy
metadata: {name: shop-safe}
spec:
  azureName: safe
  owner: {name: shop}
  strategy:
    stages:
    - name: one  # première
      groups: [{name: a}]
      afterStageWaitInSeconds: 60
"""
MEMBER = "apiVersion: containerservice.azure.com/v1api20250301\nkind: FleetsMember\n"


def refusal(data):
    with pytest.raises(Invalid) as caught:
        read_strategies(data)
    return str(caught.value)


@pytest.mark.parametrize(
    ("document", "name"),
    [
        (STRATEGY, ""),
        (STAGES, ""),
        ({"name": "safe", **STRATEGY}, "safe"),
        (SHOWN, "safe"),
        ([SHOWN, {"name": "run", "managedClusterUpdate": {}, "strategy": None}], "safe"),
        (SHOWN | {"managedClusterUpdate": {}, "status": {"stages": [{"name": "x"}]}}, "safe"),
        (BODY, "safe"),
        ({"value": [BODY], "nextLink": None}, "safe"),
        ({"Name": "Not A Name", "Properties": {"Strategy": {"Stages": STAGES}}}, ""),
    ],
)
def test_each_shape_of_json_gives_the_same_stages(document, name):
    assert read_strategies(json.dumps(document)) == [ImportedStrategy(name, STAGES)]


def test_strategies_are_picked_from_among_other_manifests():
    text = f"---\n{MEMBER}---\n{MANIFEST}---\n---\n{MANIFEST.replace('azureName', '#')}"

    assert read_strategies(text) == [
        ImportedStrategy("safe", STAGES),
        ImportedStrategy("shop-safe", STAGES),
    ]


@pytest.mark.parametrize("text", [json.dumps(SHOWN, indent=2), MANIFEST], ids=["json", "yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_files_saved_on_windows_read_the_same(text, encoding):
    saved = "\ufeff" + text.replace("\n", "\r\n")

    assert read_strategies(saved.encode(encoding)) == read_strategies(saved)
    assert read_strategies(saved) == [ImportedStrategy("safe", STAGES)]


def test_bare_yaml_values_keep_their_meaning():
    [strategy] = read_strategies("""
        stages:
        - name: on
          maxConcurrency: 010
          afterGates: ~
          groups: [{name: no}, {name: 1e3}, {name: "null"}]
          beforeGates:
          - type: ScheduledStart
            displayName: 1.30
            scheduledStartConfiguration: {startDay: Friday, startTime: 22:00, utcOffset: +01:00}
    """)
    schedule = {"startDay": "Friday", "startTime": "22:00", "utcOffset": "+01:00"}
    gate = {"type": "ScheduledStart", "displayName": "1.30"}

    assert strategy.stages == [
        {
            "name": "on",
            "maxConcurrency": "10",
            "groups": [{"name": "no"}, {"name": "1e3"}, {"name": "null"}],
            "beforeGates": [gate | {"scheduledStartConfiguration": schedule}],
        }
    ]


def test_anchors_and_merges_work():
    [strategy] = read_strategies("""
        stages:
        - &first {name: one, groups: [{name: a}], afterStageWaitInSeconds: 60}
        - {name: two, <<: *first, groups: [{name: b}]}
    """)

    assert strategy.stages == [*STAGES, STAGES[0] | {"name": "two", "groups": [{"name": "b"}]}]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ('{"maintenanceWindow": {}}', "is a maintenance configuration"),
        ('[{"name": "m", "clusterResourceId": "x"}]', "is a fleet member"),
        ('{"properties": {"managedClusterUpdate": {}}}', "is an update run with no stages"),
        ('{"type": "Microsoft.Web/sites"}', "type Microsoft.Web/sites"),
        (MEMBER, "FleetsMember"),
        ("apiVersion: apps/v1\nkind: Deployment\nspec: {strategy: {}}", "Kubernetes Deployment"),
        ('resource "azapi_resource" "x" {\n  name = "x"\n}\n', "is a Terraform file"),
        ("resource x 'A/b@1' = {\n  name: 'x'\n}\n", "is a Bicep file"),
        ("member,group\na,b\n", "is a CSV file"),
        (b"PK\x03\x04\xff\xfe", "Excel workbook"),
        ("", "holds no strategy"),
        ("[]", "holds no strategy"),
    ],
)
def test_a_file_of_another_kind_says_what_it_is(data, words):
    assert words in refusal(data)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (json.dumps({"stagse": STAGES}), "stagse: Unknown field. Did you mean “stages”?"),
        (json.dumps({"properties": {"stratgy": STRATEGY}}), "Did you mean “strategy”?"),
        (MANIFEST.replace("azureName", "azureNam"), "spec.azureNam: Unknown field"),
        (MANIFEST + "---\n" + MANIFEST.replace("groups", "grups"), "safe: stages.0.grups: Unknown"),
        ('{"stages": [], "stages": []}', "“stages” is given twice"),
        (MANIFEST + "      name: two\n", "“name” is given twice in the block at line 9"),
        ('{"stages": [\n{"name": "a",}]}', "not valid JSON. Line 2"),
        ("stages:\n- name: a\n name: b", "not valid YAML. Line 3"),
        (MANIFEST.replace("name: one", "name: {{ .Values.name }}"), "render it first"),
        (f"```yaml\n{MANIFEST}```", "Remove the ``` lines"),
        (MANIFEST.replace("\n  ", "\n\t"), "not tabs"),
        (MANIFEST.replace(": ", ":\xa0", 1), "no-break spaces"),
        ("// Production\n" + json.dumps(STRATEGY, indent=2), "Remove the comment"),
        (MANIFEST.encode("cp1252"), "Save the file as UTF-8"),
    ],
)
def test_a_mistake_is_pointed_at(data, words):
    assert words in refusal(data)


def doubling(template):
    lines = (f"k{n + 1}: &k{n + 1} {template.replace('*', f'*k{n}')}" for n in range(60))
    return "\n".join(["k0: &k0 {a: b}", *lines])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        pytest.param(b" " * (MAX_BYTES + 1), "larger than 2 MB", id="large"),
        pytest.param("[" * 40 + "]" * 40, "levels deep", id="deep"),
        pytest.param("[" * 500_000, "levels deep", id="very deep"),
        pytest.param("- " * 500_000, "levels deep", id="deep yaml"),
        pytest.param(json.dumps([0] * 100_001), "100,000 values", id="wide"),
        pytest.param("9" * 5000, "too long", id="number"),
        pytest.param(doubling("[*, *]"), "100,000 values", id="aliases"),
        pytest.param(doubling("{<<: [*, *]}"), "100,000 values", id="merges"),
        pytest.param("a: &a [*a]", "not defined above", id="cycle"),
    ],
)
def test_input_beyond_the_limits_is_refused(data, words):
    assert words in refusal(data)
