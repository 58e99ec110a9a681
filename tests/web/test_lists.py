import re

import pytest


def shown(pages, url):
    return re.findall(r'<a href="/clusters/\d+/">([^<]+)</a>', pages.text(url))


@pytest.fixture
def estate(world, azure):
    azure.add_cluster("alpha", "1.33.9", region="eastus")
    azure.add_cluster("beta", "1.32.11")
    azure.add_cluster("gamma", "1.32.9")
    world.sync()


def test_search_filter_and_sort_are_in_the_url(pages, estate):
    assert shown(pages, "/clusters/?q=EASTUS") == ["alpha"]
    assert shown(pages, "/clusters/?kubernetes_version=1.32&sort=version") == ["gamma", "beta"]
    assert shown(pages, "/clusters/?sort=-name") == ["gamma", "beta", "alpha"]


def test_pages_neither_repeat_nor_lose_rows(world, azure, pages):
    for number in range(60):
        azure.add_cluster(f"web-{number}")
    world.sync()

    first, second = (shown(pages, f"/clusters/?sort=location&page={page}") for page in (1, 2))
    assert (len(first), len({*first, *second})) == (50, 60)


def test_nonsense_in_the_url_is_no_error_and_matches_nothing(pages, estate):
    assert len(shown(pages, "/clusters/?page=x&sort=document")) == 3
    assert "fleet: Enter a whole number" in pages.text("/clusters/?fleet=x")


def test_the_three_kinds_of_empty_list(world, azure, pages):
    assert "Reading from Azure" in pages.text("/fleets/")
    azure.add_subscription()
    world.sync()

    assert "No fleet was found" in pages.text("/fleets/")
    assert "Nothing matches" in pages.text("/fleets/?q=shop")


def test_a_strategy_shows_who_lands_where_and_who_is_left_out(world, azure, pages, shop):
    azure.add_member(shop.arm_id, "stray")
    world.sync()

    page = pages.text(f"/fleets/strategies/{shop.fields['strategy']}/")
    for text in ("prod-2", "Wait 10 min", "Release to production", "1 member in no stage", "stray"):
        assert text in page


def test_an_empty_list_blames_azure_only_for_what_comes_from_azure(pages):
    assert "Reading from Azure" in pages.text("/fleets/")
    assert "Choose New campaign" in pages.text("/campaigns/")
