"""A request as handlers see it, with the protocol that they share: paging, eTags, polling."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlencode

from apps.simulator.state import Azure, Operation
from apps.simulator.wire import PREVIEW_API, ArmError, Document, Reply, not_found

SUBSCRIPTION = "/subscriptions/<subscription>"
GROUP = f"{SUBSCRIPTION}/resourceGroups/<group>"
CONTAINERS = "providers/Microsoft.ContainerService"
RESOURCE_DEPTH = 9


@dataclass(slots=True)
class Call:
    azure: Azure
    method: str
    path: str
    body: Document = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=lambda: {"api-version": PREVIEW_API})
    headers: dict[str, str] = field(default_factory=dict)
    origin: str = ""
    author: str = "fleetweb"
    # Builders do not wait for starts and long-running operations.
    instant: bool = False

    def segment(self, index: int) -> str:
        segments = self.path.lower().split("/")
        return segments[index] if index < len(segments) else ""

    @property
    def subscription(self) -> str:
        return self.segment(2)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def root_id(self) -> str:
        """The top-level resource that the path lies under."""
        return "/".join(self.path.split("/")[:RESOURCE_DEPTH])

    @property
    def child_name(self) -> str:
        return self.segment(RESOURCE_DEPTH + 1)

    @property
    def api_version(self) -> str:
        return self.query["api-version"]

    def delay(self, usual: timedelta) -> timedelta:
        return timedelta() if self.instant else usual

    def root[Item](self, table: Mapping[str, Item]) -> Item:
        if found := table.get(self.root_id.lower()):
            return found
        if self.root_id == self.path:
            raise not_found(self.path)
        message = f"The parent resource '{self.root_id}' could not be found."
        raise ArmError(404, "ParentResourceNotFound", message)

    def child[Item](self, table: Mapping[str, Item]) -> Item:
        if found := table.get(self.child_name):
            return found
        raise not_found(self.path)

    def under_scope[Item](self, table: Mapping[str, Item]) -> dict[str, Item]:
        """The entries in the subscription or resource group that is being listed."""
        scope = self.path.lower().partition("providers/")[0]
        return {key: item for key, item in table.items() if key.startswith(scope)}

    def check_etag(self, etag: str | None) -> None:
        wanted, unwanted = self.headers.get("If-Match"), self.headers.get("If-None-Match")
        matching = ("*", etag) if etag else ()
        if (wanted and wanted not in matching) or unwanted in matching:
            message = f"The eTag of '{self.path}' does not satisfy the request's condition."
            raise ArmError(412, "PreconditionFailed", message)

    def page[Item](self, table: Mapping[str, Item], render: Callable[[Item], Document]) -> Reply:
        """The token is the last key given out, so a deletion between pages hides nothing."""
        keys = sorted(table)
        first = bisect_right(keys, self.query.get("$skipToken", ""))
        shown = keys[first : first + self.azure.options.page_size]
        body: Document = {"value": [render(table[key]) for key in shown]}
        if first + len(shown) < len(keys):
            query = urlencode({**self.query, "$skipToken": shown[-1]})
            body["nextLink"] = f"{self.origin}{self.path}?{query}"
        return Reply(body)

    def poll_url(self, operation: Operation, region: str, kind: str, api_version: str) -> str:
        signature = operation.name.replace("-", "")
        query = {"api-version": api_version, "t": f"{operation.started.timestamp():.0f}"}
        query |= {"c": signature * 8, "s": signature[::-1] * 4, "h": signature}
        provider = self.path.split("/")[6]
        return (
            f"{self.origin}/subscriptions/{self.subscription}/providers/{provider}"
            f"/locations/{region}/{kind}/{operation.name}?{urlencode(query)}"
        )


Handler = Callable[[Call], Reply]
Routes = list[tuple[str, str, Handler]]
