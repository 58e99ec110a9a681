"""The production pipeline over TLS, with a stand-in for the credential."""

import ssl
import time

import azure.identity
import pytest
import trustme
from azure.core.credentials import AccessToken
from azure.identity import CredentialUnavailableError

from apps.gateway import azure as gateway
from apps.gateway import client
from apps.gateway.errors import Rejected, Unclear
from apps.planning.ids import ResourceId
from tests.replay import SUBSCRIPTION, Shelf, served


@pytest.fixture
def credential(monkeypatch):
    class Credential:
        made, scopes, missing = [], [], False

        def __init__(self, **options):
            self.made.append(options)

        def get_token(self, *scopes, **options):
            if self.missing:
                raise CredentialUnavailableError("Nothing is configured.")
            self.scopes.extend(scopes)
            return AccessToken("a-token", int(time.time()) + 3600)

    monkeypatch.setattr(azure.identity, "DefaultAzureCredential", Credential)
    yield Credential
    client._authentication.cache_clear()
    client._client.cache_clear()


@pytest.fixture
def over_tls(world, credential, settings, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    shelf = Shelf()
    shelf.tokens = set()

    def app(environ, respond):
        shelf.tokens.add(environ.get("HTTP_AUTHORIZATION"))
        return shelf(environ, respond)

    with served(app, ssl_context=context) as port:
        settings.AZURE_ENDPOINT = f"https://127.0.0.1:{port}"
        yield shelf


def test_over_https_every_request_carries_the_token(world, api, over_tls):
    world.sync()

    assert over_tls.tokens == {"Bearer a-token"}
    assert api.one("subscriptions")["name"] == "Recorded"


def test_a_missing_credential_says_what_to_do(world, pages, over_tls, credential):
    credential.missing = True
    world.sync()

    assert "az login" in pages.text("/sync/")
    assert "Azure could not be read" in pages.text("/fleets/")


def test_over_http_no_credential_is_made_or_sent(credential, world, shop):
    assert credential.made == []
    assert not any(each.authenticated for each in world.azure.requests)


@pytest.mark.parametrize(
    ("host", "authority", "scope"),
    [
        ("management.azure.com", "login.microsoftonline.com", "management.azure.com"),
        (
            "management.usgovcloudapi.net",
            "login.microsoftonline.us",
            "management.core.usgovcloudapi.net",
        ),
        ("management.chinacloudapi.cn", "login.chinacloudapi.cn", "management.chinacloudapi.cn"),
    ],
)
def test_each_cloud_has_its_own_authority_and_scope(credential, host, authority, scope):
    policy = client._authentication(f"https://{host}")  # Builds the policy, and sends nothing.

    assert credential.made == [{"authority": authority}]
    assert policy._scopes == (f"https://{scope}/.default",)


def test_a_link_to_another_server_is_not_followed(over_tls):
    elsewhere, asked = Shelf(), []
    with served(lambda *request: asked.append(request) or elsewhere(*request)) as port:
        link = f"http://127.0.0.1:{port}/subscriptions"
        over_tls.answers = {"/fleets": (200, {"value": [], "nextLink": link})}
        with pytest.raises(Unclear, match="another host"):
            gateway.list_fleets(ResourceId(SUBSCRIPTION))

    assert asked == []


def test_the_gateway_itself_sends_no_write_when_read_only(world, shop, settings):
    settings.READ_ONLY = True

    with pytest.raises(Rejected, match="read-only"):
        gateway.send(gateway.Write("delete", ResourceId(shop.arm_id)))
    assert {each.method for each in world.azure.requests} == {"GET"}


def test_the_fleet_api_version_can_be_overridden(world, azure, api, settings):
    settings.FLEET_API_VERSION = "2026-06-01"
    azure.add_fleet()
    world.sync()

    asked = {each.query["api-version"] for each in azure.requests if "/fleets" in each.path}
    assert (asked, len(api.all("fleets"))) == ({"2026-06-01"}, 1)
