"""The filter for configured durations, which are never rounded."""

from django import template

from apps.planning.wording import format_exact_duration

register = template.Library()
register.filter("exact_duration", format_exact_duration)
