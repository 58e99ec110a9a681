"""What people choose about a fleet, read from Azure's document and written back into it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.fleets.pairs import check_tags
from apps.planning.documents import Document, dig
from apps.planning.errors import Invalid
from apps.planning.formats.values import shown

PROVIDERS = r"/subscriptions/[-\w]+/resourceGroups/[-\w.()]+/providers"
IDENTITY = rf"{PROVIDERS}/Microsoft\.ManagedIdentity/userAssignedIdentities/[-\w]+"
SUBNET = rf"{PROVIDERS}/Microsoft\.Network/virtualNetworks/[-\w.]+/subnets/[-\w.]+"
SUBNET_ADVICE = "Give a subnet's whole resource ID, from /subscriptions/ to /subnets/NAME."
HUB_PATTERNS = {
    "dns_prefix": (
        r"[a-z0-9]([-a-z0-9]{0,52}[a-z0-9])?",
        "Use at most 54 letters, digits and hyphens, with no hyphen at either end.",
    ),
    "vm_size": (r"[-\w]{1,80}", "Give a VM size such as Standard_D4s_v5."),
    "node_subnet": (SUBNET, SUBNET_ADVICE),
    "api_server_subnet": (SUBNET, SUBNET_ADVICE),
}


@dataclass(frozen=True, slots=True)
class Hub:
    dns_prefix: str = ""
    vm_size: str = ""
    node_subnet: str = ""
    private_cluster: bool = False
    vnet_integration: bool = False
    api_server_subnet: str = ""

    @staticmethod
    def of(profile: Document) -> Hub:
        access = profile.get("apiServerAccessProfile")
        return Hub(
            dns_prefix=dig(profile, "dnsPrefix", default=""),
            vm_size=dig(profile, "agentProfile", "vmSize", default=""),
            node_subnet=dig(profile, "agentProfile", "subnetId", default=""),
            private_cluster=bool(dig(access, "enablePrivateCluster")),
            vnet_integration=bool(dig(access, "enableVnetIntegration")),
            api_server_subnet=dig(access, "subnetId", default=""),
        )

    def check(self) -> None:
        problems = {
            name: advice
            for name, (pattern, advice) in HUB_PATTERNS.items()
            if (value := getattr(self, name)) and not re.fullmatch(pattern, value, re.IGNORECASE)
        }
        if self.private_cluster and not self.node_subnet:
            problems["node_subnet"] = "A private hub needs a node subnet in your virtual network."
        if self.api_server_subnet and not self.vnet_integration:
            problems["vnet_integration"] = "An API server subnet needs VNet integration."
        if self.vnet_integration and self.node_subnet and not self.api_server_subnet:
            problems["api_server_subnet"] = "VNet integration in your own network needs this too."
        if problems:
            raise Invalid({f"hub.{name}": problem for name, problem in problems.items()})

    @property
    def profile(self) -> Document:
        return _given(
            dnsPrefix=self.dns_prefix,
            agentProfile=_given(vmSize=self.vm_size, subnetId=self.node_subnet),
            apiServerAccessProfile=_given(
                enablePrivateCluster=self.private_cluster,
                enableVnetIntegration=self.vnet_integration,
                subnetId=self.api_server_subnet,
            ),
        )


@dataclass(frozen=True, slots=True)
class Setup:
    tags: Mapping[str, str] = field(default_factory=dict)
    system_identity: bool = False
    user_identities: Sequence[str] = ()
    hub: Hub | None = None

    @staticmethod
    def of(document: Document) -> Setup:
        hub = dig(document, "properties", "hubProfile")
        return Setup(
            tags=dig(document, "tags", default={}),
            system_identity="systemassigned"
            in dig(document, "identity", "type", default="").lower(),
            user_identities=list(dig(document, "identity", "userAssignedIdentities", default={})),
            hub=None if hub is None else Hub.of(hub),
        )

    @property
    def identities(self) -> tuple[bool, set[str]]:
        return self.system_identity, {each.lower() for each in self.user_identities}

    def written_into(self, document: Document) -> Document:
        """The body of a PUT, which keeps whatever else the document holds."""
        before, body = Setup.of(document), writable(document)
        if self.tags != before.tags:
            check_tags(self.tags)
            body["tags"] = dict(self.tags)
        if self.identities != before.identities:
            body["identity"] = self._identity(dig(document, "identity", default={}))
        if self.hub != before.hub:
            if before.hub or not self.hub:
                raise Invalid({"hub": "Azure cannot change or remove a hub once it exists."})
            self.hub.check()
            body["properties"]["hubProfile"] = self.hub.profile
        changed = (self.hub, self.identities) != (before.hub, before.identities)
        if changed and self.hub and self.hub.vnet_integration and not self.user_identities:
            problem = "A hub with API server VNet integration needs a user-assigned identity."
            raise Invalid({"user_identities": problem})
        return body

    def _identity(self, before: Document) -> Document:
        for each in self.user_identities:
            if not re.fullmatch(IDENTITY, each, re.IGNORECASE):
                problem = f"“{shown(each)}” is not the resource ID of a user-assigned identity."
                raise Invalid({"user_identities": problem})
        kinds = _given(SystemAssigned=self.system_identity, UserAssigned=self.user_identities)
        return {
            **_without(before, "principalId", "tenantId", "userAssignedIdentities"),
            **_given(userAssignedIdentities={each: {} for each in self.user_identities}),
            "type": ", ".join(kinds) or "None",
        }


def writable(document: Document) -> Document:
    """A document without the fields that Azure keeps for itself."""
    properties = dig(document, "properties", default={})
    return {
        **_without(document, "id", "name", "type", "eTag", "systemData"),
        "properties": _without(
            properties, "provisioningState", "status", "autoUpgradeProfileStatus"
        ),
    }


def _given(**fields: Any) -> Document:
    return {name: value for name, value in fields.items() if value}


def _without(document: Document, *names: str) -> Document:
    return {name: value for name, value in document.items() if name not in names}
