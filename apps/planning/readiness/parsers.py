"""Parsers for the readiness data sources. Each takes the items of one Azure listing."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from apps.planning.documents import Document, dig, moment
from apps.planning.versions import Version


@dataclass(frozen=True, slots=True)
class VmSize:
    family: str  # The name of its quota.
    cpus: int


@dataclass(frozen=True, slots=True)
class Issue:
    type: str
    blocking: bool
    message: str
    remedy: str


@dataclass(frozen=True, slots=True)
class Insight:
    """One evaluation by AKS. What it does not name, it has not looked at."""

    target: Version | None
    control_plane: bool
    pools: frozenset[str]
    issues: tuple[Issue, ...] = ()
    evaluated_at: datetime | None = None


def network_of(subnet: str) -> str:
    return subnet.partition("/subnets/")[0]


def parse_quotas(usages: Iterable[Document]) -> dict[str, int]:
    """Free vCPUs by quota name, from `Microsoft.Compute/locations/{location}/usages`."""
    return _free(usages, "name", "value")


def parse_subnets(usages: Iterable[Document]) -> dict[str, int]:
    """Free addresses by subnet ID, from `virtualNetworks/{name}/usages`."""
    return _free(usages, "id")


def parse_vm_sizes(skus: Iterable[Document]) -> dict[str, VmSize]:
    """From `Microsoft.Compute/skus`, the only listing that names each size's quota."""
    return {
        dig(sku, "name", default="").lower(): VmSize(
            sku["family"].lower(), int(capability["value"])
        )
        for sku in skus
        if dig(sku, "resourceType") == "virtualMachines" and sku.get("family")
        for capability in dig(sku, "capabilities", default=[])
        if dig(capability, "name") == "vCPUs" and str(capability.get("value")).isdecimal()
    }


def parse_insights(documents: Iterable[Document]) -> list[Insight]:
    """From a cluster's `upgradeInsights`, oldest first."""
    insights = []
    for document in documents:
        properties = dig(document, "properties", default={})
        scopes = [
            scope
            for scope in (
                properties,
                properties.get("controlPlane"),
                *dig(properties, "agentPools", default=[]),
            )
            if dig(scope, "evaluation")
        ]
        results = [scope["evaluation"] for scope in scopes]
        pools = {scope.get("agentPoolName") for scope in scopes}
        issues = (each for it in results for each in dig(it, "detectedIssues", default=[]))
        times = (moment(it.get("evaluatedAt")) for it in results)
        if scopes:
            insight = Insight(
                target=Version.parse(properties.get("targetKubernetesVersion")),
                control_plane=None in pools,
                pools=frozenset(pools - {None}),
                issues=tuple(map(_issue, issues)),
                evaluated_at=min(filter(None, times), default=None),
            )
            insights.append(insight)
    return sorted(insights, key=lambda each: each.evaluated_at or datetime.min.replace(tzinfo=UTC))


def _issue(issue: Document) -> Issue:
    kind = dig(issue, "issueType", default="")
    actions = dig(issue, "recommendedActions", default=[])
    return Issue(
        kind,
        issue.get("severity") != "Warning",
        issue.get("message") or f"AKS reports an issue of type {kind}.",
        " ".join(dig(each, "details") or dig(each, "title", default="") for each in actions),
    )


def _free(usages: Iterable[Document], *name: str) -> dict[str, int]:
    free = {}
    for usage in usages:
        try:
            limit, used = int(usage["limit"]), int(usage["currentValue"])
        except KeyError, TypeError, ValueError:
            continue
        if limit >= 0:
            free[dig(usage, *name, default="").lower()] = max(0, limit - used)
    return free
