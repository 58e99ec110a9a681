"""Serves Azure's documents, recorded or our own, as a Resource Manager would list them."""

import json
import threading
from contextlib import contextmanager
from copy import deepcopy

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

SUBSCRIPTION = "/subscriptions/00000000-0000-0000-0000-000000000000"


class Shelf:
    """A WSGI app that answers GETs from `documents`, by ID in lower case."""

    def __init__(self):
        self.documents = {}
        self.versions = {"values": []}
        self.answers = {}  # (status, body) for paths with these endings, ahead of the documents.

    def put(self, *documents):
        for document in deepcopy(documents):
            key = document["id"].lower()
            self.documents[key] = document
            cluster = self.documents.get(key.rsplit("/", 2)[0])
            if cluster and "/managedclusters/" in key and "/agentpools/" in key:
                # Azure shows a pool inside its cluster too.
                pools = {pool["name"]: pool for pool in cluster["properties"]["agentPoolProfiles"]}
                pools[document["name"]] = {"name": document["name"], **document["properties"]}
                cluster["properties"]["agentPoolProfiles"] = list(pools.values())

    def play(self, exchange):
        """Take in what one recorded exchange revealed. Returns whether it revealed anything."""
        path, body = exchange["url"].partition("?")[0].lower(), exchange["response_body"] or {}
        before = deepcopy((self.documents, self.versions))
        if "/operation" in path or "/upgradeprofiles" in path or exchange["status"] >= 400:
            return False
        if exchange["method"] == "DELETE":
            self.documents = {
                key: each
                for key, each in self.documents.items()
                if key != path and not key.startswith(f"{path}/")
            }
        elif "values" in body:
            self.versions = body
        else:
            self.put(*(each for each in body.get("value", [body]) if "properties" in each))
        return before != (self.documents, self.versions)

    def listed(self, collection):
        return [each for key, each in self.documents.items() if key.split("/")[-2] == collection]

    def answer(self, path):
        for ending, answer in self.answers.items():
            if path.endswith(ending.lower()):
                return answer
        if path == "/subscriptions":
            return 200, {"value": [{"id": SUBSCRIPTION, "displayName": "Recorded"}]}
        if path.endswith("/kubernetesversions"):
            return 200, self.versions
        if path in self.documents:
            return 200, self.documents[path]
        if path.count("/") % 2 == 0:
            return 404, {"error": {"code": "ResourceNotFound", "message": "Not found."}}
        parent, _, collection = path.rpartition("/")
        under = parent if "/resourcegroups/" in parent else parent.partition("/providers/")[0]
        found = [
            each for each in self.listed(collection) if each["id"].lower().startswith(f"{under}/")
        ]
        return 200, {"value": found}

    def __call__(self, environ, respond):
        status, body = self.answer(Request(environ).path.lower())
        return Response(json.dumps(body), status, mimetype="application/json")(environ, respond)


class Quiet(WSGIRequestHandler):
    def log(self, *arguments):
        pass


@contextmanager
def served(app, **options):
    """Yields the port of `app` on loopback."""
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet, **options)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server.port
    finally:
        server.shutdown()
