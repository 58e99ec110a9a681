"""Requests that all pass the uniqueness check before any of them writes."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import requests

from tests.processes import eventually

HOOK = "http://127.0.0.1:9/"
STAGES = [{"name": "all", "groups": [{"name": "all"}]}]
NAMED = {
    "policies": ("approvals_policy", {}),
    "checks": ("approvals_check", {"kind": "http", "url": HOOK}),
    "destinations": ("notifications_destination", {"type": "webhook", "url": HOOK}),
}


def call_api(site, method, path, body=None):
    url = f"{site.url}/api/v1/{path}"
    return requests.request(method, url, json=body, headers=site.headers, timeout=60)


def get_row(site, path):
    return call_api(site, "GET", path).json()["results"][0]


def send_concurrently(site, table, calls):
    """Block writes to `table`, but not reads, until every call waits for a lock."""
    query = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor(len(calls)) as pool, psycopg.connect(site.postgres.url) as database:
        database.execute(f"LOCK TABLE {table} IN SHARE MODE")
        futures = [pool.submit(call_api, site, *call) for call in calls]
        eventually(lambda: database.execute(query).fetchone()[0] == len(calls))
    return sorted((future.result() for future in futures), key=lambda reply: reply.status_code)


def assert_single_success(responses):
    accepted, *rejected = responses
    assert accepted.ok, accepted.text
    for response in rejected:
        assert response.status_code in {400, 409}, response.text
        assert any(text in response.text for text in ("already", "has this name")), response.text


@pytest.mark.parametrize("collection", NAMED)
def test_create_and_rename(postgres_site, collection):
    table, fields = NAMED[collection]
    creation = ("POST", f"{collection}/", {"name": "same", **fields})
    assert_single_success(send_concurrently(postgres_site, table, [creation] * 3))

    rows = [call_api(postgres_site, *creation[:2], {"name": n, **fields}).json() for n in "ab"]
    renames = [("PATCH", f"{collection}/{row['id']}/", {"name": "renamed"}) for row in rows]
    assert_single_success(send_concurrently(postgres_site, table, renames))


@pytest.mark.parametrize("names", [("kim", "kim", "kim"), ("lee", "Lee", "LEE")])
def test_create_user(postgres_site, names):
    calls = [("POST", "users/", {"name": n, "role": "viewer", "is_service": True}) for n in names]

    assert_single_success(send_concurrently(postgres_site, "accounts_user", calls))


def test_create_role_mapping(postgres_site):
    call = ("POST", "role-mappings/", {"claim": "groups", "value": "ops", "role": "viewer"})

    assert_single_success(send_concurrently(postgres_site, "accounts_rolemapping", [call] * 3))


@pytest.mark.parametrize(
    ("collection", "table", "fields"),
    [
        ("strategies", "strategies_strategy", {"stages": STAGES}),
        ("auto-upgrade-profiles", "strategies_profile", {"channel": "Rapid"}),
        ("runs", "runs_run", {"upgrade_type": "NodeImageOnly"}),
    ],
)
def test_create_fleet_resource(postgres_site, collection, table, fields):
    fleet = get_row(postgres_site, "fleets/?name=shop")
    call = ("POST", f"{collection}/", {"name": "same", "fleet": fleet["id"], **fields})

    assert_single_success(send_concurrently(postgres_site, table, [call] * 3))


def test_create_fleet(postgres_site):
    subscription = get_row(postgres_site, "subscriptions/")["resource_id"].rpartition("/")[2]
    fields = {"subscription": subscription, "resource_group": "fleets", "location": "westeurope"}
    call = ("POST", "fleets/", {"name": "same", **fields})

    assert_single_success(send_concurrently(postgres_site, "fleets_fleet", [call] * 3))


def test_join_cluster(postgres_site):
    fields = {
        "fleet": get_row(postgres_site, "fleets/?name=shop")["id"],
        "cluster": get_row(postgres_site, "clusters/?name=unassigned")["id"],
    }
    calls = [("POST", "members/", {"name": name, **fields}) for name in ("a", "a", "b")]

    assert_single_success(send_concurrently(postgres_site, "fleets_member", calls))


def test_upserts_all_succeed(postgres_site):
    dates = {"released": "2030-01-02", "ends": "2031-01-02", "lts_ends": "2032-01-02"}
    for table, call in (
        ("clusters_supportcorrection", ("PUT", "support-calendar/1.50/", dates)),
        ("campaigns_feed", ("POST", "calendar/feed/")),
        ("accounts_token", ("POST", "tokens/", {"name": "same"})),
    ):
        responses = send_concurrently(postgres_site, table, [call] * 3)
        assert all(response.ok for response in responses), responses[-1].text
