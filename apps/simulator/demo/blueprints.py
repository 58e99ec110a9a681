"""The demo company's fleets, as they are at the usual size."""

from dataclasses import dataclass

from apps.simulator.wire import Document

EUROPE = ("westeurope", "northeurope", "uksouth")
AMERICAS = ("eastus2", "westus3", "canadacentral")
APAC = ("japaneast", "australiaeast")
REGION_CODES = {
    "westeurope": "weu",
    "northeurope": "neu",
    "uksouth": "uks",
    "eastus2": "eus2",
    "westus3": "wus3",
    "canadacentral": "cac",
    "japaneast": "jpe",
    "australiaeast": "aue",
}


@dataclass(frozen=True, slots=True)
class Cohort:
    group: str
    environment: str
    size: int
    regions: tuple[str, ...]
    # Local time at which a weekly window opens, and its UTC offset.
    window: tuple[str, str] | None = None


@dataclass(frozen=True, slots=True)
class Blueprint:
    name: str
    subscription: str
    owner: str
    workloads: tuple[str, ...]
    # The first is where history starts, and each of the others was a run.
    versions: tuple[str, ...]
    minutes: tuple[float, float]
    vm_size: str
    cohorts: tuple[Cohort, ...]
    strategy: str
    stages: tuple[Document, ...]
    lts: bool = False


def _approval(title: str) -> list[Document]:
    return [{"type": "Approval", "displayName": title}]


STOREFRONT = Blueprint(
    name="storefront",
    subscription="Storefront Production",
    owner="web-platform",
    workloads=("web", "search", "cart", "catalog", "media"),
    versions=("1.35.2", "1.35.4", "1.35.6"),
    minutes=(3.5, 5),
    vm_size="Standard_D8s_v5",
    cohorts=(
        Cohort("canary", "canary", 2, EUROPE),
        Cohort("europe", "prod", 19, EUROPE),
        Cohort("americas", "prod", 19, AMERICAS),
        Cohort("apac", "prod", 6, APAC, ("22:00", "+09:00")),
    ),
    strategy="canary-then-regions",
    stages=(
        {
            "name": "canary",
            "groups": [{"name": "canary", "maxConcurrency": "100%"}],
            "afterStageWaitInSeconds": 300,
        },
        {
            "name": "production",
            "groups": [
                {"name": "europe", "maxConcurrency": "16%"},
                {"name": "americas", "maxConcurrency": "16%"},
                {"name": "apac", "maxConcurrency": "50%"},
            ],
        },
    ),
)
PAYMENTS = Blueprint(
    name="payments",
    subscription="Payments",
    owner="payments-sre",
    workloads=("pay", "ledger", "fraud"),
    versions=("1.35.2", "1.35.4", "1.35.6"),
    minutes=(18, 26),
    vm_size="Standard_D16s_v5",
    cohorts=(
        Cohort("staging", "staging", 4, EUROPE),
        Cohort("prod-eu", "prod", 8, EUROPE, ("01:00", "+01:00")),
        Cohort("prod-us", "prod", 6, AMERICAS, ("01:00", "-05:00")),
    ),
    strategy="change-controlled",
    stages=(
        {
            "name": "staging",
            "memberSelector": {"byLabel": "env=staging"},
            "maxConcurrency": "100%",
            "afterGates": _approval("Change board sign-off"),
        },
        {
            "name": "production",
            "memberSelector": {"byLabel": "env=prod"},
            "maxConcurrency": "30%",
            "beforeGates": [
                {
                    "type": "ScheduledStart",
                    "displayName": "Tuesday change slot",
                    "scheduledStartConfiguration": {
                        "startDay": "Tuesday",
                        "startTime": "09:00",
                        "utcOffset": "+01:00",
                    },
                }
            ],
            "groups": [
                {
                    "name": name,
                    "memberSelector": {
                        "byLabel": f"fleet.azure.com/location in ({','.join(where)})"
                    },
                    "maxConcurrency": "25%",
                }
                for name, where in (("prod-eu", EUROPE), ("prod-us", AMERICAS))
            ],
        },
    ),
)
DATA = Blueprint(
    name="data-platform",
    subscription="Data Platform",
    owner="data-engineering",
    workloads=("kafka", "spark", "airflow", "trino"),
    versions=("1.35.2", "1.35.4", "1.35.6"),
    minutes=(30, 55),
    vm_size="Standard_E16s_v5",
    cohorts=(
        Cohort("staging", "staging", 3, EUROPE),
        Cohort("batch", "prod", 7, EUROPE),
        Cohort("streaming", "prod", 6, AMERICAS),
    ),
    strategy="batch-before-streaming",
    stages=(
        {
            "name": "staging",
            "groups": [{"name": "staging", "maxConcurrency": "100%"}],
            "afterStageWaitInSeconds": 3600,
        },
        {"name": "batch", "groups": [{"name": "batch", "maxConcurrency": "30%"}]},
        {
            "name": "streaming",
            "beforeGates": _approval("Consumer lag is normal"),
            "groups": [{"name": "streaming", "maxConcurrency": "20%"}],
        },
    ),
)
DEVELOPMENT = Blueprint(
    name="dev-test",
    subscription="Engineering",
    owner="developer-experience",
    workloads=("ci", "preview", "load", "qa"),
    versions=("1.35.6", "1.36.1", "1.36.3"),
    minutes=(7, 12),
    vm_size="Standard_D4s_v5",
    cohorts=(Cohort("dev", "dev", 8, EUROPE), Cohort("test", "test", 6, AMERICAS)),
    strategy="fast-and-tolerant",
    stages=(
        {
            "name": "everything",
            "maxAllowedFailures": "2",
            "groups": [
                {"name": name, "maxConcurrency": "50%", "maxAllowedFailures": "1"}
                for name in ("dev", "test")
            ],
        },
    ),
)
WAREHOUSES = Blueprint(
    name="warehouses",
    subscription="Logistics",
    owner="logistics-it",
    workloads=("wms", "robotics"),
    versions=("1.32.7", "1.32.9", "1.32.10"),
    minutes=(20, 30),
    vm_size="Standard_D4s_v5",
    cohorts=(
        Cohort("pilot", "staging", 1, EUROPE),
        Cohort("sites", "prod", 4, EUROPE, ("23:00", "+01:00")),
    ),
    strategy="pilot-then-sites",
    stages=(
        {"name": "pilot", "groups": [{"name": "pilot"}], "afterGates": _approval("Pilot is fine")},
        {"name": "sites", "groups": [{"name": "sites", "maxConcurrency": "50%"}]},
    ),
    lts=True,
)
BLUEPRINTS = (STOREFRONT, PAYMENTS, DATA, DEVELOPMENT, WAREHOUSES)
