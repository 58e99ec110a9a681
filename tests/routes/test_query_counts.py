from collections import Counter

import pytest
from django.core.cache import caches

from apps.runs import history
from tests.routes.estate import WINDOW
from tests.routes.routes import calls
from tests.routes.visitors import Visitor

# These say what each held change would do, which takes a query for each.
WITH_HELD_CHANGES = ("/approvals/", "/api/v1/approvals/", "/api/v1/overview/")


def grow(estate):
    """Three times the fleets, clusters and runs, and more of all that waits for approval."""
    api, names = estate.api, [f"shop-{number}" for number in range(10)]
    for name in names:
        estate.add_fleet(name)
        estate.add_member(estate.arm_id, f"{name}-more", "shop-prod")
    estate.world.sync()
    for name in names:
        estate.launch(name, "more")
    for name in names[:3]:
        estate.launch("home-shop", name, start=False)
        estate.draft_campaign(name, name)
    estate.work()
    estate.work(minutes=11)
    for name in names[:3]:
        cluster = estate.id_of("clusters", f"{name}-more")
        api.put(f"clusters/{cluster}/windows/{estate.ids['window']}/", **WINDOW)
    estate.work()


def queries_by_url(visitor, ids):
    found = {}
    for call in calls(ids):
        # The schema makes no query, and takes a second to build.
        if call.method == "GET" and call.url != "/api/v1/schema/":
            caches["pages"].clear()
            history._past_upgrade_cache.clear()
            reply = visitor.send("GET", call.url)
            assert not reply.crash, call
            reads = [sql for sql in reply.queries if sql.startswith("SELECT")]
            found[call.url] = Counter(sql.partition(" FROM ")[2].split(" ")[0] for sql in reads)
    return found


@pytest.mark.long
def test_pages_and_endpoints_make_no_more_queries_as_the_estate_grows(estate):
    admin = Visitor(estate.api.user)
    small = queries_by_url(admin, estate.ids)
    grow(estate)
    large = queries_by_url(admin, estate.ids)

    assert estate.api.get("gates/", state="Pending")["count"] > 10
    more = {
        url: large[url] - small[url] for url in large if large[url].total() > small[url].total()
    }
    assert more == {url: {'"operations_operation"': 3} for url in WITH_HELD_CHANGES}
