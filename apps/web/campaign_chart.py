"""The burn-down's geometry. The plot is 1000 by 100 units, stretched to fit."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from apps.campaigns.models import LIVE, Campaign
from apps.planning.burndown import Point

WIDTH, HEIGHT = 1000, 100
# A deadline further off than this many times the work would squash the lines into a corner.
FAR = 10


@dataclass(frozen=True, slots=True)
class Burndown:
    actual: str
    forecast: str
    most: int
    times: list[str]
    deadline_x: str  # Empty when the deadline lies beyond the plot.


def burndown(campaign: Campaign) -> Burndown | None:
    actual, expected = campaign.actual, campaign.expected
    if actual:
        until = campaign.forecast_at if campaign.state in LIVE else campaign.ended_at
        actual.append(Point(max(until or actual[-1].at, actual[-1].at), actual[-1].remaining))
    if not (points := actual + expected):
        return None
    first, last = min(each.at for each in points), max(each.at for each in points)
    work = max(last - first, timedelta(minutes=1))
    near = campaign.deadline - first <= work * FAR
    length = max(work, campaign.deadline - first if near else work) * 1.03
    most = max(1, *(each.remaining for each in points))

    def x(at: datetime) -> str:
        return f"{max(0, (at - first) / length * WIDTH):.1f}"

    def stairs(line: list[Point]) -> str:
        corners = [(x(at), f"{HEIGHT - left / most * HEIGHT:.1f}") for at, left in line]
        return "".join(f"H{a}V{b}" if n else f"M{a} {b}" for n, (a, b) in enumerate(corners))

    style = "%a %H:%M" if length < timedelta(days=5) else "%d %b"
    times = [timezone.localtime(first + length * share).strftime(style) for share in (0, 0.5, 1)]
    return Burndown(
        stairs(actual), stairs(expected), most, times, x(campaign.deadline) if near else ""
    )
