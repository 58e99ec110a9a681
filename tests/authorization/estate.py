"""The simulated estate and the users that every sequence starts from."""

from datetime import timedelta

from apps.simulator.app import Simulator
from apps.simulator.builder import SUBSCRIPTION
from apps.simulator.clusters import Pool

SUBSCRIPTION_ID = f"/subscriptions/{SUBSCRIPTION}"
FLEETS = f"{SUBSCRIPTION_ID}/resourcegroups/fleets/providers/microsoft.containerservice/fleets"
SCOPES = {
    "shop": f"{FLEETS}/shop",
    "lab": f"{FLEETS}/lab",
    "subscription": SUBSCRIPTION_ID,
    "everything": "",
}
UPGRADE_SECONDS = 10

GATES = [{"type": "Approval", "displayName": "Release"}]
CANARY = {"name": "canary", "groups": [{"name": "canary"}]}
PROD = {"name": "prod", "groups": [{"name": "prod"}]}
STAGES = {
    "gate-after": [CANARY | {"afterGates": GATES}, PROD],
    "gate-before": [CANARY | {"afterStageWaitInSeconds": 15}, PROD | {"beforeGates": GATES}],
    "ungated": [CANARY, PROD],
    "renamed": [CANARY | {"afterGates": GATES}, PROD | {"name": "live"}],
}
STRATEGIES = {"shop": ["gate-after", "gate-before"], "lab": ["ungated"]}
# `edge` is a Nexus cluster, which is a member through Arc.
MEMBERS = {
    "shop": {"canary-1": "canary", "prod-1": "prod", "prod-2": "prod"},
    "lab": {"lab-1": "canary", "edge": "prod"},
}

# The admin's role never changes. An operator may also vote.
ADMIN, SERVICE_ACCOUNT = "admin", "robot"
ROLES = {
    ADMIN: "admin",
    "olga": "operator",
    "omar": "operator",
    "ann": "approver",
    "ben": "approver",
    SERVICE_ACCOUNT: "operator",
}


class Estate:
    """A new simulator. Equal clocks give equal documents, so one sync serves every sequence."""

    def __init__(self, clock):
        self.simulator = azure = Simulator(clock)
        self.nexus_id = azure.add_nexus_cluster(
            "edge", control_plane=1, pools={"system": 1}, node_duration=timedelta(seconds=2)
        )
        self.cluster_ids = {"edge": azure.arc_id(self.nexus_id)}
        # The properties of each member and strategy, by resource ID.
        self.resources = {}
        for fleet_name, members in MEMBERS.items():
            fleet = azure.add_fleet(fleet_name)
            for name, group in members.items():
                if name not in self.cluster_ids:
                    self.cluster_ids[name] = azure.add_cluster(
                        name, pools=[Pool(count=1)], duration=timedelta(seconds=UPGRADE_SECONDS)
                    )
                member_id = azure.add_member(fleet, self.cluster_ids[name], group)
                self.resources[member_id] = azure.get(member_id)["properties"]
            for name in STRATEGIES[fleet_name]:
                strategy_id = azure.add_strategy(fleet, name, STAGES[name])
                self.resources[strategy_id] = azure.get(strategy_id)["properties"]
