import csv
import io

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from apps.audit import log
from apps.audit.models import Entry


def assert_append_only():
    log.record("noted", actor="ada", subject="As it was")
    by_vendor = {
        "sqlite": "REPLACE INTO audit_entry SELECT * FROM audit_entry",
        "postgresql": "TRUNCATE audit_entry",
    }
    attempts = ("UPDATE audit_entry SET subject = ''", "DELETE FROM audit_entry")
    for sql in (*attempts, by_vendor[connection.vendor]):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
            connection.cursor().execute(sql)
    assert [each.subject for each in Entry.objects.all()] == ["As it was"]


def test_the_database_refuses_to_change_or_remove_an_entry(db):
    assert_append_only()


def test_a_flush_empties_the_log_and_leaves_it_protected(transactional_db):
    log.record("noted", actor="ada", subject="Flushed")
    call_command("flush", interactive=False)
    assert_append_only()


def test_an_entry_carries_the_id_of_its_request(world, api, shop):
    path = f"/api/v1/members/{api.one('members', name='prod-1')['id']}/"
    response = api.client.patch(path, {"group": "late"}, headers={"X-Request-ID": "chosen"})
    world.work()

    entry = api.one("audit", request_id=response["X-Request-ID"])
    assert (entry["action"], len(entry["request_id"])) == ("member.edit", 32)
    assert api.one("audit", action="member.edit.done")["request_id"] == ""


def test_before_and_after_show_as_the_fields_that_differ(api, pages):
    canary, prod = {"name": "canary", "wait": 0}, {"name": "prod", "wait": 60}
    before = {"owner": "<b>bo</b>", "same": "unchanged", "stages": [prod]}
    after = {"owner": "cy", "same": "unchanged", "stages": [canary, prod]}
    log.record("noted", actor="ada", subject="A note", before=before, after=after)

    assert [tuple(each.values()) for each in api.one("audit", action="noted")["changes"]] == [
        ("owner", "<b>bo</b>", "cy"),
        ("stages", "prod", "canary, prod"),
        ("stages[canary].wait", "", "0"),
    ]
    page = pages.text("/activity/audit/")
    assert "<del>&lt;b&gt;bo&lt;/b&gt;</del> <ins>cy</ins>" in page
    assert "unchanged" not in page
    [row] = csv.DictReader(io.StringIO(pages.text("/activity/audit/?action=noted&format=csv")))
    assert row["Change"].startswith("owner: <b>bo</b> → cy; stages: ")


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("actor=bo", {"Monday's"}),
        ("action=run", {"Tuesday's"}),
        ("first_day=2027-01-05", {"Tuesday's"}),
        ("last_day=2027-01-04", {"Monday's"}),
        ("first_day=2027-01-04&last_day=2027-01-05", {"Monday's", "Tuesday's"}),
        ("first_day=soon", set()),
    ],
)
def test_the_page_filters_by_actor_action_and_day(world, pages, query, shown):
    log.record("fleet.edit", actor="bo", subject="Monday's")
    world.clock.shift(86400)
    log.record("run.stop", actor="cy", subject="Tuesday's")

    page = pages.text(f"/activity/audit/?{query}").replace("&#x27;", "'")
    assert {each for each in ("Monday's", "Tuesday's") if each in page} == shown


def test_the_menus_name_nobody_out_of_reach(world, shop):
    log.record("fleet.edit", actor="insider", subject="Here", key=shop.arm_id.lower())
    log.record("secret.edit", actor="outsider", subject="Elsewhere")

    page = world.pages("viewer", scope=shop.arm_id).text("/activity/audit/")
    assert ("insider" in page, "outsider" in page, "secret" in page) == (True, False, False)
