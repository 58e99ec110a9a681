from datetime import UTC, datetime, timedelta

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from apps.planning import buckets, burndown
from apps.planning.buckets import Evidence, Place
from apps.planning.burndown import Point
from apps.planning.estate import Cluster, Pool
from apps.planning.versions import Version

TARGET, NOW = Version(1, 37), datetime(2027, 1, 4, tzinfo=UTC)
versions = st.sampled_from([None, Version(1, 36, 3), Version(1, 37, 1), Version(1, 38, 0)])
states = st.sampled_from(["Succeeded", "Succeeded", "Failed", "Upgrading"])
pools = st.lists(st.builds(Pool, st.just("p"), version=versions, state=states), max_size=2)
clusters = st.builds(
    Cluster, st.just("k"), st.just("c"), version=versions, state=states, pools=pools.map(tuple)
)
evidence = st.builds(
    Evidence,
    st.none() | clusters,
    *(st.booleans() for _ in ("stale", "running", "planned")),
    *(st.sampled_from(["", "why"]) for _ in ("exclusion", "blocker")),
    st.sampled_from([None, Place(buckets.UNCOVERED), Place(buckets.BLOCKED)]),
)


@seed(1)
@settings(deadline=None, max_examples=60)
@given(st.lists(evidence, max_size=12))
def test_the_buckets_sum_to_the_whole_and_only_arrivals_are_verified(estate):
    places = [buckets.place_of(each, TARGET) for each in estate]
    counts = buckets.tally(places)

    assert (tuple(counts), sum(counts.values())) == (buckets.BUCKETS, len(estate))
    for each, place in zip(estate, places, strict=True):
        if place.bucket == buckets.VERIFIED:
            parts = [each.cluster, *each.cluster.pools]
            assert all(part.version >= TARGET and part.state == "Succeeded" for part in parts)


def test_a_long_line_is_thinned_but_keeps_its_ends():
    arrivals = [NOW + timedelta(minutes=n) for n in range(1, 5001)]
    line = burndown.expected(Point(NOW, 5003), arrivals)

    assert len(line) <= burndown.MOST_POINTS
    assert (line[0], line[-1]) == (Point(NOW, 5003), Point(arrivals[-1], 3))
    assert line == sorted(line)
