"""The actions that a sequence can take.

An action is a function of `(session, choose)`. `choose(name, options)` returns one option: a
generated one during a search, and the recorded one during a replay. A list may repeat an option
to make it likelier. For a dict, the key is recorded and the value is returned.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tests.authorization.estate import SERVICE_ACCOUNT

OPERATORS = ["olga"] * 8 + ["omar", "omar", SERVICE_ACCOUNT, "ann"]


class NotApplicableError(Exception):
    """A choice has no option in the current state."""


@dataclass(frozen=True)
class Action:
    perform: Callable
    # The action is enabled in sequences that select one of these topics.
    topics: frozenset[str]
    weight: int
    # The action is likelier while this condition holds. See `get_conditions`.
    boost_when: str


ACTIONS: dict[str, Action] = {}


def action(*topics, weight=1, boost_when=""):
    def register(function):
        ACTIONS[function.__name__] = Action(function, frozenset(topics), weight, boost_when)
        return function

    return register


def require_condition(condition):
    if not condition:
        raise NotApplicableError
