"""Every GET route, with every ID, as someone whose role covers only part of the estate."""

import re
from itertools import product
from uuid import uuid4

import pytest
from django.apps import apps
from django.urls import URLResolver, get_resolver

from apps.clusters.models import Cluster
from apps.fleets.models import Fleet
from apps.mirror.models import Resource
from apps.operations.models import Operation
from apps.planning.windows import AUTO_UPGRADE
from tests.estates import GATE, TARGET

HERE, THERE = "11111111-1111-4111-8111-111111111111", "22222222-2222-4222-8222-222222222222"
# The second fleet's ID begins with the first's.
FLEETS = {"home": HERE, "home-nextdoor": HERE, "faraway": THERE}
PARAMETER = re.compile(r"\(\?P<(\w+)>.*?\)|<(?:\w+:)?(\w+)>")
# They hold no data, and take long to build.
STATIC = {"/api/v1/schema/", "/api/v1/docs/", "/account/time-zone/"}


@pytest.fixture
def estate(world, api):
    """Everything in a fleet has the fleet's name in its own."""
    azure = world.azure
    azure.add_subscription(THERE, "faraway")
    for name, subscription in FLEETS.items():
        fleet = azure.add_fleet(name, subscription=subscription, resource_group=name)
        place = {"subscription": subscription, "resource_group": name}
        azure.add_member(fleet, f"{name}-aks", name, {"team": name}, **place)
        stages = [{"name": name, "beforeGates": [GATE], "groups": [{"name": name}]}]
        azure.add_profile(fleet, name, strategy=azure.add_strategy(fleet, name, stages))
    azure.add_member(fleet, "lent", "faraway", subscription=HERE)
    azure.add_cluster("faraway-loose", subscription=THERE)
    world.sync()
    for strategy in api.all("strategies"):
        run = {"name": strategy["name"], "upgrade_type": "Full", "kubernetes_version": TARGET}
        api.post("runs/", fleet=strategy["fleet"], strategy=strategy["id"], start=True, **run)
    world.work()
    azure.deny(THERE)
    world.sync()


def routes(resolver=None, prefix="/"):
    for route in (resolver or get_resolver()).url_patterns:
        path = prefix + str(route.pattern).strip("^$")
        yield from routes(route, path) if isinstance(route, URLResolver) else [path]


def every_url():
    models = [each for each in apps.get_models() if issubclass(each, Resource | Operation)]
    ids = sorted({pk for model in models for pk in model.objects.values_list("pk", flat=True)})
    words = {"name": ["home-aks", AUTO_UPGRADE], "batch": [uuid4()]}
    for route in set(routes()) - STATIC:
        names = ["".join(match) for match in PARAMETER.findall(route)]
        choices = [ids if name == "pk" else words.get(name, ids[:1]) for name in names]
        for values in product(*choices):
            yield PARAMETER.sub("{}", route).format(*values)


def sightings(browser, words):
    far, found = Fleet.objects.get(name="faraway"), set()
    picks = "&".join(f"pick={pk}" for pk in Cluster.objects.values_list("pk", flat=True))

    def look(url):
        response = browser.get(url)
        shown = f"{response.headers} {response.getvalue().decode(errors='replace')}"
        found.update((url, word) for word in words if word in shown)
        return shown

    for url in every_url():
        if "format=csv" in look(url):
            look(f"{url}?format=csv")
        if not re.search(r"/\d+/", url):
            look(f"{url}?fleet={far.pk}&{picks}")
    return found


@pytest.mark.parametrize(
    ("scope", "own", "foreign"),
    [
        ("fleet", "home-aks", {"nextdoor", "faraway", THERE}),
        ("subscription", "home-nextdoor-aks", {"faraway", THERE}),
    ],
)
def test_a_scoped_user_sees_no_name_from_elsewhere(world, estate, scope, own, foreign):
    key = Fleet.objects.get(name="home").key if scope == "fleet" else f"/subscriptions/{HERE}"

    found = sightings(world.pages("admin", scope=key), {own, *foreign})

    assert {("/clusters/?format=csv", own), ("/api/v1/members/", own)} <= found
    assert sorted(each for each in found if each[1] in foreign) == []
