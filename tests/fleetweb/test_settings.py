import logging

import pytest
from django.core.exceptions import ImproperlyConfigured

from fleetweb import environment, logs, startup

SHARED = {"DATABASE_URL": "postgres://127.0.0.1:9/x", "REDIS_URL": "redis://127.0.0.1:9"}


def test_the_deployment_check_is_clean_with_an_https_url(installation):
    command = ("check", "--deploy", "--fail-level", "WARNING")

    checked = installation.run(*command, FLEETWEB_URL="https://fleetweb.example.com")
    assert "no issues (2 silenced)" in checked.stdout  # HSTS subdomains and preload.


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"REDIS_URL": ""}, "need REDIS_URL"),
        ({"FLEETWEB_SECRET_KEY": ""}, "same value for every process"),
        ({"FLEETWEB_SECRET_KEY": "changeme"}, "too weak"),
    ],
)
def test_separate_processes_need_shared_settings(monkeypatch, settings, env, cause):
    for name, value in (SHARED | env).items():
        monkeypatch.setenv(name, value)
    settings.SECRET_KEY = env.get("FLEETWEB_SECRET_KEY") or settings.SECRET_KEY

    with pytest.raises(ImproperlyConfigured, match=cause):
        startup.require_shared_settings()


def test_a_database_that_is_not_there_is_one_line_without_its_password(installation):
    url = "postgres://ada:hunter2@127.0.0.1:9/x"

    [line] = installation.run("serve", check=False, DATABASE_URL=url).stderr.splitlines()
    assert "Check DATABASE_URL" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("DATABASE_URL", "mysql://a:hunter2@db/x", environment.postgres),
        ("DATABASE_URL", "postgres://a:hunter2/x@db/x", environment.postgres),
        ("DATABASE_URL", "postgres://a:hunter2@db", environment.postgres),
        ("REDIS_URL", "hunter2@redis:6379", environment.redis_url),
        ("FLEETWEB_METRICS_TOKEN", "hunter2", environment.metrics_token),
    ],
)
def test_a_bad_setting_is_named_but_not_quoted(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)

    with pytest.raises(ImproperlyConfigured, match=name) as refusal:
        read()
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("formatter", [logs.Plain(), logs.Json()])
@pytest.mark.parametrize(
    "text",
    [
        "Cannot connect to redis://:hunter2@redis/0",
        "No answer from https://azure.invalid/operations/1?api-version=1&s=hunter2",
        "Authorization: Bearer hunter2",
        "Forbidden: /setup/hunter2/",
        "GET '/calendar/feed/hunter2.ics'",
    ],
)
def test_a_log_line_hides_secrets_even_in_a_traceback(formatter, text):
    error = ValueError(text)
    record = logging.makeLogRecord({"msg": text, "exc_info": (ValueError, error, None)})

    line = formatter.format(record)
    assert line.count("[hidden]") == 2
    assert "hunter2" not in line
