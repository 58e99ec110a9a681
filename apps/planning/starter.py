"""A first strategy for a fleet: a canary, then one stage for each environment or region."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from apps.planning import selectors
from apps.planning.documents import Document
from apps.planning.estate import Cluster, Member
from apps.planning.formats.stages_reader import MAX_GROUPS
from apps.planning.formats.values import MAX_SELECTOR, unused_name
from apps.planning.strategy import APPROVAL, MAX_CONCURRENCY, Stages

LOCATION = "fleet.azure.com/location"
MEMBER_NAME = "fleet.azure.com/member-name"
# Azure has no empty selector, so everyone is whoever lacks a label that nobody uses.
EVERYONE = "!fleetweb-excluded"
ENVIRONMENT_KEYS = {"env", "environment", "ring", "stage"}

CANARY, PRODUCTION = "canary", "production"
# In upgrade order, each with the words that mean it.
ENVIRONMENTS = {
    CANARY: {"canary", "ring0"},
    "development": {"dev", "develop", "development", "lab", "sandbox", "sbx"},
    "test": {"int", "integration", "nonprod", "nonproduction", "qa", "test", "testing", "tst"},
    "staging": {"acceptance", "preprod", "preproduction", "stage", "staging", "stg", "uat"},
    PRODUCTION: {"live", "prd", "prod", "production"},
}
ORDER = list(ENVIRONMENTS)
MAX_CANARY_GROUP = 3
SOAK_HOURS = {CANARY: 4, "development": 1, "test": 4, "staging": 24}
REGION_SOAK_HOURS = 4


@dataclass(frozen=True, slots=True)
class Pick:
    """Members that Azure can address together: by their group's name, or by a selector."""

    names: frozenset[str]
    group: str = ""
    selector: str = ""


def suggest(
    members: Sequence[Member],
    clusters: Mapping[str, Cluster],
    by: Literal["environment", "region"] | None = None,
) -> Stages:
    """Return valid stages that place every member once. `clusters` is keyed by `Cluster.key`."""
    environments = {
        each.name: _environment(each, clusters.get(each.cluster_key)) for each in members
    }
    regions = {each.name: _region(each, clusters.get(each.cluster_key)) for each in members}
    if by is None:
        alike = len(set(environments.values()) - {CANARY}) < 2
        by = "region" if alike and len(set(regions.values())) > 1 else "environment"
    rank = {name: ORDER.index(environment) for name, environment in environments.items()}
    ranked = sorted(members, key=lambda member: (rank[member.name], member.name))
    waves = environments
    if by == "region":
        waves = {name: CANARY if not rank[name] else region for name, region in regions.items()}
    # Members that Azure cannot tell apart move with their group, to its last member's wave.
    last = {member.group: waves[member.name] for member in ranked}
    by_group = {each.name: last[each.group] if each.group else waves[each.name] for each in ranked}
    keys = {key for member in members for key in member.labels if _is_environment_key(key)}
    labels = [LOCATION] if by == "region" else sorted(keys)
    plans = (
        _plan(ranked, attempt, rank, labels, set_canary_apart)
        for attempt in (waves, by_group)
        for set_canary_apart in (True, False)
    )
    everyone = {"everyone": [Pick(frozenset(rank), selector=EVERYONE)]}
    production = {name for name, environment in environments.items() if environment == PRODUCTION}
    return _stages(next(filter(None, plans), everyone), production)


def _is_environment_key(key: str) -> bool:
    return key.rpartition("/")[2].lower() in ENVIRONMENT_KEYS


def _environment(member: Member, cluster: Cluster | None) -> str:
    """A member of which we can tell nothing goes last, with production."""
    pairs = [*member.labels.items(), *(cluster.tags.items() if cluster else ())]
    clues = [value for key, value in pairs if _is_environment_key(key)]
    found = []
    for clue in (*clues, member.group, member.name):
        joined = re.sub(r"(?<![a-z])(non|pre|ring)[-_ ]", r"\1", clue.lower())
        joined = re.sub(r"stage[-_ ]?\d", "", joined)  # A position, not the staging environment.
        words = {*re.findall(r"[a-z]+", joined), *re.findall(r"[a-z0-9]+", joined)}
        found += [name for name in reversed(ORDER) if words & ENVIRONMENTS[name]]
    # A canary is usually marked as one beside its environment.
    return CANARY if CANARY in found else next(iter(found), PRODUCTION)


def _region(member: Member, cluster: Cluster | None) -> str:
    return member.labels.get(LOCATION) or (cluster.location if cluster else "") or "other-regions"


def _plan(
    ranked: Sequence[Member],
    wave_of: Mapping[str, str],
    rank: Mapping[str, int],
    label_keys: Sequence[str],
    set_canary_apart: bool,
) -> dict[str, list[Pick]] | None:
    """Each wave's picks, in order; None if Azure cannot select some member on its own."""
    waves = _index(ranked, lambda member: wave_of[member.name])
    groups = [
        Pick(names, group=group)
        for group, names in _index(ranked, lambda member: member.group).items()
        if group
    ]
    canary = waves.pop(CANARY, frozenset())
    if not canary and set_canary_apart and len(ranked) > 1:
        earliest = {name for name in rank if rank[name] == rank[ranked[0].name]}
        small = [pick.names for pick in groups if pick.names <= earliest]
        canary = min(small, key=len, default=frozenset())
        if not 0 < len(canary) <= min(MAX_CANARY_GROUP, len(ranked) - 1):
            canary = frozenset([ranked[0].name])
    order = sorted(
        waves, key=lambda wave: (max(map(rank.__getitem__, waves[wave])), len(waves[wave]))
    )
    named = {member.name for member in ranked if member.labels.get(MEMBER_NAME) == member.name}
    labels = list(_label_picks(ranked, label_keys, canary & named))
    plan = {}
    for wave, names in [(CANARY, canary), *((wave, waves[wave] - canary) for wave in order)]:
        # Groups are preferred, because they need no preview API.
        picks, rest = min(
            _cover(names, groups + labels), _cover(names, labels + groups), key=lambda c: len(c[1])
        )
        if not rest <= named:
            return None
        if names:
            plan[wave] = [*picks, *_name_picks(rest)]
    return plan


def _index(members: Sequence[Member], key: Callable[[Member], str]) -> dict[str, frozenset[str]]:
    found = defaultdict(list)
    for member in members:
        found[key(member)].append(member.name)
    return {value: frozenset(names) for value, names in found.items()}


def _label_picks(
    members: Sequence[Member], keys: Sequence[str], canary: frozenset[str]
) -> Iterator[Pick]:
    terms = [f"{key}={each.labels[key]}" for key in keys for each in members if key in each.labels]
    for term in dict.fromkeys([*terms, *(f"!{key}" for key in keys)]):
        names = frozenset(each.name for each in members if selectors.matches(term, each.labels))
        others = ",".join([term, *(f"{MEMBER_NAME}!={name}" for name in sorted(names & canary))])
        for pick in (Pick(names, selector=term), Pick(names - canary, selector=others)):
            if pick.names and len(pick.selector) <= MAX_SELECTOR:
                yield pick


def _cover(names: frozenset[str], picks: Sequence[Pick]) -> tuple[list[Pick], frozenset[str]]:
    chosen = []
    for pick in picks:
        if pick.names <= names:
            chosen.append(pick)
            names -= pick.names
    return chosen, names


def _name_picks(names: frozenset[str]) -> Iterator[Pick]:
    ordered = sorted(names)
    room = MAX_SELECTOR - len(f"{MEMBER_NAME} in ()")
    size = room // (max(map(len, ordered), default=0) + 1)
    for start in range(0, len(ordered), size):
        batch = ordered[start : start + size]
        condition = f" in ({','.join(batch)})" if len(batch) > 1 else f"={batch[0]}"
        yield Pick(frozenset(batch), selector=MEMBER_NAME + condition)


def _stages(plan: Mapping[str, list[Pick]], production: set[str]) -> Stages:
    stage_names: set[str] = set()
    group_names = {pick.group for picks in plan.values() for pick in picks}
    stages, careful = [], []
    for wave, picks in plan.items():
        for start in range(0, len(picks), MAX_GROUPS):
            batch = picks[start : start + MAX_GROUPS]
            names = {name for pick in batch for name in pick.names}
            share = 4 if names & production else 2
            at_once = min(MAX_CONCURRENCY, max(1, len(names) // share))
            stage: Document = {
                "name": unused_name(wave, stage_names),
                "maxConcurrency": str(at_once),
                "groups": [_group(pick, wave, at_once, group_names) for pick in batch],
                "afterStageWaitInSeconds": 3600 * SOAK_HOURS.get(wave, REGION_SOAK_HOURS),
            }
            stages.append(stage)
            if names & production:
                careful.append(stage)
    del stages[-1]["afterStageWaitInSeconds"]
    if careful:
        # A canary taken from production goes first, so that the approver has something to judge.
        gated = next((stage for stage in careful if stage is not stages[0]), careful[0])
        gated["beforeGates"] = [{"type": APPROVAL, "displayName": "Approve production"}]
    return stages


def _group(pick: Pick, wave: str, at_once: int, taken: set[str]) -> Document:
    group: Document = {"name": pick.group or unused_name(wave, taken)}
    if pick.selector:
        group["memberSelector"] = {"byLabel": pick.selector}
    if (concurrency := min(at_once, len(pick.names))) > 1:
        group["maxConcurrency"] = str(concurrency)
    return group
