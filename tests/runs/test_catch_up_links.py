"""A catch-up run refers to its original run by foreign key."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from apps.runs.models import Run


@pytest.fixture
def finish_run(world, shop):
    def finish_run(**fields):
        run = shop.launch(strategy=None, exclude=["prod-2"], **fields)
        world.work()
        world.wait(hours=2)
        return run["id"]

    return finish_run


def test_original_and_catch_up_link_to_each_other(api, pages, finish_run):
    original_id = finish_run()

    catch_up = api.post(f"runs/{original_id}/catch-up/")

    assert catch_up["original_run"] == original_id
    assert api.get(f"runs/{original_id}/")["catch_up_runs"] == [catch_up["id"]]
    assert f'"/runs/{catch_up["id"]}/">spring-catch-up-1<' in pages.text(f"/runs/{original_id}/")
    assert f'on <a href="/runs/{original_id}/">spring<' in pages.text(f"/runs/{catch_up['id']}/")


def test_run_with_catch_up_name_is_not_linked(world, api, shop, finish_run):
    original_id = finish_run()
    unrelated = shop.launch(name="spring-catch-up-1", start=False)
    world.work()

    catch_up = api.post(f"runs/{original_id}/catch-up/")

    assert (unrelated["original_run"], catch_up["name"]) == (None, "spring-catch-up-2")
    assert api.get(f"runs/{original_id}/")["catch_up_runs"] == [catch_up["id"]]


def test_migration_links_stored_runs_by_generated_name(shop):
    def create_run(name, version="1.36.3", requested_by="ada"):
        fields = {"kubernetes_version": version, "requested_by": requested_by, "state": "Completed"}
        key = f"{name}/{Run.objects.count()}"
        return Run.objects.create(fleet_id=shop.id, key=key, name=name, **fields).pk

    deleted, first = create_run("spring"), create_run("spring-catch-up-1")
    recreated, second = create_run("spring"), create_run("spring-catch-up-2")
    long_name, truncated = create_run("x" * 50), create_run(f"{'x' * 37}-catch-up-1")
    create_run("spring-catch-up-3", requested_by="")
    create_run("spring-catch-up-4", version="1.37.1")

    migration = import_module("apps.runs.migrations.0004_link_catch_up_runs")
    migration.link_catch_up_runs(apps, SimpleNamespace(connection=connection))

    links = Run.objects.exclude(original_run=None).values_list("pk", "original_run")
    assert dict(links) == {first: deleted, second: recreated, truncated: long_name}
