"""Small pieces of HTML that tables and templates share."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from apps.fleets.selectors import VersionShare
from apps.jobs.clock import is_in_future
from apps.planning import progress as states
from apps.planning import wording
from apps.planning.estate import Member
from apps.web.kit.statuses import look

BAR_ORDER = (
    *(states.COMPLETED, states.SKIPPED, states.FAILED),
    *(states.RUNNING, states.STOPPING, states.PENDING),
)


def link(route: str, pk: int, text: object) -> SafeString:
    return format_html('<a href="{}">{}</a>', reverse(route, args=[pk]), text)


def opens(url: str) -> SafeString:
    return format_html('href="{0}" hx-get="{0}" hx-target="#dialog" hx-swap="innerHTML"', url)


def ago(at: datetime | None) -> str:
    if at is None:
        return "never"
    if is_in_future(at):
        return _time(at, "at a future time (check the server's clock)")
    return _time(at, f"{wording.duration(timezone.now() - at)} ago")


def when(at: datetime | None) -> str:
    return _time(at, wording.when(at, timezone.localtime())) if at else "—"


def exactly(at: datetime | None) -> str:
    return _time(at, f"{timezone.localtime(at):%a %d %b %H:%M:%S %Z}") if at else "—"


def from_now(at: datetime) -> str:
    left = at - timezone.now()
    return f"in {wording.duration(left)}" if left.total_seconds() > 0 else "now"


def chips(pairs: Mapping[str, str]) -> SafeString:
    return format_html_join(" ", '<span class="chip">{}={}</span>', sorted(pairs.items()))


def member_names(members: Iterable[Member], excluded: Collection[str], choose: bool) -> SafeString:
    """List items. With `choose`, each has a box that excludes the member."""
    if choose:
        item = (
            '<li><label><input id="exclude-{0}" type="checkbox" name="exclude" value="{0}"{1}>'
            "{0}</label></li>"
        )
        rows = ((each.name, " checked" if each.name in excluded else "") for each in members)
        return format_html_join("", item, rows)
    items = ("<li><s>{}</s> excluded</li>", "<li>{}</li>")
    return mark_safe(
        "".join(items[each.name not in excluded].format(escape(each.name)) for each in members)
    )


def version(text: object) -> SafeString:
    return format_html('<span class="version">{}</span>', text) if text else look(None).__html__()


def bar(parts: Iterable[tuple[str, int]], total: int, label: str) -> SafeString:
    """A stacked bar. Widths are SVG attributes, because the CSP forbids inline styles."""
    boxes, start = [], 0
    for css, size in parts:
        boxes.append((css, start, size))
        start += size
    return format_html(
        '<svg class="bar" viewBox="0 0 {} 1" preserveAspectRatio="none" role="img">'
        "<title>{}</title>{}</svg>",
        max(total, 1),
        label,
        format_html_join("", '<rect class="{}" x="{}" width="{}" height="1"/>', boxes),
    )


def progress_bar(tally: Mapping[str, int]) -> SafeString:
    parts = [(look(state).tone, tally[state]) for state in BAR_ORDER if tally.get(state)]
    label = ", ".join(f"{count} {look(state).word.lower()}" for state, count in tally.items())
    return bar(parts, sum(tally.values()), label or "No members")


def version_tone(minor: str) -> str:
    return f"v{int(minor.partition('.')[2]) % 6}" if minor else "unknown"


def version_bar(shares: list[VersionShare]) -> SafeString:
    parts = [(version_tone(share.minor), share.clusters) for share in shares]
    words = [(version_tone(s.minor), s.minor or "unknown", s.clusters) for s in shares]
    label = ", ".join(f"{count} on {minor}" for _, minor, count in words)
    return format_html(
        '{}<span class="legend">{}</span>',
        bar(parts, sum(share.clusters for share in shares), label or "No members"),
        format_html_join("", '<span class="key {}">{} <b>{}</b></span>', words),
    )


def _time(at: datetime, text: str) -> SafeString:
    exact = timezone.localtime(at)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        exact.isoformat(timespec="seconds"),
        f"{exact:%a %Y-%m-%d %H:%M:%S %Z}",
        text,
    )
