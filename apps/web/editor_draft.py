"""The draft in the editor. It travels in the form, so the server keeps nothing between edits."""

from copy import deepcopy
from dataclasses import dataclass, field

from django.core import signing
from django.core.exceptions import BadRequest

from apps.planning import sketch as sketches
from apps.planning import sketch_moves as moves
from apps.planning.documents import Document
from apps.planning.estate import Member
from apps.planning.placement import Placement, place
from apps.planning.strategy import Stages

SALT = "editor"


@dataclass
class Draft:
    sketch: Stages
    # The stages that were saved when the editing began.
    base: Stages
    # The sketch before its last change of shape.
    previous: Stages | None = None
    # Of the latest change: the key of the part to put the cursor in, and what to announce.
    focus: str = field(default="", init=False)
    news: str = field(default="", init=False)

    @staticmethod
    def of_form(typed: dict[str, str]) -> Draft:
        try:
            draft = Draft(*signing.loads(typed.get("draft", ""), salt=SALT))
        except signing.BadSignature:
            raise BadRequest("The draft was damaged on its way.") from None
        for sketch in (draft.sketch, draft.previous or []):
            sketches.fill_in(sketch, typed)
        return draft

    @property
    def signed(self) -> str:
        """Signed, so that its shape can be trusted when it comes back."""
        return signing.dumps([self.sketch, self.base, self.previous], salt=SALT, compress=True)

    @property
    def stages(self) -> Stages:
        return sketches.plain(self.sketch)

    def placement(self, members: list[Member]) -> Placement:
        if not self.sketch:
            return Placement((), left_out=tuple(members))
        return place(sketches.outline(self.sketch, sketches.problems_in(self.sketch)), members)

    def replace(self, stages: Stages, news: str) -> None:
        self.previous, self.sketch, self.news = self.sketch, sketches.keyed(stages), news

    def change(self, words: list[str], members: list[Member]) -> None:
        """Carry out what a button asks for."""
        sketch, before = self.sketch, deepcopy(self.sketch)
        match words:
            case ["undo"] if self.previous is not None:
                self.sketch, self.previous, self.news = self.previous, None, "Undone."
                return
            case ["add-stage"]:
                self._added(moves.add_stage(sketch, self.placement(members).left_out))
            case ["add-group", key]:
                stage = moves.find(sketch, key).document
                self._added(moves.add_group(sketch, stage, self.placement(members).left_out))
            case ["add-gate", key, which] if which in moves.NEW_GATES:
                self._added(moves.add_gate(moves.find(sketch, key).document, which))
            case ["remove", key]:
                part = moves.find(sketch, key)
                moves.remove(part)
                self.news = f"Removed the {part.kind} {part.text('name')}".strip() + "."
            case ["earlier" | "later" as way, key]:
                moves.shift(sketch, moves.find(sketch, key), 1 if way == "later" else -1)
                self._moved(key)
            case ["drop", key, onto]:
                moves.drop(moves.find(sketch, key), moves.find(sketch, onto))
                self._moved(key)
        if sketch != before:
            self.previous = before

    def _added(self, document: Document) -> None:
        self.focus = document[sketches.KEY]

    def _moved(self, key: str) -> None:
        part = moves.find(self.sketch, key)
        stage = self.sketch[int(part.path.split(".")[1])]
        inside = "" if stage is part.document else f" in {stage.get('name', 'its stage')}"
        position = f"{part.siblings.index(part.document) + 1} of {len(part.siblings)}"
        self.news = f"{part.text('name')} is {part.kind} {position}{inside}."
