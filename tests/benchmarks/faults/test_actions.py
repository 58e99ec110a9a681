"""The campaign takes minutes, so this tells sooner when it has fallen behind the API."""

from types import SimpleNamespace

from apps.operations import registry
from benchmarks.faults import mirror
from benchmarks.faults.actions import WRITES
from benchmarks.faults.lanes import Lane

ONLY_READS = {"fleet.sweep"}


def test_the_campaign_can_ask_for_every_kind_of_write(world, azure, api):
    site = SimpleNamespace(
        all=api.all,
        call=lambda method, path, **body: api.call(
            method.lower(), path, body, 201 if path == "freezes/" else 202
        ),
    )
    lanes = [Lane(site, azure, action, number, 1) for number, action in enumerate(WRITES)]
    for lane in lanes:
        lane.build()
    world.sync()
    ids = mirror.listed(site)
    for lane in lanes:
        lane.ids = {key: pk for key, pk in ids.items() if lane.holds(key)}
        lane.action.ask(lane)
    world.beat()  # A freeze acts on the next tick.

    asked = {each["kind"] for each in api.all("operations")}
    assert asked == {action.kind for action in WRITES} | ONLY_READS == registry.kinds.keys()
