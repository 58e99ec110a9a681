"""Whether fleetweb's identity can do its work in Azure. This only reads."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from django.conf import settings

from apps.gateway import azure
from apps.gateway.errors import AzureError
from apps.planning.documents import Document
from apps.planning.ids import ResourceId
from apps.planning.wording import count
from apps.sync.subscriptions import NONE_VISIBLE
from apps.upkeep.checks import Finding

AKS = "Microsoft.ContainerService"
UPGRADING = [
    *(f"updateRuns/{verb}" for verb in ("write", "start/action", "stop/action")),
    "gates/write",
]
# An installation that only runs upgrades does without these.
EXTRAS = [
    "updateRuns/skip/action",  # Azure publishes no such action, so a good role may lack it.
    "updateRuns/delete",
    "updateStrategies/write",
    "autoUpgradeProfiles/write",
    "members/write",
]


def findings() -> Iterator[Finding]:
    try:
        visible = azure.list_all("/subscriptions")
    except AzureError as error:
        yield Finding("Credential", False, str(error))
        return
    names = {str(each.get("id")).lower(): each.get("displayName") for each in visible}
    keys = [f"/subscriptions/{each}" for each in settings.SUBSCRIPTIONS] or list(names)
    seen = f"{settings.AZURE_ENDPOINT} shows {count(len(names), 'subscription')}"
    yield Finding("Credential", bool(keys), seen if keys else NONE_VISIBLE)
    for subscription in map(ResourceId, keys):
        subject = f"Subscription {names.get(subscription.key) or subscription.name}"
        try:
            azure.fetch(f"{subscription}/providers/{AKS}/managedClusters")
            fleets = azure.list_fleets(subscription)
        except AzureError as error:
            yield Finding(subject, False, str(error))
            continue
        yield Finding(subject, True, f"Can read clusters and {count(len(fleets), 'fleet')}")
        if not settings.READ_ONLY:
            yield from (_rights_on(ResourceId(str(fleet.get("id")))) for fleet in fleets)


def _rights_on(fleet: ResourceId) -> Finding:
    subject = f"Fleet {fleet.name}"
    try:
        roles = azure.list_all(f"{fleet}/providers/Microsoft.Authorization/permissions")
    except AzureError as error:
        return Finding(subject, False, f"Its permissions could not be read. {error}")
    if missing := _missing(roles, UPGRADING):
        text = (
            f"The identity lacks {missing}. Run `az role assignment create --assignee CLIENT_ID "
            f'--role "Azure Kubernetes Fleet Manager Contributor Role" --scope {fleet}`.'
        )
        return Finding(subject, False, text)
    extras = _missing(roles, EXTRAS)
    return Finding(subject, True, f"Can run upgrades{f', but lacks {extras}' if extras else ''}")


def _missing(roles: list[Document], wanted: list[str]) -> str:
    actions = (f"{AKS}/fleets/{each}" for each in wanted)
    return ", ".join(each for each in actions if not any(_grants(role, each) for role in roles))


def _grants(role: Document, action: str) -> bool:
    """A role's `notActions` only narrow that role: another may still grant the action."""

    def names_it(field: str) -> bool:
        return any(fnmatchcase(action.lower(), str(each).lower()) for each in role.get(field) or [])

    return names_it("actions") and not names_it("notActions")
