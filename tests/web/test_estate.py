import html
import re

from apps.simulator.clusters import Pool


def test_every_count_leads_to_that_many_clusters(world, azure, pages, shop):
    azure.add_cluster("old", "1.34.7", lts=True, pools=[Pool(name="batch", version="1.33.9")])
    azure.add_member(shop.arm_id, azure.arc_id("till"))
    world.sync()

    page = pages.text("/clusters/estate/")

    assert "86 days left" in page
    assert 'batch <span class="version">1.33.9' in page
    links = re.findall(r'href="(/clusters/\?[^"]+)">(\d+)<', page)
    assert len(links) == 6
    for url, number in links:
        assert pages.get(html.unescape(url)).context["listing"].rows.count() == int(number)


def test_correcting_the_calendar(world, pages):
    url = "/clusters/support/correct/?minor=1.35"
    dates = pages.get(url).context["form"].initial | {"reason": "<b>Extended</b>"}
    assert world.pages("operator").post(url, dates).status_code == 403
    assert "cannot end before" in pages.post(url, dates | {"ends": "2030-01-01"}).text

    page = pages.post(url, dates | {"ends": "2027-05-05"}, follow=True).text
    assert "5 May 2027" in page
    assert "&lt;b&gt;Extended" in page
    assert "5 May 2027" not in pages.post("/clusters/support/1.35/reset/", follow=True).text
