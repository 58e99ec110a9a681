"""Which clusters upgrade at the same time, given that Azure does not say in what order."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from functools import cache, cached_property
from typing import NamedTuple

from apps.planning.readiness.situation import Situation
from apps.planning.windows import Span

Amounts = Mapping[str, int]  # What each member takes from one supply.


class _Place(NamedTuple):
    stage: int
    stage_limit: int
    group: int
    group_limit: int


class Waves:
    def __init__(self, situation: Situation) -> None:
        self._situation = situation

    def by_stage(self, amounts: Amounts) -> Iterable[Amounts]:
        """Those that might meet."""
        return _split(amounts, lambda name: self._places[name].stage)

    def by_opening(self, amounts: Amounts) -> Iterable[Amounts]:
        """Those that no window keeps apart."""
        return _split(amounts, self._openings.__getitem__)

    def largest(self, amounts: Amounts) -> list[int]:
        """The amounts of the worst wave that one stage's limits allow."""
        together: list[int] = []
        taken = Counter[int]()
        for name in sorted(amounts, key=amounts.__getitem__, reverse=True):
            place = self._places[name]
            if len(together) < place.stage_limit and taken[place.group] < place.group_limit:
                taken[place.group] += 1
                together.append(amounts[name])
        return together

    def usual(self, amounts: Amounts) -> Fraction:
        """What one opening's wave takes on average, with the members that take nothing in it."""
        first = next(iter(amounts))
        sizes = self._sizes[self._openings[first]]
        slots = {place: min(size, place.group_limit) for place, size in sizes.items()}
        places = [(self._places[name], amount) for name, amount in amounts.items()]
        total = sum(Fraction(amount * slots[place], sizes[place]) for place, amount in places)
        return total * min(
            Fraction(self._places[first].stage_limit, sum(slots.values())), Fraction(1)
        )

    @cached_property
    def _places(self) -> dict[str, _Place]:
        places: dict[str, _Place] = {}
        for index, stage in enumerate(self._situation.placement.stages):
            limit = stage.concurrency
            for position, group in enumerate(stage.groups):
                place = _Place(index, limit, position, group.concurrency)
                places |= {member.name: place for member in group.members}
        return places

    @cached_property
    def _openings(self) -> dict[str, tuple[int, Span | None]]:
        situation = self._situation
        opening = cache(lambda window: window and window.next_opening(situation.start))
        windows = {it.name: it.cluster.window_for(situation.upgrade.type) for it in situation.due}
        return {name: (self._places[name].stage, opening(it)) for name, it in windows.items()}

    @cached_property
    def _sizes(self) -> dict[Hashable, Counter[_Place]]:
        sizes: dict[Hashable, Counter[_Place]] = defaultdict(Counter)
        for name, opening in self._openings.items():
            sizes[opening][self._places[name]] += 1
        return sizes


def _split(amounts: Amounts, key: Callable[[str], Hashable]) -> Iterable[Amounts]:
    parts: dict[Hashable, dict[str, int]] = defaultdict(dict)
    for name, amount in amounts.items():
        parts[key(name)][name] = amount
    return parts.values()
