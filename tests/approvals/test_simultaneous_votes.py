"""Twenty people vote in the same instant, on a real server with PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import requests

from tests.estates import GATE
from tests.processes import eventually

ADD_PEOPLE = """
from apps.accounts.services import add_user, issue_token
for n in range(21):
    print(issue_token(user=add_user(name=f"u{n}", role="approver" if n else "admin")))
"""


def test_they_release_a_gate_once_and_never_below_quorum(postgres, installation):
    azure = installation.azure
    fleet = azure.add_fleet()
    azure.add_member(fleet, "web", "prod", duration=timedelta(hours=1))
    stages = [{"name": "prod", "groups": [{"name": "prod"}], "beforeGates": [GATE]}]
    azure.add_run(fleet, stages=stages, start=True)
    installation.env["DATABASE_URL"] = postgres.url
    installation.run("migrate")
    admin, *voters = installation.run("shell", "-v0", "-c", ADD_PEOPLE).stdout.split()
    server = installation.start("serve")

    def call(token, path, **body):
        url, headers = f"{server.url}/api/v1/{path}", {"Authorization": f"Bearer {token}"}
        return requests.request("POST" if body else "GET", url, json=body or None, headers=headers)

    def vote_together(tokens):
        together = threading.Barrier(len(tokens))

        def vote(token):
            together.wait()
            return call(token, f"gates/{gate['id']}/approve/", comment="Go").status_code

        with ThreadPoolExecutor(len(tokens)) as pool:
            return sorted(pool.map(vote, tokens))

    [gate] = eventually(lambda: call(admin, "gates/").json()["results"])
    assert call(admin, "policies/", name="Five", approvals=5).status_code == 201

    assert vote_together(voters[:4] * 5) == [202] * 4 + [409] * 16
    assert call(admin, "operations/").json()["count"] == 0

    assert vote_together(voters) == [202] + [409] * 19
    eventually(lambda: call(admin, "operations/?state=done").json()["count"])
    assert [each.method for each in azure.requests if each.method != "GET"] == ["PATCH"]
