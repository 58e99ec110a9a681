"""What a CSV of groups and labels would change in a fleet, and applying it."""

import json
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from apps.accounts.models import Role, User
from apps.fleets import membership
from apps.fleets.models import Fleet, Member
from apps.fleets.pairs import check_labels, own_labels
from apps.fleets.selectors import digest_of
from apps.planning import wording
from apps.planning.errors import Invalid, Refused
from apps.planning.formats.groups_csv import (
    Assignment,
    format_assignments,
    list_ignored_columns,
    read_assignments,
)
from apps.planning.formats.values import shown


@dataclass(frozen=True, slots=True)
class Move:
    line: int
    member: Member
    group: str
    labels: dict[str, str]  # Without Azure's own.

    @property
    def changes_group(self) -> bool:
        return self.group != self.member.group

    @property
    def changes_labels(self) -> bool:
        return self.labels != self.member.own_labels


@dataclass(frozen=True, slots=True)
class Unknown:
    line: int
    name: str
    problem: str


@dataclass(frozen=True, slots=True)
class Regrouping:
    fleet: Fleet
    changes: list[Move]
    unchanged: int
    unknown: list[Unknown]
    ignored_columns: list[str]

    @property
    def changes_labels(self) -> bool:
        return any(move.changes_labels for move in self.changes)

    @property
    def changes_csv(self) -> str:
        """A file whose preview has exactly these changes."""
        has_labels = self.changes_labels
        return format_assignments(
            [
                Assignment(
                    move.line, move.member.name, move.group, move.labels if has_labels else None
                )
                for move in self.changes
            ]
        )

    @property
    def digest(self) -> str:
        values = (
            json.dumps([move.member.pk, move.group, move.labels], sort_keys=True)
            for move in self.changes
        )
        return digest_of([move.member for move in self.changes], *values)


def preview(fleet: Fleet, data: bytes) -> Regrouping:
    named = _by_name(fleet)
    moves: dict[Member, Move] = {}
    unknown = []
    for row in read_assignments(data):
        found = named.get(row.member, [])
        if len(found) != 1:
            unknown.append(_unknown(row, found))
            continue
        move = Move(row.line, found[0], row.group, _resolve_labels(row, found[0]))
        first = moves.setdefault(found[0], move)
        if (first.group, first.labels) != (move.group, move.labels):
            difference = "other labels" if first.group == move.group else "another group"
            problem = f"Line {first.line} gives {first.member.name} {difference}. Keep one."
            raise Invalid({f"line {row.line}": problem})
    changes = [move for move in moves.values() if move.changes_group or move.changes_labels]
    return Regrouping(
        fleet, changes, len(moves) - len(changes), unknown, list_ignored_columns(data)
    )


def apply(
    regrouping: Regrouping, *, actor: User, confirmed: str = "", skip_unknown: bool = False
) -> UUID:
    """`confirmed` is the digest of the preview that the person was shown, if they saw one."""
    actor.require(Role.OPERATOR, regrouping.fleet.key)
    if confirmed and confirmed != regrouping.digest:
        raise Refused("Some of these members changed since the preview. Check it again.")
    if regrouping.unknown and not skip_unknown:
        names = wording.some(f"“{row.name}” (line {row.line})" for row in regrouping.unknown)
        raise Invalid({"": f"No single member matches {names}. Correct them, or use skip_unknown."})
    if not regrouping.changes:
        raise Refused("This file changes no member's group or labels.")
    groups = {move.member: move.group for move in regrouping.changes}
    labels = {move.member: move.labels for move in regrouping.changes if move.changes_labels}
    return membership.regroup(regrouping.fleet, groups, labels, actor=actor)


def _resolve_labels(row: Assignment, member: Member) -> dict[str, str]:
    if row.labels is None:
        return member.own_labels
    check_labels(dict(row.labels.items() - member.labels.items()), f"line {row.line}")
    return own_labels(row.labels)


def _by_name(fleet: Fleet) -> dict[str, list[Member]]:
    """A member's own name wins over another member's cluster of that name."""
    rows = fleet.members.present().select_related("cluster")
    members = list(rows.defer("cluster__document", "cluster__windows"))
    by_cluster = defaultdict(list)
    for member in members:
        by_cluster[member.cluster.name.lower()].append(member)
    return {**by_cluster, **{member.name.lower(): [member] for member in members}}


def _unknown(row: Assignment, found: list[Member]) -> Unknown:
    problem = "No member of this fleet, and no member's cluster, has this name."
    if names := wording.some(member.name for member in found):
        problem = f"Several clusters have this name. Name one of the members {names}."
    return Unknown(row.line, shown(row.member), problem)
