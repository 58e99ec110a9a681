"""One server for the tests of lost input, and a signed-in page on a slow network."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
import requests

from apps.simulator.app import Simulator
from apps.simulator.server import serve
from tests.processes import Installation, launch_browser
from tests.web.browser.slow_page import MEMBER_NAMES, PASSWORD, USERNAME, SlowPage
from tests.web.submissions import read_form

FLEET_MEMBERS = {
    "shop": MEMBER_NAMES,
    "bulk": ["east-0", "east-1", "west-0", "west-1"],
    "solo": ["east-0"],
    "pair": ["east-0", "west-0"],
}
STRATEGY_GROUPS = {"all": ["east", "west"], "east-only": ["east"], "west-first": ["west", "east"]}


def create_admin(setup_url):
    with requests.Session() as session:
        values = read_form(session.get(setup_url, timeout=60))
        values |= {"name": USERNAME, "password": PASSWORD, "again": PASSWORD}
        response = session.post(setup_url, values, allow_redirects=False, timeout=60)
        assert response.status_code == 302


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """Tests share this server, so each one that changes a fleet has its own."""
    azure = Simulator(lambda: datetime.now(UTC))
    clusters = {}
    for fleet_name, names in FLEET_MEMBERS.items():
        fleet = azure.add_fleet(fleet_name)
        for name in names:
            clusters[fleet_name, name] = azure.add_cluster(f"{fleet_name}-{name}")
            azure.add_member(fleet, clusters[fleet_name, name], name.partition("-")[0], name=name)
        for name, groups in STRATEGY_GROUPS.items():
            stages = [{"name": group, "groups": [{"name": group}]} for group in groups]
            azure.add_strategy(fleet, name, stages)
    with serve(azure) as endpoint:
        installation = Installation(tmp_path_factory.mktemp("server"), azure, endpoint)
        installation.run("sync")
        try:
            server = installation.start("serve", says=r"http://\S+/setup/\S+")
            create_admin(server.url)
            yield SimpleNamespace(
                url=server.url.partition("/setup/")[0], azure=azure, clusters=clusters
            )
            assert "Traceback" not in server.output()
        finally:
            installation.stop()


@pytest.fixture(scope="module")
def shared_browser():
    with launch_browser() as chromium:
        yield chromium


@pytest.fixture
def slow_page(shared_browser, shared_server):
    session = SlowPage(shared_browser, shared_server.url)
    yield session
    session.page.context.close()
    assert session.script_errors == []
