from collections import Counter

import pytest
from django.core.cache import caches

from apps.campaigns import launching, tasks
from apps.evidence import survey
from tests.campaigns.support import Campaign, add_fleet

VERSIONS = ("1.34.7", "1.35.4", "1.36.1")


class Killed(BaseException):
    pass


@pytest.mark.long
def test_300_clusters_reach_one_version_through_a_failure_and_a_restart(
    world, azure, api, monkeypatch
):
    fleets = {
        name: add_fleet(world, api, name, **{f"{name}-{n}": VERSIONS[n % 3] for n in range(100)})
        for name in ("red", "green", "blue")
    }
    broken = fleets["green"][1]["green-4"]
    azure.change_cluster(broken, drain_failure=True)
    campaign = Campaign(world, api, *(part for part, _ in fleets.values()))
    assert [len(members) for _, members in campaign.steps] == [34, 67, 100] * 3

    def restart():
        world.queue.clear()
        survey.cluster_cache.clear()
        for cache in caches.all():
            cache.clear()

    def die_after_creating(*arguments, create=launching.create_run, **options):
        create(*arguments, **options)
        raise Killed

    campaign.do("start")
    with monkeypatch.context() as patch:
        patch.setattr(launching, "create_run", die_after_creating)
        with pytest.raises(Killed):
            campaign.until("completed", minutes=1)
    restart()
    assert api.all("runs") == []

    # This time the runs are recorded, and the process dies before a worker hears of them.
    world.clock.shift(60)
    tasks.tick()
    [(steer, arguments)] = world.queue
    steer(*arguments)
    assert (campaign.states[0], world.writes()) == ("running", [])
    restart()

    campaign.until("held", minutes=45)
    assert campaign.held["stuck"][0].startswith("green-")
    assert "green-4:" in campaign.held["reason"]
    assert sum(campaign["buckets"].values()) == 300
    azure.change_cluster(broken, drain_failure=False)
    failed = api.get(f"runs/{campaign.held['run']}/")
    api.post(f"runs/{failed['id']}/start/")
    campaign.do("resume")
    campaign.until("completed", minutes=45)

    assert campaign["buckets"]["verified"] == 300
    assert {each["kubernetes_version"] for each in api.all("clusters")} == {"1.37.1"}
    starts = Counter(each.path.split("/")[-2] for each in world.writes("/start"))
    assert starts == {run["name"]: 1 for run in api.all("runs")} | {failed["name"]: 2}
    assert len(world.writes(method="PUT")) == len(starts) == 9
