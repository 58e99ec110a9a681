"""A short seeded search, and the sequences that once led to an unauthorized upgrade."""

import pytest

from tests.authorization.installation import create_installation
from tests.authorization.machine import Search
from tests.authorization.regressions import REGRESSIONS
from tests.authorization.sequence import replay_sequence

SEQUENCE_COUNT = 12


@pytest.fixture
def installation(db, tasks):
    with create_installation() as installation:
        yield installation


def test_generated_sequences_begin_no_unauthorized_upgrade(installation):
    search = Search(installation)

    search.run(SEQUENCE_COUNT, seed_value=1)

    assert not search.failures, "\n".join(search.describe_failures(limit=1))
    assert search.counts["sequences"] == SEQUENCE_COUNT
    assert search.counts["protected upgrades"] > 0


@pytest.mark.parametrize("name", REGRESSIONS)
def test_recorded_sequence_begins_no_unauthorized_upgrade(installation, name):
    session, violations = replay_sequence(installation, REGRESSIONS[name])

    assert violations == []
    assert session.counts["steps not applicable"] == 0
