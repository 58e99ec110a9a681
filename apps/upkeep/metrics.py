"""Prometheus metrics. They come from the database and the cache, so any web process has all."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, Min, Q, TextField, Value, When
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from apps.clusters.models import Cluster
from apps.gateway import throttle
from apps.jobs.leases import get_lost_lease_count
from apps.jobs.models import list_job_models
from apps.mirror.models import Reading
from apps.notifications.models import Delivery
from apps.operations.models import Operation
from apps.operations.services import pending
from apps.planning.ids import ResourceId
from apps.runs.models import Gate
from apps.runs.selectors import open_gates
from apps.upkeep import heartbeats


class Installation(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _workers()
        yield from _sync()
        yield from _backlog()
        yield from _estate()


def exposition() -> bytes:
    registry = CollectorRegistry()
    registry.register(Installation())
    return generate_latest(registry)


def _workers() -> Iterator[Metric]:
    alive = [(pulse.part.value, pulse.alive) for pulse in heartbeats.pulses()]
    yield _gauge("worker_up", "Whether it was seen working just now.", ["part"], alive)
    calls = CounterMetricFamily(
        "fleetweb_azure_calls", "Calls to Azure.", labels=["kind", "outcome"]
    )
    for labels, count in throttle.tallies().items():
        calls.add_metric(labels, count)
    yield calls
    lost_leases = CounterMetricFamily(
        "fleetweb_leases_lost", "Jobs dispatched again after their lease expired.", labels=["job"]
    )
    for model in list_job_models():
        lost_leases.add_metric([model.__name__.lower()], get_lost_lease_count(model))
    yield lost_leases


def _sync() -> Iterator[Metric]:
    ages: dict[tuple[str, str], float] = {}
    failing: dict[str, int] = {}
    for key, kind, read_at, error in Reading.objects.values_list("key", "kind", "read_at", "error"):
        subscription = ResourceId(key).subscription
        failing[subscription] = failing.get(subscription, 0) + bool(error)
        if read_at:
            ages[subscription, kind] = max(ages.get((subscription, kind), 0), _age(read_at))
    oldest = [(*labels, age) for labels, age in ages.items()]
    yield _gauge("sync_age_seconds", "Age of the oldest read.", ["subscription", "kind"], oldest)
    yield _gauge("sync_failing", "Reads whose last try failed.", ["subscription"], failing.items())


def _backlog() -> Iterator[Metric]:
    counts, ages = [], []
    for lane in Operation.Lane:
        found = (
            pending().filter(lane=lane, held=False).aggregate(n=Count("pk"), at=Min("created_at"))
        )
        counts.append((lane.name.lower(), found["n"]))
        ages.append((lane.name.lower(), _age(found["at"])))
    yield _gauge("operations_pending", "Writes on their way to Azure.", ["lane"], counts)
    yield _gauge("operation_age_seconds", "Age of the oldest of them.", ["lane"], ages)
    held = pending().filter(waiting_for=Operation.WaitingFor.APPROVAL).count()
    yield _gauge("operations_held", "Writes that wait for approval.", [], [(held,)])
    messages = Delivery.objects.filter(state=Delivery.State.PENDING).count()
    yield _gauge("deliveries_pending", "Notifications not yet delivered.", [], [(messages,)])


def _estate() -> Iterator[Metric]:
    gates = open_gates(Gate.objects.all()).aggregate(n=Count("pk"), at=Min("opened_at"))
    yield _gauge("gates_open", "Gates that hold a run.", [], [(gates["n"],)])
    yield _gauge("gate_age_seconds", "Age of the oldest of them.", [], [(_age(gates["at"]),)])
    # An Arc cluster that stands for a Nexus cluster would count it twice.
    clusters = Cluster.objects.present().filter(nexus_cluster=None).order_by()
    # AKS reports the target as soon as an upgrade starts, and after it fails.
    is_known = Q(version_confirmed=True) | Q(kubernetes_version="")
    version = Case(
        When(is_known, then="kubernetes_version"),
        default=Value("unconfirmed"),
        output_field=TextField(),
    )
    versions = clusters.values_list("kind", version).annotate(Count("pk"))
    yield _gauge("clusters", "Clusters by running version.", ["kind", "version"], versions)


def _gauge(name: str, meaning: str, labels: list[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row is the labels' values and then the number."""
    gauge = GaugeMetricFamily(f"fleetweb_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, float(number))
    return gauge


def _age(at: datetime | None) -> float:
    """Never negative, so that a time from before a clock step does not pass for a recent one."""
    return abs(timezone.now() - at).total_seconds() if at else 0
