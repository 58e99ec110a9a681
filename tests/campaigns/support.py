"""Small fleets, and a campaign driven through the API."""

from apps.simulator.clusters import Pool

STAGES = [
    {"name": "canary", "groups": [{"name": "canary"}]},
    {"name": "prod", "groups": [{"name": "prod", "maxConcurrency": "50"}]},
]
DEADLINE = "2027-03-31"


def add_fleet(world, api, name="shop", stages=STAGES, **versions):
    """The first member is the canary. A member is a version, or the traits of its cluster."""
    fleet, clusters = world.azure.add_fleet(name), {}
    for index, (member, traits) in enumerate(versions.items()):
        traits = {"version": traits} if isinstance(traits, str) else dict(traits)
        group = traits.pop("group", "prod" if index else "canary")
        clusters[member] = world.azure.add_cluster(member, **{"pools": [Pool(count=1)], **traits})
        world.azure.add_member(fleet, clusters[member], group)
    strategy = world.azure.add_strategy(fleet, f"{name}-staged", stages)
    world.sync()
    part = {
        "fleet": api.one("fleets", name=name)["id"],
        "strategy": api.one("strategies", name=f"{name}-staged")["id"],
    }
    return part, clusters | {"fleet": fleet, "strategy": strategy}


class Campaign:
    def __init__(self, world, api, *fleets, version="1.37", **more):
        self.world, self.api = world, api
        fields = {"name": "Spring", "kubernetes_version": version, "deadline": DEADLINE, **more}
        self.id = api.post("campaigns/", 201, fleets=fleets, **fields)["id"]
        self.url = f"campaigns/{self.id}/"

    def __getitem__(self, field):
        return self.api.get(self.url)[field]

    def do(self, action, status=202, **body):
        return self.api.post(f"{self.url}{action}/", status, **body)

    def refusal(self, action, status=409, **body):
        return self.api.refusal(f"{self.url}{action}/", status, **body)

    @property
    def steps(self):
        return [(step["kubernetes_version"], step["members"]) for step in self["steps"]]

    @property
    def states(self):
        return [step["state"] for step in self["steps"]]

    @property
    def held(self):
        [step] = [step for step in self["steps"] if step["state"] == "held"]
        return step

    @property
    def buckets(self):
        return {each["name"]: each["bucket"] for each in self.api.all(f"{self.url}clusters")}

    def until(self, done, minutes=11):
        """Let workers and Azure take turns until `done`, a state or a test, holds."""
        for _ in range(30):
            self.world.work(12, step=4)
            if self["state"] == done or (callable(done) and done()):
                return
            self.world.clock.shift(minutes * 60)
        raise AssertionError([(s["state"], s["reason"]) for s in self["steps"]])

    def launch(self, **body):
        """Start it, and let its first runs begin."""
        self.do("start", **body)
        self.world.work(24, step=4)
