"""Which handler answers which request."""

from functools import cache

from werkzeug.exceptions import MethodNotAllowed, NotFound
from werkzeug.routing import Map, Rule

from apps.simulator.routes import aks, evidence, fleets, nexus, subscriptions, updates
from apps.simulator.routes.calls import Call, Handler
from apps.simulator.wire import ArmError, Reply

MODULES = (subscriptions, fleets, updates, aks, evidence, nexus)


def dispatch(call: Call) -> Reply:
    try:
        handler: Handler = _routes().bind("").match(call.path.lower(), call.method)[0]
    except NotFound:
        raise ArmError(404, "InvalidResourceType", f"Nothing answers at '{call.path}'.") from None
    except MethodNotAllowed:
        raise ArmError(405, "MethodNotAllowed", f"{call.method} is not supported here.") from None
    try:
        return handler(call)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        # Handlers index into the body freely, so these mean that it has the wrong shape.
        if call.method == "GET":
            raise
        message = f"The request content is not valid: {error!r}."
        raise ArmError(400, "InvalidRequestContent", message) from error


@cache
def _routes() -> Map:
    rules = [
        Rule(path.lower(), methods=[method], endpoint=handler)
        for module in MODULES
        for method, path, handler in module.ROUTES
    ]
    return Map(rules, merge_slashes=False)
