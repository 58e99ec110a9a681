from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from apps.accounts.models import User


class Request(HttpRequest):
    """A request as views receive it: the middleware has made sure that someone is signed in."""

    user: User
    htmx: HtmxDetails
