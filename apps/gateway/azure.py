"""Read and write any resource by its ID, as plain JSON. Nothing here retries or sleeps."""

from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from azure.core.paging import ItemPaged
from azure.core.rest import HttpRequest, HttpResponse

from apps.gateway import fleet_sdk
from apps.gateway.client import client_for
from apps.gateway.errors import Rejected, Unclear, explain, retry_after
from apps.gateway.pages import MALFORMED, document_in, items_in
from apps.planning.documents import Document
from apps.planning.ids import ResourceId

AKS_PREVIEW_VERSION = "2026-08-02-preview"
API_VERSIONS = {
    "": "2022-12-01",
    "microsoft.containerservice": "2026-09-01",
    "microsoft.networkcloud": "2026-07-01",
    "microsoft.compute": "2024-07-01",
    "microsoft.network": "2024-05-01",
    # These have versions of their own, whatever their provider's.
    "permissions": "2022-04-01",
    "skus": "2021-07-01",
    "upgradeinsights": AKS_PREVIEW_VERSION,
    "generateupgradeinsights": AKS_PREVIEW_VERSION,
}


@dataclass(frozen=True, slots=True)
class Write:
    verb: str  # put, patch, delete, or an action: start, stop, skip, generate.
    resource: ResourceId
    body: Document | None = None
    etag: str = ""
    create: bool = False


@dataclass(frozen=True, slots=True)
class Reply:
    """While `poll_url` is set, Azure is still working. The URL is signed: never show it."""

    document: Document
    poll_url: str = ""
    poll_after: float = 0


def get(resource: ResourceId) -> Document:
    if fleet_sdk.serves(resource):
        response = fleet_sdk.get(resource)
    else:
        response = _request("GET", resource.text)
    document = document_in(response)
    if ResourceId(str(document.get("id"))).key != resource.key:
        raise Unclear(MALFORMED)
    # Nexus has the version in a header only.
    return (
        {"eTag": response.headers["etag"], **document} if "etag" in response.headers else document
    )


def list_fleets(subscription: ResourceId) -> list[Document]:
    return fleet_sdk.list_all(subscription, "fleets")


def list_aks_clusters(subscription: ResourceId) -> list[Document]:
    """List with the preview API version, the only one that shows which pools are blue-green."""
    path = f"{subscription}/providers/Microsoft.ContainerService/managedClusters"
    try:
        return list_all(path, **{"api-version": AKS_PREVIEW_VERSION})
    except Rejected as error:
        # A preview version expires, and not every cloud has it.
        if error.status not in {400, 404}:
            raise
    return list_all(path)


def list_in_fleet(fleet: ResourceId, collection: str) -> list[Document]:
    return fleet_sdk.list_all(fleet, collection)


def fetch(path: str, **query: str) -> Document:
    return document_in(_request("GET", path, query=query))


def list_all(path: str, **query: str) -> list[Document]:
    def get_page(link: str | None) -> HttpResponse:
        return _follow(link) if link else _request("GET", path, query=query)

    def unpack(page: HttpResponse) -> tuple[str | None, Iterator[Document]]:
        return document_in(page).get("nextLink") or None, iter(items_in(page))

    return list(ItemPaged(get_page, unpack))


def send(write: Write) -> Reply:
    if fleet_sdk.serves(write.resource):
        response = fleet_sdk.send(
            write.resource, write.verb, write.body, write.etag, create=write.create
        )
    else:
        conditions = {"If-None-Match": "*" if write.create else "", "If-Match": write.etag}
        headers = {name: value for name, value in conditions.items() if value}
        response = _request(write.verb.upper(), write.resource.text, write.body, headers)
    poll_url = response.headers.get("Azure-AsyncOperation", "")
    if response.status_code == 202:
        poll_url = poll_url or response.headers.get("Location", "")
    document = document_in(response) if response.content else {}
    return Reply(document, poll_url, retry_after(response, default=1))


def poll(url: str) -> Reply:
    """Ask after a long-running operation. Raises Rejected with Azure's reason if it failed."""
    response = _follow(url)
    document = document_in(response) if response.content else {}
    # The status is free text while it runs, and a Succeeded operation may carry an error.
    status = str(document.get("status", "")).lower()
    if status in {"failed", "canceled"}:
        code, message = explain(document)
        raise Rejected(message or f"The operation ended as {status} in Azure.", code=code)
    running = status != "succeeded" if status else response.status_code == 202
    return Reply(document, url if running else "", retry_after(response, default=3))


def _request(
    method: str,
    path: str,
    body: Document | None = None,
    headers: dict[str, str] | None = None,
    query: dict[str, str] | None = None,
) -> HttpResponse:
    provider = path.lower().partition("/providers/")[2].partition("/")[0]
    collection = path.lower().rpartition("/")[2] if path.count("/") % 2 else provider
    params = {"api-version": API_VERSIONS.get(collection, API_VERSIONS[provider]), **(query or {})}
    encoded = {name: quote(value) for name, value in params.items()}
    request = HttpRequest(method, quote(path), params=encoded, json=body, headers=headers)
    return client_for(ResourceId(path).subscription).send_request(request)


def _follow(url: str) -> HttpResponse:
    subscription = ResourceId(urlsplit(url).path).subscription
    return client_for(subscription).send_request(HttpRequest("GET", url))
