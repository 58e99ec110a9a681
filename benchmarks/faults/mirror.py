"""Comparing what fleetweb lists with what Azure holds."""

import time

from apps.simulator.app import Simulator
from benchmarks.faults.lanes import Lane
from benchmarks.faults.sites import Site

LIVE = ("runs", "gates")
EVERYTHING = (*LIVE, "fleets", "members", "strategies", "auto-upgrade-profiles", "clusters")


def listed(site: Site) -> dict[str, int]:
    return {row["resource_id"].lower(): row["id"] for each in EVERYTHING for row in site.all(each)}


def in_azure(simulator: Simulator) -> set[str]:
    with simulator.present() as azure:
        keys = {*azure.clusters, *azure.nexus_clusters, *azure.fleets}
        for fleet in azure.fleets.values():
            for table in (fleet.members, fleet.strategies, fleet.profiles, fleet.runs, fleet.gates):
                keys |= {each.id.lower() for each in table.values()}
        return keys


def differing(site: Site, simulator: Simulator) -> set[str]:
    """The runs and gates that one side lacks, or shows in another state."""
    shown = {
        (row["resource_id"].lower(), row["state"])
        for collection in LIVE
        for row in site.all(collection)
        if row["state"] != "Creating"  # Asked for, and on its way.
    }
    with simulator.present() as azure:
        fleets = azure.fleets.values()
        runs = {(run.id.lower(), run.state) for fleet in fleets for run in fleet.runs.values()}
        gates = {
            (gate.id.lower(), gate.properties["state"])
            for fleet in fleets
            for gate in fleet.gates.values()
        }
    return {key for key, _ in shown ^ (runs | gates)}


class Stopwatch:
    """Times each difference, from when it appeared or from the lane's last fault or outlier."""

    def __init__(self, lanes: list[Lane]) -> None:
        self.lags = dict.fromkeys(lanes, 0.0)
        self._strikes = dict.fromkeys(lanes, 0)
        self._since: dict[str, float] = {}

    def note(self, differences: set[str]) -> None:
        now = time.monotonic()
        self._since = {key: self._since.get(key, now) for key in differences}
        for lane in self.lags:
            strikes = sum(fault.strikes for _, fault in lane.armed)
            if strikes != self._strikes[lane]:
                self._strikes[lane], lane.troubled_at = strikes, now
            for key in filter(lane.holds, differences):
                outlier_ends_at = lane.azure.outlier_ends_at.get(lane.subscription, 0)
                began = max(
                    self._since[key], lane.troubled_at, lane.site.recovered_at, outlier_ends_at
                )
                self.lags[lane] = max(self.lags[lane], now - began)
