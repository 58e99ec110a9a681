"""How many clusters are short of the target over time."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

MOST_POINTS = 200


class Point(NamedTuple):
    at: datetime
    remaining: int


def extended(line: Sequence[Point], point: Point) -> list[Point]:
    if line and line[-1].remaining == point.remaining:
        return list(line)
    return _thinned([*line, point])


def expected(start: Point, arrivals: Iterable[datetime]) -> list[Point]:
    """It ends above zero when some clusters have no step."""
    left = {
        at: max(0, start.remaining - count)
        for count, at in enumerate(sorted(max(at, start.at) for at in arrivals), start=1)
    }
    return _thinned([start, *map(Point._make, left.items())])


def _thinned(line: list[Point]) -> list[Point]:
    """Keeps the first point, and the last of each equal slice of time."""
    if len(line) <= MOST_POINTS:
        return line
    first = line[0].at
    width = (line[-1].at - first) / (MOST_POINTS // 2)
    return [line[0], *{(point.at - first) // width: point for point in line[1:]}.values()]
