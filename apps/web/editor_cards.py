"""A sketch as the editor draws it: a card for each part, with its inputs and its members."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from apps.planning import sketch as sketches
from apps.planning import wording
from apps.planning.estate import Member
from apps.planning.formats.stages_reader import GATE_LISTS
from apps.planning.placement import PlacedGroup, PlacedStage, Placement
from apps.planning.sketch import GATE, GROUP, INPUTS, STAGE, Part
from apps.planning.strategy import SCHEDULED_START, Stages
from apps.planning.strategy_rules import cautions

SHOWN = 60
LIMITS = ("selector", "concurrency", "failures")
INPUTS_OF = {
    STAGE: ("name", *LIMITS, "wait"),
    GROUP: ("name", *LIMITS),
    GATE: ("title", "day", "time", "offset"),
}
KNOWN = {sketches.KEY, "type", "groups", *GATE_LISTS, *(path[0] for path in INPUTS.values())}


@dataclass(frozen=True, slots=True)
class Input:
    id: str
    value: str
    error: str
    caution: str


@dataclass
class Card:
    part: Part
    inputs: dict[str, Input]
    errors: list[str] = field(default_factory=list)
    # By the field of the document: groups, beforeGates and afterGates.
    children: dict[str, list[Card]] = field(default_factory=dict)
    placed: PlacedStage | PlacedGroup | None = None
    names: str = ""

    @property
    def is_scheduled(self) -> bool:
        return self.part.document.get("type") == SCHEDULED_START

    @property
    def needs_a_look(self) -> bool:
        return any(self.inputs[name].error or self.inputs[name].caution for name in LIMITS)

    @property
    def unknown(self) -> list[str]:
        fields = self.part.document.items()
        return [name for name, value in fields if name not in KNOWN and value is not None]


class Cards:
    def __init__(self, sketch: Stages, placement: Placement, *, find: str, skipped: set[str]):
        self.find, self.skipped = find.strip().lower(), skipped
        self.twice = {member.name for member in placement.matched_twice}
        self.problems = sketches.problems_in(sketch) if sketch else {}
        self.stages: list[Card] = []
        # What is wrong with the strategy as a whole.
        self.errors: list[str] = []
        self._build(sketch, cautions(placement))
        for card, stage in zip(self.stages, placement.stages, strict=True):
            self._seat(card, stage)
        self.covered = len({member.name for member in placement.members})
        self.left_out = self._names(placement.left_out)
        self.matched_twice = self._names(placement.matched_twice)

    def _build(self, sketch: Stages, advice: dict[str, str]) -> None:
        unshown, cards = dict(self.problems), {}
        for part in sketches.parts(sketch):
            inputs = {
                name: Input(
                    id=f"{part.key}-{name}",
                    value=part.text(name),
                    error=unshown.pop(part.path_of(name), ""),
                    caution=advice.get(part.path_of(name), ""),
                )
                for name in INPUTS_OF[part.kind]
            }
            cards[part.path] = card = Card(part, inputs)
            if part.kind == STAGE:
                self.stages.append(card)
            else:
                parent, side, _ = part.path.rsplit(".", 2)
                cards[parent].children.setdefault(side, []).append(card)
        for path, problem in unshown.items():
            while path and path not in cards:
                path = path.rpartition(".")[0]
            (cards[path].errors if path else self.errors).append(problem)

    def _seat(self, card: Card, stage: PlacedStage) -> None:
        card.placed = stage
        groups = card.children.get("groups", [])
        if not groups:
            card.names = self._names(stage.members)
        for group, placed in zip(groups, stage.groups, strict=False):
            group.placed, group.names = placed, self._names(placed.members)

    def _names(self, members: Sequence[Member]) -> SafeString:
        """The first few, so that a fleet of a thousand answers as fast as one of ten."""
        found = [member.name for member in members if self.find in member.name.lower()]
        items = format_html_join("", "{}", self._items(found[:SHOWN]))
        if rest := len(members) - len(found[:SHOWN]):
            words = wording.count(rest, "other") if self.find else f"and {rest:,} more"
            return format_html('{}<li class="more">{}</li>', items, words)
        return items

    def _items(self, names: Iterable[str]) -> Iterable[tuple[SafeString]]:
        for name in names:
            if name in self.skipped:
                item = "<li><s>{}</s> skipped</li>"
            else:
                item = '<li class="bad">{} (twice)</li>' if name in self.twice else "<li>{}</li>"
            yield (format_html(item, name),)
