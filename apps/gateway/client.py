"""The SDK client, with our own policies.

The SDK's defaults resend a POST after a 500, wait 300 s for an answer, and register resource
providers on a GET. None of that is safe here.
"""

import logging
from functools import cache, lru_cache
from typing import Any, cast
from urllib.parse import urlsplit

import requests
from azure.core import AzureClouds, exceptions
from azure.core.credentials import TokenCredential
from azure.core.pipeline import PipelineRequest, PipelineResponse, policies
from azure.core.pipeline.transport import RequestsTransport
from azure.core.rest import HttpRequest, HttpResponse
from azure.mgmt.containerservicefleet import ContainerServiceFleetMgmtClient
from azure.mgmt.core.policies import ARMChallengeAuthenticationPolicy
from azure.mgmt.core.tools import get_arm_endpoints
from django.conf import settings
from django.db import connection

from apps.gateway import throttle
from apps.gateway.concurrency import report_progress, request_semaphore
from apps.gateway.errors import NO_CREDENTIAL, Rejected, Throttled, Unavailable, Unclear, error_in

logger = logging.getLogger(__name__)

CONNECT_SECONDS, READ_SECONDS = 5, 25
CLOUDS = {
    "management.azure.com": (AzureClouds.AZURE_PUBLIC_CLOUD, "login.microsoftonline.com"),
    "management.usgovcloudapi.net": (AzureClouds.AZURE_US_GOVERNMENT, "login.microsoftonline.us"),
    "management.chinacloudapi.cn": (AzureClouds.AZURE_CHINA_CLOUD, "login.chinacloudapi.cn"),
}


class Checkpoint(policies.HTTPPolicy[HttpRequest, HttpResponse]):
    """Every request passes here, and every failure leaves as one of our errors."""

    def __init__(self, endpoint: str, subscription: str) -> None:
        self.endpoint = endpoint
        self.subscription = subscription

    def send(
        self, request: PipelineRequest[HttpRequest]
    ) -> PipelineResponse[HttpRequest, HttpResponse]:
        method, url = request.http_request.method, request.http_request.url
        if _origin(url) != _origin(self.endpoint):
            raise Unclear("Azure's reply points to another host, which fleetweb does not follow.")
        if method != "GET" and settings.READ_ONLY:
            raise Rejected("fleetweb is read-only, so it sends no write to Azure.")
        provider, *path = urlsplit(url).path.rpartition("/providers/")[2].split("/")
        # Azure limits each kind of call apart, so a throttled listing must not hold up a stop.
        bucket = f"{self.subscription}:{method}:{provider}:{'/'.join(path[::2])}".lower()
        throttle.check(bucket)
        report_progress()
        if connection.vendor == "postgresql" and not connection.in_atomic_block:
            connection.close()  # Back to the pool, so that a slow Azure cannot use it up.
        status = 0
        try:
            with request_semaphore.get():
                response = self._exchange(request)
            status = response.http_response.status_code
        finally:
            _note(method, url, status)
        if status < 300:
            if method == "GET":  # The response to a write must always reach the caller.
                report_progress()
            return response
        error = error_in(response.http_response, self.subscription, provider)
        if isinstance(error, Throttled):
            throttle.pause(bucket, error.retry_after)
        raise error

    def _exchange(
        self, request: PipelineRequest[HttpRequest]
    ) -> PipelineResponse[HttpRequest, HttpResponse]:
        request.context.options["stream"] = False
        try:
            return self.next.send(request)
        except exceptions.ClientAuthenticationError as error:
            raise Unavailable(NO_CREDENTIAL) from error
        except (exceptions.AzureError, requests.RequestException) as error:
            # The error's own text may hold a signed URL.
            raise Unclear(
                f"No answer from {self.endpoint} ({type(error).__name__}). "
                "Check the network, the proxy and FLEETWEB_AZURE_ENDPOINT."
            ) from error


def client_for(subscription: str) -> ContainerServiceFleetMgmtClient:
    return _client(settings.AZURE_ENDPOINT, subscription, settings.FLEET_API_VERSION)


@lru_cache(maxsize=1024)
def _client(endpoint: str, subscription: str, api_version: str) -> ContainerServiceFleetMgmtClient:
    pipeline: list[Any] = [
        policies.RequestIdPolicy(),
        policies.UserAgentPolicy(base_user_agent="fleetweb"),
        policies.CustomHookPolicy(),  # Outside the checkpoint, so that hooks see only successes.
        Checkpoint(endpoint, subscription),
        _authentication(endpoint),
    ]
    return ContainerServiceFleetMgmtClient(
        # The pipeline holds the credential. The constructor only checks that this is not None.
        cast(TokenCredential, ""),
        subscription,
        base_url=endpoint,
        api_version=api_version,
        policies=pipeline,
        transport=_transport(endpoint),
    )


@cache
def _authentication(endpoint: str) -> Any:
    url = urlsplit(endpoint)
    if url.scheme == "http":  # Settings allow that on loopback only.
        return policies.SansIOHTTPPolicy()
    from azure.identity import DefaultAzureCredential  # Slow to import, and often not needed.

    cloud, authority = CLOUDS.get(url.hostname or "", (None, None))
    scopes = get_arm_endpoints(cloud)["credential_scopes"] if cloud else [f"{endpoint}/.default"]
    try:
        credential = DefaultAzureCredential(authority=authority)
    except ValueError as error:
        raise Unavailable(f"{NO_CREDENTIAL} {error}") from error
    return ARMChallengeAuthenticationPolicy(credential, *scopes)


@cache
def _transport(endpoint: str) -> RequestsTransport:
    session = requests.Session()
    session.trust_env = endpoint.startswith("https")  # Loopback goes through no proxy.
    session.mount(
        endpoint,
        requests.adapters.HTTPAdapter(pool_maxsize=settings.WORKER_THREADS),
    )
    return RequestsTransport(
        session=session,
        session_owner=False,
        connection_timeout=CONNECT_SECONDS,
        read_timeout=READ_SECONDS,
    )


def _note(method: str, url: str, status: int) -> None:
    kind = "read" if method == "GET" else "write"
    outcome = {0: "unanswered", 429: "throttled"}.get(status, "ok" if status < 300 else "error")
    throttle.tally(kind, outcome)
    level = logging.DEBUG if (kind, outcome) == ("read", "ok") else logging.INFO
    logger.log(level, "%s %s: %s", method, urlsplit(url).path, status or "no answer")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url.lower())
    return parts.scheme, parts.netloc.removesuffix(":443")
