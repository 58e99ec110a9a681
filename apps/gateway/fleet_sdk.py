"""Which operation of the Fleet SDK serves which resource."""

from typing import Any

from azure.core import MatchConditions
from azure.core.pipeline import PipelineResponse
from azure.core.rest import HttpRequest, HttpResponse
from django.conf import settings

from apps.gateway.client import client_for
from apps.gateway.errors import Rejected
from apps.gateway.pages import items_in
from apps.planning.documents import Document
from apps.planning.ids import FLEETS, ResourceId

GROUPS = {
    "fleets": "fleets",
    "members": "fleet_members",
    "updatestrategies": "fleet_update_strategies",
    "updateruns": "update_runs",
    "gates": "gates",
    "autoupgradeprofiles": "auto_upgrade_profiles",
}
METHODS = {"put": "begin_create_or_update", "patch": "begin_update"}
EXCEPTIONS = {
    ("members", "put"): ("fleet_members", "begin_create"),
    ("autoupgradeprofiles", "generate"): (
        "auto_upgrade_profile_operations",
        "begin_generate_update_run",
    ),
}


def serves(resource: ResourceId) -> bool:
    return resource.type == FLEETS.lower()


def get(resource: ResourceId) -> HttpResponse:
    return _call(resource, GROUPS[resource.collection], "get", stream=True)


def send(
    resource: ResourceId, verb: str, body: Document | None, etag: str, *, create: bool
) -> HttpResponse:
    default = GROUPS[resource.collection], METHODS.get(verb, f"begin_{verb}")
    group, method = EXCEPTIONS.get((resource.collection, verb), default)
    options: dict[str, Any] = {}
    if create:
        options = {"match_condition": MatchConditions.IfMissing}
    elif etag:
        # Without the condition, the SDK silently leaves the header out.
        options = {"etag": etag, "match_condition": MatchConditions.IfNotModified}
    # A plain dict goes out unchanged, whereas a model would lose its read-only fields.
    arguments = [] if body is None else [body]
    return _call(resource, group, method, *arguments, polling=False, **options)


def list_all(parent: ResourceId, collection: str) -> list[Document]:
    documents: list[Document] = []

    def take(response: PipelineResponse[HttpRequest, HttpResponse]) -> None:
        # Emptying the page spares the SDK from building models, which is most of its time.
        documents.extend(items_in(response.http_response))
        response.http_response.json()["value"] = []

    group = getattr(client_for(parent.subscription), GROUPS[collection.lower()])
    try:
        if collection == "fleets":
            pages = group.list_by_subscription(raw_response_hook=take)
        else:
            pages = group.list_by_fleet(parent.resource_group, parent.name, raw_response_hook=take)
    except ValueError as error:
        raise _unsupported(error) from error
    list(pages)
    return documents


def _call(
    resource: ResourceId, group: str, method: str, *arguments: Any, **options: Any
) -> HttpResponse:
    responses: list[HttpResponse] = []
    operation = getattr(getattr(client_for(resource.subscription), group), method)
    try:
        operation(
            resource.resource_group,
            *resource.names,
            *arguments,
            raw_response_hook=lambda response: responses.append(response.http_response),
            **options,
        )
    except Exception as error:
        # Failures have left the checkpoint as our errors, and the SDK's models go unused.
        if responses and responses[-1].status_code < 300:
            return responses[-1]
        raise _unsupported(error) if isinstance(error, ValueError) else error from None
    return responses[-1]


def _unsupported(error: Exception) -> Rejected:
    return Rejected(f"Fleet API version {settings.FLEET_API_VERSION} cannot do this: {error}")
