from types import SimpleNamespace

import pytest
from werkzeug.wrappers import Request, Response

from tests.replay import served


@pytest.fixture
def policy(api, shop):
    """Two people, neither of whom launched, for stage `prod` of fleet `shop`."""

    def policy(**changes):
        fields = {"name": "Production", "scope": shop.arm_id, "stage": "prod", **changes}
        return api.post("policies/", 201, **fields)

    return policy


@pytest.fixture
def board(world, api):
    """Two approvers."""
    bo, cy = (world.api("approver", name=name) for name in ("bo", "cy"))

    def approve(request=None):
        request = request or api.one("approvals", state="open")
        for each in (bo, cy):
            each.post(f"approvals/{request['id']}/approve/")
        world.work(8)

    return SimpleNamespace(bo=bo, cy=cy, approve=approve)


@pytest.fixture
def service():
    """Stands in for a health endpoint and for Prometheus."""
    state = SimpleNamespace(status=200, body="ok", requests=[])

    def app(environ, respond):
        state.requests.append(Request(environ))
        return Response(state.body, state.status)(environ, respond)

    with served(app) as port:
        state.url = f"http://127.0.0.1:{port}"
        yield state
