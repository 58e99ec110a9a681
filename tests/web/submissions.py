"""Reads forms from HTML and submits them as a browser without JavaScript does."""

from html.parser import HTMLParser

ORIGIN = {"Origin": "http://testserver"}


class FormParser(HTMLParser):
    """`forms` holds the attributes and the successful controls of each POST form."""

    def __init__(self, html):
        super().__init__()
        self.forms, self._values, self._control = [], None, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, value = attributes.get("name"), attributes.get("value")
        if tag == "form" and (attributes.get("method") == "post" or "hx-post" in attributes):
            self._values = {}
            self.forms.append((attributes, self._values))
        elif self._values is None:
            return
        elif tag in {"select", "textarea"}:
            self._control = tag, name
        elif tag == "option" and self._control:
            if "selected" in attributes or self._control[1] not in self._values:
                self._values[self._control[1]] = [value]
        elif tag == "input" and name and attributes.get("type") != "file":
            if attributes.get("type") not in {"checkbox", "radio"}:
                self._values.setdefault(name, []).append(value or "")
            elif "checked" in attributes:
                self._values.setdefault(name, []).append(value or "on")

    def handle_data(self, data):
        if self._control and self._control[0] == "textarea":
            self._values[self._control[1]] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag == "form":
            self._values = None
        elif self._control and tag == self._control[0]:
            self._control = None


def read_form(response):
    """Return the values of the last POST form in `response`; those of the page frame come first."""
    return FormParser(response.text).forms[-1][1]
