"""Whatever goes wrong around a write, Azure is asked until it acts, and not after."""

from datetime import timedelta

import pytest

from apps.gateway import azure as gateway

FAULTS = [
    {"status": 500},
    {"status": 500, "after": True},
    {"status": 504, "after": True},
    {"status": 429, "seconds": 3},
    {"status": 401},
    {"kind": "drop"},
    {"kind": "drop", "after": True},
    {"kind": "malformed"},
]
slow_to_show = pytest.mark.azure(start_delay=timedelta(seconds=10))


def sent(azure, method, ending=""):
    return [each for each in azure.requests if each.method == method and each.path.endswith(ending)]


def times_to_send(fault):
    return 1 if fault.get("after") or fault.get("kind") == "malformed" else 2


@slow_to_show
@pytest.mark.parametrize("fault", FAULTS, ids=str)
@pytest.mark.parametrize(("method", "ending"), [("PUT", "/spring"), ("POST", "/start")])
def test_a_launch(world, azure, api, shop, fault, method, ending):
    azure.fail(method, f"{ending}$", **fault)
    shop.launch()
    world.work(60, step=3)

    assert len(sent(azure, method, ending)) == times_to_send(fault)
    assert len(world.writes("/spring")) == len(world.writes("/start")) == 1
    assert (api.one("operations")["state"], api.one("runs")["state"]) == ("done", "Running")


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_an_approval(world, azure, api, shop, fault):
    _, gate = shop.at_gate()
    azure.fail("PATCH", "/gates/", **fault)
    api.post(f"gates/{gate['id']}/approve/")
    world.work(45, step=3)

    assert len(sent(azure, "PATCH")) == times_to_send(fault)
    assert api.one("gates")["state"] == "Completed"
    assert api.one("operations", kind="gate.approve")["state"] == "done"


def test_a_double_click(world, api, shop):
    run = shop.launch()
    shop.launch(status=409)
    api.post(f"runs/{run['id']}/start/", 409)
    world.work()
    api.post(f"runs/{run['id']}/start/", 409)
    world.wait(minutes=31)
    approve = f"gates/{api.one('gates')['id']}/approve/"
    api.post(approve)
    api.post(approve, 409)
    world.work()
    api.post(approve, 409)

    assert [each.method for each in world.writes()] == ["PUT", "POST", "PATCH"]


@slow_to_show
def test_a_task_that_is_delivered_again_and_again(world, azure, shop):
    shop.launch()
    for _ in range(15):
        world.beat()
        world.queue.extend(list(world.queue) * 2)
        world.work(1)

    assert len(sent(azure, "PUT")) == len(sent(azure, "POST", "/start")) == 1


def test_a_task_that_the_broker_lost(world, api, shop):
    shop.launch()
    world.beat()
    world.queue.clear()
    world.work(26, step=2)

    assert api.one("runs")["state"] == "Running"


@slow_to_show
@pytest.mark.parametrize("after_sending", [False, True])
def test_a_worker_that_dies_at_the_start(world, azure, api, shop, monkeypatch, after_sending):
    send = gateway.send

    def die(write):
        if write.verb != "start" or after_sending:
            reply = send(write)
        if write.verb == "start":
            raise SystemExit
        return reply

    shop.launch()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(gateway, "send", die)
        world.work()
    world.work(70, step=5)

    assert len(sent(azure, "POST", "/start")) == 1
    assert (api.one("operations")["state"], api.one("runs")["state"]) == ("done", "Running")


def test_a_restart_that_fails_again_before_we_look_is_not_repeated(world, azure, api, shop):
    run = shop.launch(start=False)
    world.work()
    azure.change_cluster(shop.clusters["canary-1"], drain_failure=True)
    azure.start(shop.run_arm_id)
    world.wait(hours=1)
    azure.fail("POST", "/start$", status=500, after=True)

    api.post(f"runs/{run['id']}/start/")
    world.work(3)
    world.wait(hours=1)
    world.work(40, step=4)

    assert len(sent(azure, "POST", "/start")) == 1
    assert api.one("runs")["state"] == "Failed"


def test_a_write_that_never_takes_is_a_failure_in_the_end(world, azure, api, shop):
    azure.fail("POST", "/start$", status=500, times=None)
    shop.launch()
    world.work(240, step=8)

    assert len(sent(azure, "POST", "/start")) == 5
    assert (api.one("operations")["state"], api.one("runs")["state"]) == ("failed", "NotStarted")


def test_retry_after_is_honoured(world, azure, shop):
    azure.fail("PUT", "/spring$", status=429, seconds=20)
    shop.launch()
    world.work(30)

    first, second = sent(azure, "PUT")
    assert timedelta(seconds=20) <= second.time - first.time < timedelta(seconds=25)


def test_writes_name_the_version_that_was_checked(world, shop):
    shop.launch()
    world.work()

    create, start = ({k.lower(): v for k, v in each.headers.items()} for each in world.writes())
    assert create["if-none-match"] == "*"
    assert start["if-match"].startswith('"')


def test_read_only_sends_no_write_not_even_one_recorded_earlier(world, azure, api, shop, settings):
    shop.launch()
    settings.READ_ONLY = True
    world.work()

    assert "read-only" in api.refusal("runs/", **shop.fields, name="other")
    assert {each.method for each in azure.requests} == {"GET"}
