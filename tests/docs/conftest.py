"""A real bash whose `fleetweb`, `sleep` and HTTP calls are all served by the test's own world."""

import os
import subprocess
from io import StringIO
from itertools import count

import pytest
from django.core.management import call_command
from django.test import Client
from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.processes import need

PRELUDE = r"""
fleetweb() { printf '%s\n' "$@" | curl -sS --fail-with-body --data-binary @- "$FLEETWEB_URL/run"; }
sleep() { curl -sS --fail-with-body "$FLEETWEB_URL/sleep"; }
"""
MOST_SLEEPS = 60


@pytest.fixture
def shell(world, tmp_path, monkeypatch):
    """Runs a script in `tmp_path`, and returns its output. Each `sleep` lets minutes pass."""
    need("curl", "curl"), need("jq", "jq")
    monkeypatch.chdir(tmp_path)
    sleeps = count()

    @Request.application
    def answer(request):
        if request.path == "/sleep":
            world.clock.shift(120)
            world.work(2)
            return Response() if next(sleeps) < MOST_SLEEPS else Response("It waits for ever.", 508)
        if request.path == "/run":
            call_command(*request.get_data(as_text=True).splitlines(), stdout=(said := StringIO()))
            return Response(said.getvalue())
        body, kind, headers = request.get_data(), request.content_type, dict(request.headers)
        reply = Client().generic(request.method, request.full_path, body, kind, headers=headers)
        return Response(reply.getvalue(), reply.status_code)

    # Requests are answered on this thread, which alone sees the test's database.
    with make_server("127.0.0.1", 0, answer) as server:
        server.timeout = 0.02
        env = {**os.environ, "no_proxy": "*", "FLEETWEB_URL": f"http://127.0.0.1:{server.port}"}

        def run(script):
            command, log = ["bash", "-euo", "pipefail", "-c", PRELUDE + script], tmp_path / "said"
            with log.open("w") as output:
                bash = subprocess.Popen(command, env=env, stdout=output, stderr=output)
            while bash.poll() is None:
                server.handle_request()
            assert bash.returncode == 0, log.read_text()
            return log.read_text()

        yield run
