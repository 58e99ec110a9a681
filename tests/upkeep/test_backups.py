"""The demo database goes into SQLite and from there into PostgreSQL, by the real commands."""

import gzip
import json
import sqlite3
import stat
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import psycopg
import pytest

from apps.outbound.secrets import Secret
from tests.processes import Installation
from tests.upkeep.demo_database import BACKUP, CHECK_SECRET, DESTINATION_URL, KEY

NEW_KEY = KEY[::-1]
ENCRYPTED = {"approvals_check", "notifications_destination"}


def tables_in(file):
    with gzip.open(file, "rt") as text:
        lines = islice(map(json.loads, text), 1, None)
        return {
            heading["table"]: {**heading, "rows": list(islice(lines, heading["rows"]))}
            for heading in lines
        }


def install(folder):
    installation = Installation(folder, None, "http://127.0.0.1:9")
    installation.env["FLEETWEB_SECRET_KEY"] = KEY
    return installation


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    installation = install(tmp_path_factory.mktemp("restored"))
    installation.said = installation.run("restore", BACKUP).stdout
    with closing(sqlite3.connect(installation.folder / "data/fleetweb.sqlite3")) as database:
        installation.ask = lambda query: database.execute(query).fetchall()
        yield installation


def test_this_version_opens_the_demo_database(restored, settings):
    settings.SECRET_KEY = KEY

    assert restored.ask("SELECT username FROM accounts_user ORDER BY id") == [("ada",), ("bo",)]
    assert restored.ask("SELECT comment FROM approvals_vote") == [("Looks good ✓",)]
    [(check,)] = restored.ask("SELECT authorization FROM approvals_check")
    assert Secret(check).reveal() == CHECK_SECRET
    present = {name for (name,) in restored.ask("SELECT name FROM sqlite_master")}
    for name, table in tables_in(BACKUP).items():
        if name in present:
            assert restored.ask(f"SELECT count(*) FROM {name}")[0][0] >= len(table["rows"]), name


def test_restore_withdraws_votes_with_old_digest(restored):
    rows = restored.ask("SELECT state, reason LIKE '%asks for them again%' FROM approvals_ballot")

    assert rows == [("withdrawn", True)] * 2


def test_what_was_under_way_does_not_go_on_by_itself(restored):
    [(state, why)] = restored.ask(
        "SELECT state, error FROM operations_operation WHERE key LIKE '%/unsent'"
    )

    assert state == "failed"
    assert "may have reached Azure" in why
    assert restored.ask("SELECT state FROM campaigns_campaign") == [("paused",)]
    assert restored.ask("SELECT held_until < '9999-01' FROM campaigns_campaign") == [(1,)]
    assert "unsent" in restored.said
    assert "campaign Summer" in restored.said


def test_the_move_to_postgres_keeps_every_row_even_under_a_new_key(restored, postgres, settings):
    there = {"DATABASE_URL": postgres.url, "FLEETWEB_SECRET_KEY": NEW_KEY}
    restored.run("backup", "before.gz")
    restored.run("restore", "before.gz", FLEETWEB_SECRET_KEY_FALLBACKS=KEY, **there)
    restored.run("backup", "after.gz", **there)

    before, after = (tables_in(restored.folder / name) for name in ("before.gz", "after.gz"))
    assert "backup.restore" in after["audit_entry"]["rows"].pop()
    after["audit_entry"]["last"] -= 1
    # Secrets are encrypted afresh, and an open campaign is woken.
    for name in before.keys() - ENCRYPTED - {"campaigns_campaign"}:
        assert after[name] == before[name], name
    assert stat.S_IMODE((restored.folder / "after.gz").stat().st_mode) == 0o600

    settings.SECRET_KEY = NEW_KEY
    with psycopg.connect(postgres.url) as database:
        # The library stamps this one on every save.
        query = "SELECT created FROM knox_authtoken ORDER BY created"
        times = [datetime.fromisoformat(at).replace(tzinfo=UTC) for (at,) in restored.ask(query)]
        assert [at for (at,) in database.execute(query)] == times
        assert any(at.microsecond % 1000 for at in times)
        [(url,)] = database.execute("SELECT url FROM notifications_destination")
        assert Secret(url).reveal() == DESTINATION_URL
        # Policy 2 was deleted.
        assert database.execute("SELECT nextval('approvals_policy_id_seq')").fetchone() == (3,)


def test_a_database_with_rows_is_left_alone(restored):
    refused = restored.run("restore", BACKUP, check=False)

    assert refused.returncode == 1
    assert "not empty" in refused.stderr


def test_another_key_is_explained_before_anything_is_loaded(tmp_path):
    refused = install(tmp_path).run("restore", BACKUP, check=False, FLEETWEB_SECRET_KEY=NEW_KEY)

    assert "does not open the backup's secrets" in refused.stderr
    assert (tmp_path / "data/fleetweb.sqlite3").stat().st_size == 0


def test_a_backup_that_was_cut_short_loads_nothing(tmp_path):
    (tmp_path / "short.gz").write_bytes(BACKUP.read_bytes()[:-200])

    assert "is damaged" in install(tmp_path).run("restore", "short.gz", check=False).stderr
    with closing(sqlite3.connect(tmp_path / "data/fleetweb.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM accounts_user").fetchone() == (0,)
