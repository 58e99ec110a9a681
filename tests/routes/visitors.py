"""Sending a request as someone, and then undoing whatever it did."""

import json
import re
from contextlib import contextmanager
from html.parser import HTMLParser
from http.cookies import SimpleCookie

from django.db import connection, transaction
from django.test import Client

from apps.accounts.services import issue_token

WRITE = re.compile("INSERT|UPDATE|DELETE")
# Merely looking notes a token's use, and that a run's board is open.
LOOKING = re.compile('SET "(last_used_at|watched_until)"')


@contextmanager
def undone():
    """Yields the list of the statements that are run."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(note):
        yield statements
        transaction.set_rollback(True)


def lasting_writes(statements):
    kept = []
    for sql in statements:
        if sql.startswith("ROLLBACK TO "):
            del kept[kept.index(sql.removeprefix("ROLLBACK TO ")) + 1 :]
        else:
            kept.append(sql)
    return [sql for sql in kept if WRITE.match(sql) and not LOOKING.search(sql)]


class Visitor:
    """Uses a token for the API and a session for pages. With no user, it has neither."""

    def __init__(self, user=None):
        self.client, self.headers = Client(raise_request_exception=False), {}
        if user:
            self.client.force_login(user)
            self.headers = {"Authorization": f"Bearer {issue_token(user=user)}"}
        self.cookies = self.client.cookies

    def send(self, method, url, body=None, **headers):
        """The reply also has `queries`, `writes`, and for a 500, `crash`."""
        is_api = url.startswith("/api/")
        self.client.cookies = SimpleCookie({} if is_api else self.cookies)
        with undone() as queries:
            if is_api:
                data = body if isinstance(body, bytes) else json.dumps(body) if body else ""
                kind = "text/plain" if isinstance(body, bytes) else "application/json"
                reply = self.client.generic(method, url, data, kind, headers=self.headers)
            else:
                reply = getattr(self.client, method.lower())(url, body, headers=headers)
        reply.queries, reply.writes = queries, lasting_writes(queries)
        reply.crash = reply.exc_info and repr(reply.exc_info[1])
        return reply


class Page(HTMLParser):
    """Its tags and attributes, and what a browser would send for the form that posts to it."""

    def __init__(self, html, url):
        super().__init__()
        self.path, self.names, self.form = url.partition("?")[0], set(), None
        self._inside, self._open = False, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.names |= {tag, *attributes}
        name, value = attributes.get("name"), attributes.get("value")
        if tag == "form":
            # A hidden form only lends its token to buttons that post elsewhere.
            here = "" if "hidden" in attributes else self.path
            action = attributes.get("action", here).partition("?")[0]
            self._inside = attributes.get("method") == "post" and action == self.path
            self.form = self.form or {} if self._inside else self.form
        elif not self._inside or name == "submission_key":  # The key is valid for one user only.
            return
        elif tag in {"select", "textarea"}:
            self._open = tag, name
        elif tag == "option" and self._open:
            if "selected" in attributes or self._open[1] not in self.form:
                self.form[self._open[1]] = value
        elif tag == "input" and name and attributes.get("type") != "file":
            if attributes.get("type") not in {"checkbox", "radio"}:
                self.form[name] = value or ""
            elif "checked" in attributes:
                self.form[name] = value or "on"

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.form[self._open[1]] = data.strip()

    def handle_endtag(self, tag):
        self._inside &= tag != "form"
        if self._open and tag == self._open[0]:
            self._open = None
