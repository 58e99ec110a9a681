"""Subscriptions, who may enter them, and their long-running operations."""

from urllib.parse import urlencode

from apps.simulator.routes.calls import CONTAINERS, GROUP, SUBSCRIPTION, Call, Routes
from apps.simulator.state import Operation, Subscription
from apps.simulator.wire import ArmError, Document, Reply, compact, not_found, stamp

TENANT = "7e4a1c52-90b3-4d68-a2f7-5c1d8e0b6a39"


def authorize(call: Call) -> None:
    if not call.subscription:
        return
    subscription = _subscription(call)
    if subscription.denied:
        raise ArmError(
            403,
            "AuthorizationFailed",
            f"The client '{call.author}' does not have authorization to perform this action over "
            f"scope '/subscriptions/{subscription.id}'.",
        )
    for provider in subscription.unregistered:
        if f"/providers/{provider.lower()}/" in call.path.lower():
            message = f"The subscription is not registered to use namespace '{provider}'."
            raise ArmError(409, "MissingSubscriptionRegistration", message)


def list_subscriptions(call: Call) -> Reply:
    listed = {key: each for key, each in call.azure.subscriptions.items() if each.listed}
    return call.page(listed, _document)


def get_subscription(call: Call) -> Reply:
    return Reply(_document(_subscription(call)))


def list_permissions(call: Call) -> Reply:
    """Whoever may enter a simulated subscription may do anything in it."""
    role = {"actions": ["*"], "notActions": [], "dataActions": [], "notDataActions": []}
    return Reply({"value": [role]})


def get_operation(call: Call) -> Reply:
    return Reply(operation_document(find_operation(call)))


def get_operation_result(call: Call) -> Reply:
    location = f"{call.origin}{call.path}?{urlencode(call.query)}"
    return Reply(None, 204 if find_operation(call).ended else 202, {"Location": location})


def find_operation(call: Call) -> Operation:
    if operation := call.azure.operations.get(call.name.lower()):
        return operation
    raise not_found(call.path)


def operation_document(operation: Operation) -> Document:
    outcome = "Failed" if operation.error else "Succeeded"
    return compact(
        name=operation.name,
        status=outcome if operation.ended else "InProgress",
        startTime=stamp(operation.started),
        endTime=stamp(operation.ended),
        error=operation.error,
    )


def _subscription(call: Call) -> Subscription:
    if subscription := call.azure.subscriptions.get(call.subscription):
        return subscription
    message = f"The subscription '{call.subscription}' could not be found."
    raise ArmError(404, "SubscriptionNotFound", message)


def _document(subscription: Subscription) -> Document:
    return {
        "id": f"/subscriptions/{subscription.id}",
        "subscriptionId": subscription.id,
        "displayName": subscription.name,
        "tenantId": TENANT,
        "state": "Enabled",
    }


REGION = f"{SUBSCRIPTION}/{CONTAINERS}/locations/<region>"
PERMISSIONS = "providers/Microsoft.Authorization/permissions"
ROUTES: Routes = [
    ("GET", f"{GROUP}/{CONTAINERS}/fleets/<fleet>/{PERMISSIONS}", list_permissions),
    ("GET", "/subscriptions", list_subscriptions),
    ("GET", SUBSCRIPTION, get_subscription),
    ("GET", f"{REGION}/operations/<name>", get_operation),
    ("GET", f"{REGION}/operationresults/<name>", get_operation_result),
]
