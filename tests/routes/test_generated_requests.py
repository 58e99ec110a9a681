"""Schemathesis against our own schema. No worker runs, so nothing that it stores is ever called."""

import os

import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.routes.routes import calls
from tests.routes.visitors import Visitor, undone

EXAMPLES = int(os.environ.get("FLEETWEB_TEST_EXAMPLES", 2))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def failures_of(operation, known, headers):
    """Random IDs would get no further than a 404, so each case names something that exists."""
    failures = {}

    def attempt(case):
        try:
            with undone():
                case.call_and_validate(headers=headers, checks=CHECKS)
        except FailureGroup as group:
            for each in group.exceptions:
                failures[str(each)[:300]] = f"{case.query!a} {case.body!a}"[:300]

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy())
    def generate(case):
        case.path_parameters = {**case.path_parameters, **path}
        if isinstance(case.body, dict) and isinstance(known.body, dict):
            case.body |= {k: v for k, v in known.body.items() if k in {"fleet", "clusters"}}
        attempt(case)

    found = resolve(known.url.partition("?")[0]).kwargs
    path = {"id" if name == "pk" else name: value for name, value in found.items()}
    query = dict(each.split("=") for each in known.url.partition("?")[2].split("&") if each)
    body = {"body": known.body} if known.body and operation.body else {}
    attempt(operation.Case(path_parameters=path, query=query, **body))
    generate()
    return [f"{operation.label} {sent}: {failure}" for failure, sent in failures.items()]


def test_no_request_causes_a_500_or_a_reply_outside_the_schema(estate, request):
    # As Django's test client does, or each request would end the test's transaction.
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    admin = Visitor(estate.api.user)
    schema = schemathesis.openapi.from_wsgi(
        "/api/v1/schema/?format=json", get_wsgi_application(), headers=admin.headers
    )

    failures, tried = [], set()
    for call in calls(estate.ids):
        if call.is_api:
            operation = schema.find_operation_by_path(call.method, call.url.partition("?")[0])
            if operation:
                tried.add(operation.label)
                failures += failures_of(operation, call, admin.headers)

    assert not failures, "\n".join(failures)
    assert tried == {each.ok().label for each in schema.get_all_operations()}
