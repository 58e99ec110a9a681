import json

import pytest

from tests.outbound.receiver import Receiver


class Hook(Receiver):
    def heard(self, kind):
        payloads = [json.loads(request.body) for request in self.requests]
        return [each["data"] for each in payloads if each["type"] == kind]


@pytest.fixture
def receiver():
    with Hook() as receiver:
        yield receiver


@pytest.fixture
def add(api, receiver):
    def add(name="ops", status=201, **fields):
        fields = {"name": name, "type": "webhook", "url": receiver.url, **fields}
        return api.post("destinations/", status, **fields)

    return add


@pytest.fixture
def hook(world, add, receiver):
    """A receiver of every event."""
    receiver.destination = add()
    world.work(1)
    return receiver
