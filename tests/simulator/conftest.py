import pytest
import requests
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.mgmt.containerservicefleet import ContainerServiceFleetMgmtClient
from werkzeug.test import Client

from apps.simulator.app import Simulator
from apps.simulator.builder import SUBSCRIPTION
from apps.simulator.server import serve
from apps.simulator.wire import PREVIEW_API
from tests.simulator.support import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def simulator(clock):
    return Simulator(clock)


@pytest.fixture
def fleet(simulator):
    return simulator.add_fleet()


@pytest.fixture
def ask(simulator):
    """Send a request straight to the WSGI application."""

    def send(method, path, body=None, *, headers=None, **query):
        query = {"api-version": PREVIEW_API, **query}
        client = Client(simulator)
        return client.open(path, method=method, json=body, headers=headers, query_string=query)

    return send


@pytest.fixture
def url(simulator):
    with serve(simulator) as base_url:
        yield base_url


@pytest.fixture
def http():
    with requests.Session() as session:
        session.trust_env = False
        session.params = {"api-version": PREVIEW_API}
        yield session


@pytest.fixture
def sdk(url):
    with ContainerServiceFleetMgmtClient(
        object(),
        SUBSCRIPTION,
        base_url=url,
        authentication_policy=SansIOHTTPPolicy(),
        polling_interval=0,
        retry_total=0,
    ) as client:
        yield client
