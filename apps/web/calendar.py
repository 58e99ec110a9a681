"""The calendar as a month, and as an iCal feed."""

from calendar import Calendar as Months
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta

import icalendar
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from apps.campaigns import calendar, feeds
from apps.campaigns.calendar import Entry
from apps.planning.windows import Span
from apps.web.kit import statuses
from apps.web.kit.http import Request
from apps.web.kit.statuses import Look
from apps.web.kit.submissions import render_secret

LOOKS = {
    calendar.RUN: Look("Run", statuses.BUSY, "play"),
    calendar.STEP: Look("Expected", statuses.WAITING, "clock"),
    calendar.DEADLINE: Look("Deadline", statuses.BAD, "flag"),
    calendar.WINDOW: Look("Window", statuses.IDLE, "wrench"),
    calendar.FREEZE: Look("Freeze", statuses.ATTENTION, "lock-closed"),
}
DAY = timedelta(days=1)
FEED_BEHIND, FEED_AHEAD = timedelta(days=7), timedelta(days=366)


@dataclass(frozen=True, slots=True)
class Day:
    date: date
    events: list[tuple[Entry, Look, str]] = field(default_factory=list)
    windows: list[tuple[Entry, Look, str]] = field(default_factory=list)


def month(request: Request) -> HttpResponse:
    today, problem = timezone.localdate(), ""
    try:
        chosen = date.fromisoformat(request.GET.get("day") or str(today))
        if not 2000 <= chosen.year < 2200:
            raise ValueError(chosen)
    except ValueError:
        chosen, problem = today, "Give a day from 2000 to 2199, such as 2027-03-31."
    days = {each: Day(each) for each in Months().itermonthdates(chosen.year, chosen.month)}
    first, last, zone = min(days), max(days), timezone.get_current_timezone()
    span = Span(datetime.combine(first, time(), zone), datetime.combine(last + DAY, time(), zone))
    for entry in calendar.entries_for(request.user, span):
        # An end at midnight belongs to the day before.
        end = max(entry.start, entry.end - timedelta(seconds=1))
        since, until = timezone.localdate(entry.start), timezone.localdate(end)
        for day in (day for each, day in days.items() if since <= each <= until):
            shelf = day.windows if entry.kind == calendar.WINDOW else day.events
            shelf.append((entry, LOOKS[entry.kind], _page_of(entry)))
    context = {
        "days": days.values(),
        "chosen": days[chosen],
        "today": today,
        "previous": (chosen.replace(day=1) - DAY).replace(day=1),
        "next": (chosen.replace(day=1) + 31 * DAY).replace(day=1),
        "errors": [problem] if problem else [],
    }
    return render(request, "calendar/month.html", context)


@never_cache
def subscribe(request: Request) -> HttpResponse:
    address = ""
    if "revoke" in request.POST:
        feeds.revoke(request.user)
        return redirect("calendar_subscribe")
    if request.method == "POST":
        secret = feeds.issue(request.user)
        address = request.build_absolute_uri(reverse("calendar_feed", args=[secret]))
    context = {"address": address, "feed": feeds.feed_of(request.user)}
    if address:
        return render_secret(request, "calendar/subscribe.html", context, return_url=request.path)
    return render(request, "calendar/subscribe.html", context)


@login_not_required
@never_cache
@require_safe
def feed(request: HttpRequest, secret: str) -> HttpResponse:
    if not (user := feeds.owner_of(secret)):
        return HttpResponseNotFound(
            "This address is unknown or revoked.", content_type="text/plain"
        )
    now, document = timezone.now(), icalendar.Calendar()
    for name, value in {
        "prodid": "-//fleetweb//EN",
        "version": "2.0",
        "x-wr-calname": "fleetweb",
    }.items():
        document.add(name, value)
    for entry in calendar.entries_for(user, Span(now - FEED_BEHIND, now + FEED_AHEAD)):
        event = icalendar.Event()
        event.add("uid", f"{entry.uid}@{request.get_host()}")
        event.add("dtstamp", now)
        event.add("dtstart", entry.start.astimezone(UTC))
        if entry.end - entry.start >= timedelta(seconds=1):
            event.add("dtend", entry.end.astimezone(UTC))
        event.add("summary", entry.title)
        event.add("description", entry.detail)
        event.add("categories", [entry.kind])
        event.add("transp", "TRANSPARENT")
        if page := _page_of(entry):
            event.add("url", request.build_absolute_uri(page))
        document.add_component(event)
    return HttpResponse(document.to_ical(), content_type="text/calendar; charset=utf-8")


def _page_of(entry: Entry) -> str:
    if entry.freeze:
        return reverse("freeze", args=[entry.freeze])
    if entry.run:
        return reverse("run", args=[entry.run])
    return reverse("campaign", args=[entry.campaign]) if entry.campaign else ""


urlpatterns = [
    path("calendar/", month, name="calendar"),
    path("calendar/subscribe/", subscribe, name="calendar_subscribe"),
    path("calendar/feed/<str:secret>.ics", feed, name="calendar_feed"),
]
