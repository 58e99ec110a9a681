from concurrent.futures import ThreadPoolExecutor

import pytest
import time_machine
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from apps.accounts.services import issue_token
from apps.gateway import throttle
from apps.gateway.errors import Throttled


@pytest.mark.parametrize("size", [1001, 0, -1, "all"])
def test_a_page_size_out_of_range_is_refused(api, size):
    assert api.get("clusters/", page_size=1000)["count"] == 0
    assert "page_size Give a number from 1 to 1,000" in api.refusal(
        "clusters/", 400, "get", page_size=size
    )


def test_a_large_body_is_refused_in_the_api_and_in_pages(api, pages):
    api.post("sync/", padding=" " * 3_900_000)
    assert "limit of 4 MB" in api.refusal("sync/", 413, padding=" " * 4_000_000)

    response = pages.post("/sync/now/", {"file": SimpleUploadedFile("big", b" " * 4_000_000)})
    assert response.status_code == 413
    assert b"limit of 4 MB" in response.content


def test_form_limits_are_named(api, pages, shop):
    response = pages.post("/campaigns/new/", {"fleet": [shop.id] * 20_001})
    assert response.status_code == 400
    assert b"limit of 20,000 fields" in response.content

    labels = "\n".join(f"label{index}=x" for index in range(1001))
    response = pages.post(
        f"/fleets/members/{api.all('members')[0]['id']}/edit/", {"labels": labels}
    )
    assert b"no more than 1,000 lines" in response.content
    assert api.all("operations") == []


def test_one_caller_past_the_rate_holds_up_nobody_else(world, api, pages, client, settings):
    settings.REQUESTS_PER_MINUTE = 2
    world.clock.move_to(timezone.now().replace(minute=30, second=0))
    for _ in range(2):
        api.get("fleets/")
        pages.text("/pulse/")
        assert client.get("/accounts/login/").status_code == 200

    assert "limit of 2 requests a minute" in api.refusal("sync/", 429)
    assert "limit of 2 requests a minute" in pages.text("/pulse/", 429)
    assert 0 < int(client.get("/accounts/login/")["Retry-After"]) <= 60
    assert client.get("/healthz").status_code == 200
    world.api().get("fleets/")

    world.clock.shift(60)
    api.get("fleets/")


def test_invalid_tokens_share_one_limit_per_address(world, api, client, settings):
    def get_status(token, address="127.0.0.1"):
        headers = {"Authorization": f"Bearer {token}"}
        return client.get("/api/v1/fleets/", headers=headers, REMOTE_ADDR=address).status_code

    settings.REQUESTS_PER_MINUTE = 2
    world.clock.move_to(timezone.now().replace(minute=30, second=0))

    assert [get_status(f"invalid{index}") for index in range(4)] == [401, 401, 429, 429]
    assert get_status("invalid0", address="127.0.0.2") == 401
    assert client.get("/accounts/login/").status_code == 200
    api.get("fleets/")
    world.clock.shift(60)
    assert get_status("invalid0") == 401


def test_authorization_header_variants_get_no_limit_of_their_own(world, pages, client, settings):
    def list_statuses(http_client, values):
        responses = [http_client.get("/api/v1/me/", headers={"Authorization": v}) for v in values]
        return [response.status_code for response in responses]

    settings.REQUESTS_PER_MINUTE = 2
    world.clock.move_to(timezone.now().replace(minute=30, second=0))
    token = issue_token(user=pages.user)

    spellings = [f"Bearer {token}", f"bearer {token}", f"BEARER  {token}"]
    assert list_statuses(client, spellings) == [200, 200, 429]
    assert list_statuses(pages, ["Basic a", "Basic b", "Basic c"]) == [200, 200, 429]


def test_a_throttled_listing_of_runs_waits_as_long_as_azure_asks(world, shop):
    world.azure.fail("GET", "/updateRuns$", status=429, seconds=120)
    world.azure.clear_requests()
    world.sync()
    world.work(100, step=20)

    listings = [each for each in world.azure.requests if each.path.endswith("/updateRuns")]
    assert [each.status for each in listings] == [429]


def test_workers_share_azures_limit(redis_server, settings):
    shared = {"BACKEND": "fleetweb.cache.ForgivingRedis", "LOCATION": redis_server.url}
    settings.CACHES = {**settings.CACHES, "default": shared}
    with time_machine.travel(timezone.now(), tick=False) as clock, ThreadPoolExecutor(8) as pool:
        granted = pool.map(lambda _: throttle.take_aks_calls("north", 10), range(16))
        assert sum(granted) == throttle.AKS_BURST
        clock.shift(3)
        assert throttle.take_aks_calls("north", 10) == 3

        throttle.pause("listing", 60)
        throttle.pause("listing", 1)
        clock.shift(5)
        with pytest.raises(Throttled):
            throttle.check("listing")
