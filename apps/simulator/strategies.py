"""Checking a strategy, and laying a fleet's members out along it."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from apps.simulator.resources import Resource
from apps.simulator.steps import Gate, Group, Member, Stage
from apps.simulator.wire import Document, compact, invalid

NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
AMOUNT = re.compile(r"(\d+)|(100|\d?\d)%")
TERM_SEPARATOR = re.compile(r",(?![^(]*\))")
TERM = re.compile(
    r"\s*(?P<absent>!)?\s*(?P<key>[\w./-]+)"
    r"(?:\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[^)]*)\))?\s*"
)
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MAX_STAGE_CONCURRENCY = 50
MAX_GROUPS = 50
ONE_BY_ONE = {"stages": [{"name": "default", "groups": [{"name": "default"}]}]}


def check_name(name: str, limit: int = 50) -> None:
    if len(name) > limit or not NAME.fullmatch(name):
        raise invalid(f"'{name}' must be 1 to {limit} lower-case letters, digits and hyphens.")


def checked(strategy: Document, now: datetime) -> Document:
    """Return the strategy as Azure stores it, or refuse it."""
    stages = strategy["stages"]
    groups = [group for stage in stages for group in stage.get("groups") or []]
    if not stages:
        raise invalid("A strategy needs at least one stage.")
    for scopes in (stages, groups):
        _refuse_repeats((scope["name"] for scope in scopes), "appears twice in the strategy")
    for scope in stages + groups:
        _check_scope(scope, now)
    for stage in stages:
        if len(stage.get("groups") or []) > MAX_GROUPS:
            raise invalid(f"A stage holds at most {MAX_GROUPS} groups.")
        if _amount(stage.get("maxConcurrency") or "1", 1) > MAX_STAGE_CONCURRENCY:
            raise invalid(f"A stage's maxConcurrency is at most {MAX_STAGE_CONCURRENCY}.")
        if (stage.get("afterStageWaitInSeconds") or 0) < 0:
            raise invalid("afterStageWaitInSeconds cannot be negative.")
    return {**strategy, "stages": [{"afterStageWaitInSeconds": 0, **stage} for stage in stages]}


def lay_out(strategy: Document | None, members: Iterable[Resource]) -> list[Stage]:
    everyone = sorted(members, key=lambda member: member.name)
    stages = [
        _stage(stage, everyone, one_by_one=strategy is None)
        for stage in (strategy or ONE_BY_ONE)["stages"]
    ]
    placed = (member.name for stage in stages for g in stage.groups for member in g.members)
    _refuse_repeats(placed, "is selected by more than one group")
    return stages


def scheduled_start(configuration: Document, reached: datetime) -> datetime:
    offset = configuration.get("utcOffset") or "+00:00"
    clock = datetime.strptime(configuration["startTime"] + offset, "%H:%M%z").timetz()
    today = reached.astimezone(clock.tzinfo).date()
    ahead = (DAYS.index(configuration["startDay"]) - today.weekday()) % 7
    start = datetime.combine(today + timedelta(days=ahead), clock)
    return start if start >= reached else start + timedelta(weeks=1)


def _check_scope(scope: Document, now: datetime) -> None:
    check_name(scope["name"])
    _selected(scope, [])
    _amount(scope.get("maxAllowedFailures") or "0", 1)
    if not _amount(scope.get("maxConcurrency") or "1", 100):
        raise invalid("maxConcurrency must be at least 1 or 1%.")
    for position in ("beforeGates", "afterGates"):
        for gate in scope.get(position) or []:
            if gate["type"] == "ScheduledStart" and position == "beforeGates":
                scheduled_start(gate["scheduledStartConfiguration"], now)
            elif gate["type"] != "Approval":
                raise invalid(f"A gate of type '{gate['type']}' cannot be one of {position}.")


def _refuse_repeats(names: Iterable[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise invalid(f"'{name}' {complaint}.")


def _stage(stage: Document, everyone: list[Resource], *, one_by_one: bool) -> Stage:
    candidates = _selected(stage, everyone)
    place = {"stage": stage["name"]}
    groups = [
        _group(group, candidates if one_by_one else _members_of(group, candidates), place)
        for group in stage.get("groups") or []
    ]
    if not groups and stage.get("memberSelector"):
        # The stage alone governs its implicit group.
        limits = compact(
            maxConcurrency=stage.get("maxConcurrency") or str(MAX_STAGE_CONCURRENCY),
            maxAllowedFailures=stage.get("maxAllowedFailures"),
        )
        groups = [_group({"name": stage["name"], **limits}, candidates, place)]
    size = sum(len(group.members) for group in groups)
    return Stage(
        groups=groups,
        wait_seconds=stage.get("afterStageWaitInSeconds") or 0,
        **_scope_fields(stage, size, place, MAX_STAGE_CONCURRENCY),
    )


def _group(group: Document, chosen: list[Resource], place: Document) -> Group:
    members = [
        Member(name=member.name, cluster_id=member.properties["clusterResourceId"])
        for member in chosen
    ]
    fields = _scope_fields(group, len(members), {**place, "group": group["name"]}, 1)
    return Group(members=members, queue=list(members), **fields)


def _scope_fields(scope: Document, size: int, place: Document, concurrency: int) -> Document:
    def gates(key: str, timing: str) -> list[Gate]:
        configurations = scope.get(key) or []
        return [Gate(configuration=it, place={**place, "timing": timing}) for it in configurations]

    concurrency = math.floor(_amount(scope.get("maxConcurrency") or str(concurrency), size))
    return {
        "name": scope["name"],
        "concurrency": min(max(1, concurrency), MAX_STAGE_CONCURRENCY),
        "allowed_failures": math.ceil(_amount(scope.get("maxAllowedFailures") or "0", size)),
        "before": gates("beforeGates", "Before"),
        "after": gates("afterGates", "After"),
    }


def _amount(text: object, size: int) -> float:
    if not isinstance(text, str) or not (match := AMOUNT.fullmatch(text)):
        raise invalid(f"{text!r} must be a string holding a count or a percentage.")
    return int(match[1]) if match[1] else int(match[2]) * size / 100


def _members_of(group: Document, candidates: list[Resource]) -> list[Resource]:
    if group.get("memberSelector"):
        return _selected(group, candidates)
    return [member for member in candidates if member.properties.get("group") == group["name"]]


def _selected(scope: Document, members: list[Resource]) -> list[Resource]:
    selector = (scope.get("memberSelector") or {}).get("byLabel")
    for text in TERM_SEPARATOR.split(selector) if selector else ():
        if not (term := TERM.fullmatch(text)):
            raise invalid(f"'{selector}' is not a label selector.")
        members = [member for member in members if _satisfies(member.properties["labels"], term)]
    return members


def _satisfies(labels: dict[str, str], term: re.Match[str]) -> bool:
    operator = term["sign"] or term["word"]
    if not operator:
        return (term["key"] in labels) != bool(term["absent"])
    values = [value.strip() for value in (term["values"] or term["value"] or "").split(",")]
    return (labels.get(term["key"]) in values) != (operator in ("!=", "notin"))
