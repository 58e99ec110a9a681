from django import template

from apps.incidents.selectors import notices_for

register = template.Library()

register.simple_tag(notices_for, name="freeze_notices")
