"""A small estate that most tests start from."""

from types import SimpleNamespace

import pytest

GATE = {"type": "Approval", "displayName": "Release to production"}
STAGES = [
    {"name": "canary", "groups": [{"name": "canary"}]},
    {"name": "staging", "groups": [{"name": "staging"}], "afterStageWaitInSeconds": 600},
    {"name": "prod", "beforeGates": [GATE], "groups": [{"name": "prod", "maxConcurrency": "2"}]},
]
MEMBERS = {"canary-1": "canary", "staging-1": "staging", "prod-1": "prod", "prod-2": "prod"}
TARGET = "1.36.3"


@pytest.fixture
def shop(world, api):
    """Fleet `shop`, synced: four members on 1.35.4 that take 10 minutes each, and a strategy.

    A run reaches its gate after 30 minutes, and ends 10 minutes after the approval.
    """
    azure = world.azure
    fleet = azure.add_fleet("shop")
    clusters = {name: azure.add_cluster(name) for name in MEMBERS}
    for name, group in MEMBERS.items():
        azure.add_member(fleet, clusters[name], group)
    strategy = azure.add_strategy(fleet, "staged", STAGES)
    world.sync()
    fields = {
        "fleet": api.one("fleets", name="shop")["id"],
        "strategy": api.one("strategies", name="staged")["id"],
        "upgrade_type": "Full",
        "kubernetes_version": TARGET,
    }

    def launch(by=api, status=202, **changes):
        return by.post("runs/", status, **{**fields, "name": "spring", "start": True, **changes})

    def at_gate(**changes):
        run = launch(**changes)
        world.work()
        world.wait(minutes=31)
        return run, api.one("gates", run=run["id"])

    return SimpleNamespace(
        arm_id=fleet,
        id=fields["fleet"],
        strategy_arm_id=strategy,
        clusters=clusters,
        fields=fields,
        run_arm_id=f"{fleet}/updateRuns/spring",
        launch=launch,
        at_gate=at_gate,
    )


def members_of(run):
    """The members in a run's API detail, by name."""
    groups = [group for stage in run["stages"] for group in stage["groups"]]
    return {member["name"]: member for group in groups for member in group["members"]}
