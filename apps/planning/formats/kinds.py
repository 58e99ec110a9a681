"""Says what a file is, when it is not a strategy."""

import re

from apps.planning.documents import Document, dig
from apps.planning.formats.values import fold, shown

WINDOW = "a maintenance configuration"
RUN = "an update run with no stages of its own"
MEMBER = "a fleet member"
PROFILE = "an auto-upgrade profile"

ASO_KINDS = {
    "Fleet": "a fleet",
    "FleetsMember": MEMBER,
    "FleetsUpdateRun": RUN,
    "FleetsAutoUpgradeProfile": PROFILE,
    "MaintenanceConfiguration": WINDOW,
}
TELLING_FIELDS = {
    "maintenanceWindow": WINDOW,
    "timeInWeek": WINDOW,
    "notAllowedTime": WINDOW,
    "managedClusterUpdate": RUN,
    "clusterResourceId": MEMBER,
    "channel": PROFILE,
    "gateType": "a gate",
    "hubProfile": "a fleet",
    "agentPoolProfiles": "an AKS cluster",
    "contentVersion": "an ARM template",
    "runtime": "a Pulumi program",
    "terraform_version": "a Terraform state or plan",
    "error": "an error message",
}
TELLING_TEXT = {
    rb"\APK\x03\x04": "an Excel workbook or another zip archive",
    rb"\A\s*<": "an XML or HTML file",
    rb'^(terraform \{|(resource|provider|variable|module) ")': "a Terraform file",
    rb"^(resource \w+ '|param \w+ \w|targetScope =)": "a Bicep file",
    rb"\A[^\s:{\[#][^\n:{\[,;\t]*[,;\t][^\n:]*$": "a CSV file",
}


def describe_document(document: Document) -> str | None:
    kind = document.get("kind")
    if isinstance(kind, str) and "apiVersion" in document:
        if kind in ASO_KINDS:
            return f"{ASO_KINDS[kind]} (Azure Service Operator's {kind})"
        return f"a Kubernetes {shown(kind)}"
    properties = dig(document, "properties")
    keys = {fold(key) for key in [*document, *(properties if isinstance(properties, dict) else ())]}
    for field, description in TELLING_FIELDS.items():
        if fold(field) in keys:
            return description
    resource_type = document.get("type")
    if isinstance(resource_type, str) and "/" in resource_type:
        return f"an Azure resource of type {shown(resource_type)}"
    return None


def describe_text(data: bytes) -> str | None:
    opening = data[:4096]
    for pattern, description in TELLING_TEXT.items():
        if re.search(pattern, opening, re.MULTILINE):
            return description
    return None
