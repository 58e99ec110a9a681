"""Which trials a seed deals. A deck repeats nothing until it has dealt everything."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from random import Random
from typing import TypeVar

from benchmarks.faults import actions, sites, troubles
from benchmarks.faults.rounds import Trial
from benchmarks.faults.traps import PHASES

Card = TypeVar("Card")

# A round's lanes: for its blow, for colleagues, and for bad answers to writes under a policy
# and to the others. SQLite has one writer at a time, so it gets fewer.
HANDS = {sites.KILL_EMBEDDED: (11, 2, 1, 4), sites.KILL_WORKERS: (21, 6, 2, 14)}
SERVER_HAND = (8, 8, 2, 25)


class Dealer:
    """Deals one of `shares` equal shares of every deck."""

    def __init__(self, seed: str, share: int, shares: int) -> None:
        def deck(cards: Sequence[Card]) -> Iterator[Card]:
            shuffled = Random(seed).sample(cards, len(cards))
            first = len(cards) * share // shares
            return cycle(shuffled[first:] + shuffled[:first])

        phased = list(product(actions.WRITES, PHASES))
        self._kills, self._outages = deck(phased), deck(phased[::-1])
        self._deeds = deck(list(product(actions.ON_RUNS, troubles.DEEDS, PHASES)))
        self._writes = deck(list(product(actions.WRITES, troubles.ON_WRITE)))
        self._policies = deck(list(product(actions.UNDER_POLICY, troubles.ON_WRITE)))
        self._reads = deck(list(product(troubles.ON_READ, (1, 2, 3))))
        self._denied, self._waiting = deck(actions.WRITES), deck(actions.AFTER_OUTAGE)

    def deal(self, ambush: troubles.Ambush) -> list[Trial]:
        blows, deeds, governed, plain = HANDS.get(ambush.blow, SERVER_HAND)
        ambushed = islice(self._kills if ambush.blow in HANDS else self._outages, blows)
        hand = [(action, [ambush.at(phase)]) for action, phase in ambushed]
        hand += [(next(self._waiting), []), (next(self._denied), [troubles.denied])]
        hand += [
            (action, [troubles.colleague(deed, phase)])
            for action, deed, phase in islice(self._deeds, deeds)
        ]
        writes = [*islice(self._policies, governed), *islice(self._writes, plain)]
        hand += [(action, [troubles.on_write(name)]) for action, name in writes]
        return [
            Trial(action, [*first, troubles.on_read(*next(self._reads))]) for action, first in hand
        ]
