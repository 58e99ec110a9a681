import re

import pytest
from drf_spectacular.generators import SchemaGenerator

PATH_VALUES = {"name": "aksManagedAutoUpgradeSchedule", "minor": "1.35"}


def test_every_operation_rejects_unknown_parameter_and_lists_documented_ones(api):
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    assert len(paths) > 80

    for template, operations in paths.items():
        path = re.sub(r"{(\w+)}", lambda match: PATH_VALUES.get(match[1], "1"), template)
        for method, operation in operations.items():
            response = getattr(api.client, method)(f"{path}?ownr=x")
            assert response.status_code == 400, (method, path)
            [error] = response.json()["errors"]
            names = [p["name"] for p in operation.get("parameters", []) if p["in"] == "query"]
            assert error["attr"] == "ownr"
            assert error["detail"].endswith(f": {', '.join(names)}." if names else "takes none.")


def test_unknown_parameter_prevents_write(world, api, shop):
    body = {**shop.fields, "name": "spring"}

    assert "dry_run Unknown query parameter" in api.refusal("runs/?dry_run=true", 400, **body)
    assert api.all("operations") == []
    api.post("runs/", **body)


def test_authentication_precedes_query_validation(world, client):
    assert client.get("/api/v1/clusters/?ownr=x").status_code == 401


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("ordering=nmae", "ordering Cannot order by “nmae”. The fields are: id, name, location"),
        ("ordering=name,-size", "Cannot order by “-size”"),
        ("in_fleet=maybe", "in_fleet “maybe” is not a boolean"),
        ("gone=maybe", "gone “maybe” is not a boolean"),
        ("name=a&name=b", "name This query parameter takes one value, but has 2"),
        ("format=csv", "format Unknown query parameter"),
    ],
)
def test_invalid_value_returns_400(api, query, expected):
    assert expected in api.refusal(f"clusters/?{query}", 400, "get")


def test_valid_parameters_apply(api, shop):
    assert api.all("clusters", ordering="-name")[0]["name"] == "staging-1"
    assert [len(api.all("clusters", in_fleet=value)) for value in ("1", "0", "FALSE")] == [4, 0, 0]
    assert [len(api.all("clusters", gone=value)) for value in ("1", "false", "")] == [0, 4, 4]
    assert len(api.all("clusters", format="json")) == 4
    assert api.client.head("/api/v1/clusters/?name=prod-1").status_code == 200
    assert api.client.put("/api/v1/clusters/?name=prod-1").status_code == 405
