"""Parsing the size of a pool, and its effect on durations and on the cost of a surge."""

import pytest

from apps.planning.estate import Pool
from apps.planning.forecast.durations import modelled
from apps.planning.progress import NODE_IMAGE_ONLY
from apps.planning.readiness.surge import Need, compute_batch_cost
from tests.planning.planner_builders import cluster

MANUAL = [{"size": "small", "count": 2}, {"size": "large", "count": 1}]
AUTOSCALE = [{"size": "small", "minCount": 1, "maxCount": 9}]


@pytest.mark.parametrize(
    ("document", "expected_counts", "is_known"),
    [
        ({"virtualMachineNodesStatus": MANUAL}, {"small": 2, "large": 1}, True),
        ({"virtualMachineNodesStatus": MANUAL * 2}, {"small": 4, "large": 2}, True),
        ({"virtualMachinesProfile": {"scale": {"manual": MANUAL}}}, {"small": 2, "large": 1}, True),
        (
            {"virtualMachinesProfile": {"scale": {"manual": MANUAL, "autoscale": AUTOSCALE}}},
            {},
            False,
        ),
        ({"virtualMachineNodesStatus": [*MANUAL, {"size": "other"}]}, {}, False),
        ({"virtualMachineNodesStatus": None}, {}, False),
        ({"count": 0}, {}, True),
    ],
)
def test_parse_node_counts(document, expected_counts, is_known):
    pool = Pool.of_aks(document)
    assert (dict(pool.vm_counts), pool.is_node_count_known) == (expected_counts, is_known)
    assert pool.nodes == sum(expected_counts.values())


@pytest.mark.parametrize(
    ("document", "expected_minutes"),
    [
        ({"virtualMachineNodesStatus": MANUAL * 2}, 6 * 6),
        ({"type": "VirtualMachines"}, 3 * 6),
        ({"count": 20, "upgradeStrategy": "BlueGreen"}, 6 + 10 * (6 + 15) + 60),
        (
            {
                "count": 20,
                "upgradeStrategy": "BlueGreen",
                "upgradeSettingsBlueGreen": {
                    "drainBatchSize": "50%",
                    "batchSoakDurationInMinutes": 0,
                    "finalSoakDurationInMinutes": 600,
                },
            },
            6 + 2 * 6 + 600,
        ),
    ],
)
def test_modelled_duration(document, expected_minutes):
    pools = (Pool.of_aks(document), Pool.of_aks({"count": 50, "mode": "Machines"}))
    assert modelled(cluster(pools=pools), NODE_IMAGE_ONLY) == expected_minutes * 60


@pytest.mark.parametrize(
    ("node_costs", "batch_size", "expected"),
    [
        ([4] * 10, Need(3, 3), Need(12, 12)),
        ([4, 4, 16, 16], Need(2, 1), Need(32, 16)),
        ([4, 4, 16, 16], Need(3, 3), Need(36, 24)),
        ([0, 0, 16], Need(2, 2), Need(16, 16)),
        ([4, 16], Need(1, 0), Need(16, 0)),
    ],
)
def test_compute_batch_cost(node_costs, batch_size, expected):
    assert compute_batch_cost(node_costs, batch_size) == expected
