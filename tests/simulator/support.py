from datetime import UTC, datetime, timedelta

MONDAY = datetime(2027, 1, 4, 9, tzinfo=UTC)
APPROVAL = [{"type": "Approval"}]


class Clock:
    def __init__(self):
        self.now = MONDAY

    def __call__(self):
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


def populate(simulator, fleet, sizes, **cluster):
    """Add members `a0`, `a1`... for `sizes` such as {"a": 2}, and return their cluster IDs."""
    clusters = []
    for group, size in sizes.items():
        for number in range(size):
            clusters.append(simulator.add_cluster(f"{group}{number}", **cluster))
            simulator.add_member(fleet, clusters[-1], group)
    return clusters


def group(name, **settings):
    return {"name": name, **settings}


def stage(name, *groups, **settings):
    return {"name": name, "groups": list(groups) or [group(name)], **settings}


def member(simulator, run, name):
    return next(each for each in simulator.run(run).members() if each.name == name)
