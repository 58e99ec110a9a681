import pytest

from tests.outbound.receiver import Receiver
from tests.routes.estate import Estate


@pytest.fixture
def furnish(world, api):
    with Receiver() as receiver:
        yield lambda text: Estate(world, api, receiver.url, text)


@pytest.fixture
def estate(furnish):
    return furnish("Shop")
