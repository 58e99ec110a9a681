"""One address for every kind of page and endpoint, found as a user would find them."""

import re
from collections import deque
from html import unescape

LINK = re.compile(r'href="(/[^"#]*)"')
NOT_PAGES = ("/static/", "/api/", "/accounts/")


def kind_of(url):
    path = (
        re.sub(r"/members/[^/]+/$", "/members/NAME/", url.partition("?")[0])
        if "/runs/" in url
        else url.partition("?")[0]
    )
    return re.sub(r"/(\d+|[0-9a-f-]{36})(?=/)", "/N", path)


def pages(fetch, *first):
    """`fetch` returns a page's HTML. Links are followed breadth first, beginning with `first`."""
    found, queue = {}, deque([*first, "/"])
    while queue:
        url = queue.popleft()
        if kind_of(url) not in found and not url.startswith(NOT_PAGES):
            found[kind_of(url)] = url
            queue.extend(map(unescape, LINK.findall(fetch(url))))
    return found


def endpoints(fetch, **ids):
    """`fetch` returns an endpoint's JSON. `ids` picks a collection's item, or else its first."""
    found = {}
    for path, methods in fetch("/api/v1/schema/?format=json")["paths"].items():
        needs = [
            each for each in methods.get("get", {}).get("parameters", []) if each.get("required")
        ]
        if "get" not in methods or any(each["name"] != "id" for each in needs):
            continue
        collection = path.split("/")[3]
        if needs and collection not in ids:
            rows = fetch(f"/api/v1/{collection}/")["results"]
            ids[collection] = rows[0]["id"] if rows else None
        if not needs or ids[collection]:
            found[path] = path.replace("{id}", str(ids.get(collection)))
    return found
