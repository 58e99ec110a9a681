"""What can go wrong with a call to Azure, sorted by what the caller may do next."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from azure.core.rest import HttpResponse

from apps.planning.documents import Document, dig
from apps.planning.formats.values import UNSTORABLE

UNREGISTERED = "MissingSubscriptionRegistration"
NO_CREDENTIAL = (
    "fleetweb could not sign in to Azure. Run `az login`, give it a managed or workload identity, "
    "or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET."
)


class AzureError(Exception):
    def __init__(self, message: str, *, code: str = "", status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


class Rejected(AzureError):
    """Azure said no and did nothing. Asking again will not help."""


class NotFound(Rejected):
    pass


class Changed(Rejected):
    """The resource is not the version that the write named, or already exists."""


class Unavailable(AzureError):
    """Azure did nothing, and may accept the same call later."""

    retry_after = 15.0


class Throttled(Unavailable):
    def __init__(self, retry_after: float) -> None:
        super().__init__("Azure is limiting requests; fleetweb will try again.", status=429)
        self.retry_after = retry_after


class Unclear(AzureError):
    """No usable answer came, so a write may or may not have happened."""


def error_in(response: HttpResponse, subscription: str, provider: str) -> AzureError:
    status = response.status_code
    if status == 429:
        return Throttled(retry_after(response, default=10))
    try:
        code, message = explain(response.json())
    except ValueError:
        code, message = "", ""
    message = message or f"Azure answered {status}."
    kind: type[AzureError] = Rejected
    if code == UNREGISTERED:
        message = (
            f"{provider} is not registered in this subscription. Run `az provider register "
            f"--namespace {provider} --subscription {subscription}`, or leave the subscription "
            "out with FLEETWEB_SUBSCRIPTIONS."
        )
    elif status == 401:
        kind, message = Unavailable, f"{NO_CREDENTIAL} Azure said: {message}"
    elif status == 403:
        message = (
            "fleetweb's identity lacks a right here. Grant it Reader on the subscription to read, "
            f"and the upgrade role on the fleet to write. Azure said: {message}"
        )
    elif status == 404:
        kind = NotFound
    elif status == 412:
        kind = Changed
        message = f"Someone changed or created it in Azure meanwhile. Look again. {message}"
    elif status == 408 or not 400 <= status < 500:
        kind = Unclear
    return kind(message, code=code, status=status)


def explain(body: Document) -> tuple[str, str]:
    """The code and text of an error. AKS sends it bare; the others wrap it."""
    error = dig(body, "error", default=body)
    code = str(dig(error, "code", default=""))
    details = dig(error, "details")
    parts = [error, *(details if isinstance(details, list) else [])]
    text = " ".join(str(message) for part in parts if (message := dig(part, "message")))
    text = f"{text} ({code})" if text and code else text or code
    return code, UNSTORABLE.sub("\ufffd", text)


def retry_after(response: HttpResponse, *, default: float) -> float:
    header = response.headers.get("Retry-After", "")
    try:
        if header.isdigit():
            return max(1, int(header))
        return max(1, (parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds())
    except TypeError, ValueError:
        return default
