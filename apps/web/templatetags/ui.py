"""Tags and filters that every template has."""

from typing import Any

from django import template
from django.conf import settings
from django.template import Context
from django.template.base import NodeList, Parser, Token
from django.template.defaulttags import CsrfTokenNode
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from apps.accounts.models import Role, User
from apps.mirror.models import Resource
from apps.planning import wording
from apps.web import shell
from apps.web.kit import cells, statuses
from apps.web.kit.submissions import KEY_FIELD, generate_submission_key

register = template.Library()

register.simple_tag(statuses.icon)
register.filter("status", statuses.look)
register.filter("run_status", statuses.run_look)
register.filter(wording.count)
register.filter(wording.duration)
register.filter(wording.some)
register.simple_tag(cells.member_names)
for cell in (cells.ago, cells.when, cells.exactly, cells.from_now, cells.chips, cells.version):
    register.filter(cell)
for drawing in (cells.progress_bar, cells.version_bar, cells.version_tone):
    register.filter(drawing)


@register.simple_tag(takes_context=True, name="csrf_token")
def render_form_tokens(context: Context) -> SafeString:
    """Replaces Django's tag, so that no POST form can have a CSRF token and no submission key."""
    # The resubmission page passes the key of the original form.
    key = context.get(KEY_FIELD) or generate_submission_key(context.get("request"))
    key_input = format_html('<input type="hidden" name="{}" value="{}">', KEY_FIELD, key)
    return mark_safe(CsrfTokenNode().render(context) + key_input)


@register.simple_tag
def may(user: User, role: str, resource: Resource | None = None) -> bool:
    """Whether to offer a change. With no resource: whether the user has the role anywhere."""
    allowed = user.can(Role(role), resource.key) if resource else bool(user.scopes(Role(role)))
    return allowed and not settings.READ_ONLY


@register.simple_tag
def may_administer(user: User) -> bool:
    return user.can(Role.ADMIN)


@register.simple_tag(takes_context=True)
def frame(context: Context) -> shell.Frame:
    return shell.Frame(context["request"], context.get("live_key") or "")


@register.simple_tag
def opens(route: str, *args: Any, **query: Any) -> SafeString:
    """The attributes of a link that opens as a dialog."""
    return cells.opens(reverse(route, args=args, query=query))


@register.simple_tag(takes_context=True)
def live_all(context: Context, elements: list[SafeString]) -> SafeString:
    """Like `live`, for elements that are already rendered."""
    context["fragments"].html.extend(elements)
    return mark_safe("".join(elements))


@register.simple_tag
def icon_symbols() -> SafeString:
    """The status icons, once, for pages that draw them a thousand times."""
    names = {
        each.icon for each in (*statuses.LOOKS.values(), *statuses.TILE_LOOKS, statuses.look(None))
    }
    symbols = ((name, statuses.icon(name)) for name in sorted(names))
    return format_html_join("", '<symbol id="i-{}" viewBox="0 0 16 16">{}</symbol>', symbols)


class Live(template.Node):
    def __init__(self, content: NodeList) -> None:
        self.content = content

    def render(self, context: Context) -> SafeString:
        html = self.content.render(context).strip()
        if (fragments := context.get("fragments")) is not None:
            fragments.html.append(html)
        return mark_safe(html)


@register.tag
def live(parser: Parser, token: Token) -> Live:
    """Wraps one element, whose first attribute is its ID, that polling keeps up to date."""
    content = parser.parse(("endlive",))
    parser.delete_first_token()
    return Live(content)
