"""Lists sort versions by number."""

import pytest

from apps.campaigns.models import Campaign
from apps.runs.models import Run
from tests.campaigns.support import DEADLINE

VERSIONS = ["1.9.3", "1.32", "1.32.9", "1.32.10", "1.33.0"]


@pytest.fixture(autouse=True)
def unsorted_rows(shop):
    for version in sorted(VERSIONS):
        fields = {"name": f"to-{version}-", "kubernetes_version": version}
        Run.objects.create(fleet_id=shop.id, key=version, upgrade_type="Full", **fields)
        Campaign.objects.create(deadline=f"{DEADLINE}T00:00Z", **fields)


@pytest.mark.parametrize(
    ("collection", "column"), [("runs", "target"), ("campaigns", "kubernetes_version")]
)
def test_page_and_api_sort_versions_numerically(api, pages, collection, column):
    for prefix, expected in (("", VERSIONS), ("-", VERSIONS[::-1])):
        rows = api.all(collection, ordering=f"{prefix}version_order")
        html = pages.text(f"/{collection}/?sort={prefix}{column}")

        assert [row["kubernetes_version"] for row in rows] == expected
        assert sorted(VERSIONS, key=lambda version: html.index(f"to-{version}-")) == expected
