"""Filters for maintenance windows."""

from django import template
from django.utils import timezone
from django.utils.html import format_html

from apps.planning.windows import Window
from apps.web.kit import cells

register = template.Library()


@register.filter
def describe_opening(window: Window) -> str:
    """Describe the opening in progress or the next one, and a start date in the future."""
    now = timezone.now()
    if not (opening := window.next_opening(now)):
        return "It never opens."
    if opening.start <= now:
        return format_html("Open now, until {}", cells.when(opening.end))
    start_date = window.get_future_start_date(now)
    prefix = f"Not before {start_date}. " if start_date else ""
    return format_html("{}Next opening: {}", prefix, cells.when(opening.start))
