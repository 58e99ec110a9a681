"""A round: many lanes side by side on one site, from building them to judging them."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

from apps.simulator.server import serve
from apps.simulator.wire import Document
from benchmarks.faults import mirror
from benchmarks.faults.invariants import Evidence, violations
from benchmarks.faults.lanes import Action, Lane
from benchmarks.faults.sites import Site, wait_for
from benchmarks.faults.traps import TrappedSimulator
from benchmarks.faults.troubles import Ambush, Trouble

LONGEST_ROUND = 600
LOOK_SECONDS = 4


@dataclass(frozen=True, slots=True)
class Trial:
    action: Action
    troubles: Sequence[Trouble]


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action
    struck: list[str]
    states: list[str]
    lag: float
    violations: list[str]


@contextmanager
def stage(
    folder: Path, *, production: bool, latency_seed: str | None = None
) -> Iterator[tuple[Site, TrappedSimulator]]:
    azure = TrappedSimulator(latency_seed)
    with ExitStack() as stack:
        endpoint = stack.enter_context(serve(azure, threads=256))
        site = Site(folder, endpoint, stack, production=production)
        site.open()
        yield site, azure


def play(
    azure: TrappedSimulator, ambushes: Sequence[Ambush], trials: Sequence[Trial], number: int = 1
) -> list[Verdict]:
    site = ambushes[0].site
    lanes = [Lane(site, azure, trial.action, n, number) for n, trial in enumerate(trials)]
    _build(site, azure, lanes)
    since = f"since={datetime.now(UTC):%FT%TZ}"
    stopwatch, over = mirror.Stopwatch(lanes), Event()
    with ThreadPoolExecutor(len(lanes) + 1) as pool:
        striking = pool.submit(_strike, ambushes, over)
        acts = [pool.submit(_act, *each) for each in zip(lanes, trials, strict=True)]
        try:
            in_azure = _watch(lanes, acts, stopwatch)
        finally:
            over.set()
        striking.result()
    everything = site.all("operations"), site.all("audit", since), in_azure, mirror.listed(site)
    return [
        _judge(lane, act, stopwatch.lags[lane], *everything)
        for lane, act in zip(lanes, acts, strict=True)
    ]


def _build(site: Site, azure: TrappedSimulator, lanes: list[Lane]) -> None:
    with azure.present() as state:
        for table in (state.fleets, state.clusters, state.nexus_clusters, azure.traps):
            table.clear()
        azure.clear_requests()
        for lane in lanes:
            lane.build()
    site.call("POST", "sync/")

    def read() -> dict[str, int] | None:
        ids = mirror.listed(site)
        return ids if mirror.in_azure(azure) <= ids.keys() else None

    ids = wait_for("the lanes to be read", read, pause=LOOK_SECONDS)
    for lane in lanes:
        lane.ids = {key: pk for key, pk in ids.items() if lane.holds(key)}


def _act(lane: Lane, trial: Trial) -> None:
    for trouble in trial.troubles:
        trouble(lane)
    lane.action.ask(lane)


def _strike(ambushes: Sequence[Ambush], over: Event) -> None:
    while not over.wait(0.5):
        for ambush in ambushes:
            ambush.strike_if_ready()


def _watch(lanes: list[Lane], acts: list[Future[None]], stopwatch: mirror.Stopwatch) -> set[str]:
    """Until every action has ended and fleetweb agrees with Azure. Returns what Azure held then."""
    site, azure = lanes[0].site, lanes[0].azure
    deadline = time.monotonic() + LONGEST_ROUND
    while time.monotonic() < deadline:
        time.sleep(LOOK_SECONDS)
        in_azure = mirror.in_azure(azure)  # First, because a run may reach a gate at any moment.
        stopwatch.note(differences := mirror.differing(site, azure))
        if all(act.done() for act in acts) and not site.all("operations", "state=pending"):
            operations = site.all("operations")
            accepted = (lane for lane, act in zip(lanes, acts, strict=True) if not act.exception())
            if all(_of(lane, operations) for lane in accepted):
                azure.faults.clear()
                if not differences:
                    break
    return in_azure


def _of(lane: Lane, rows: list[Document]) -> list[Document]:
    return [each for each in rows if lane.holds(each["resource_id"])]


def _judge(
    lane: Lane,
    act: Future[None],
    lag: float,
    operations: list[Document],
    audit: list[Document],
    in_azure: set[str],
    listed: dict[str, int],
) -> Verdict:
    evidence = Evidence(
        action=lane.action,
        permitted_at=lane.permitted_at,
        requests=[each for each in lane.azure.requests if lane.holds(each.path)],
        operations=_of(lane, operations),
        audit=_of(lane, audit),
        in_azure=list(filter(lane.holds, in_azure)),
        listed=listed,
        lag=lag,
        excuses=lane.excuses,
        deed=lane.deed,
    )
    problems = [f"not accepted: {act.exception()!r}"] if act.exception() else violations(evidence)
    states = [each["state"] for each in evidence.operations if each["kind"] == lane.action.kind]
    return Verdict(lane.action, lane.struck(), states, lag, problems)
