import pytest

from apps.planning.nexus import Nexus
from apps.planning.versions import Version

TARGET = Version.parse("v1.28.9-2")


def nexus(plane_node="v1.28.9", worker="v1.28.9-2", **changes):
    properties = {
        "kubernetesVersion": "v1.28.9-2",
        "controlPlaneKubernetesVersion": "v1.28.9-2",
        "provisioningState": "Succeeded",
        "detailedStatus": "Available",
        "nodes": [
            {"name": "plane", "kubernetesVersion": plane_node},
            {"name": "worker", "kubernetesVersion": worker, "agentPoolId": "/agentPools/a"},
        ],
    }
    return Nexus.parse({"properties": properties | changes})


@pytest.mark.parametrize(
    "doubt",
    [
        {"plane_node": "v1.27.9"},
        {"worker": "v1.28.9-1"},
        {"worker": None},
        {"nodes": None},
        {"controlPlaneKubernetesVersion": "v1.28.9-1"},
        {"detailedStatus": "Error"},
        {"detailedStatus": None},
    ],
)
def test_a_version_is_reached_only_when_everything_shows_it(doubt):
    assert nexus().reached(TARGET)
    assert not nexus(**doubt).reached(TARGET)


def test_an_unfinished_upgrade_stays_on_offer():
    assert "no upgrade" in nexus().why_not_upgrade(TARGET)
    assert nexus(worker="v1.27.9-1", provisioningState="Failed").why_not_upgrade(TARGET) is None
    assert "Updating" in nexus(worker="v1.27.9-1", provisioningState="Updating").why_not_upgrade()
