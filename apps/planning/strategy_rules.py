"""What Azure accepts as a strategy, and what it accepts but would not run as written."""

from collections.abc import Iterator

from apps.planning.documents import Document
from apps.planning.formats.stages_reader import GATE_LISTS, StagesReader, Tolerated
from apps.planning.formats.values import name_problem
from apps.planning.placement import PlacedGroup, PlacedStage, Placement
from apps.planning.strategy import APPROVAL, MAX_CONCURRENCY, Stages, resolve_concurrency

__all__ = ["cautions", "clean_stages", "name_problem", "preview_fields", "scopes", "words_in"]


def clean_stages(value: object, *, keep_unknown: Tolerated = False) -> Stages:
    """Return a list of stages, or the object that holds one, as Azure spells it.

    Raises Invalid with every problem. `keep_unknown` lets fields and gate types that are newer
    than this code pass untouched.
    """
    return StagesReader(keep_unknown).read(value)


def words_in(value: object) -> set[str]:
    """The field names and gate types that stored stages use, which an edit may go on using."""
    if isinstance(value, dict):
        return {*value, str(value.get("type", "")), *words_in(list(value.values()))}
    return set().union(*map(words_in, value)) if isinstance(value, list) else set()


def scopes(stages: Stages) -> Iterator[tuple[str, Document]]:
    """Every stage and group, with its path."""
    for index, stage in enumerate(stages):
        yield f"stages.{index}", stage
        for position, group in enumerate(stage.get("groups") or ()):
            yield f"stages.{index}.groups.{position}", group


def preview_fields(stages: Stages) -> list[str]:
    """The paths of whatever only the preview API can hold."""
    paths = []
    for path, scope in scopes(stages):
        paths += [
            f"{path}.{key}" for key in ("memberSelector", "maxAllowedFailures") if scope.get(key)
        ]
        paths += [
            f"{path}.{key}.{index}"
            for key in GATE_LISTS
            for index, gate in enumerate(scope.get(key) or ())
            if gate.get("type") != APPROVAL
        ]
    return paths


def cautions(placement: Placement) -> dict[str, str]:
    """Limits that are valid, but will not have the effect that they suggest, by path."""
    found = {}
    for index, stage in enumerate(placement.stages):
        path = f"stages.{index}"
        wanted = resolve_concurrency(stage.stage.concurrency, len(stage.members))
        if wanted > MAX_CONCURRENCY:
            found[f"{path}.maxConcurrency"] = (
                f"{stage.stage.concurrency} is {wanted} clusters, "
                f"but Azure upgrades at most {MAX_CONCURRENCY} at once."
            )
        # A stage with only a selector has an implicit group, which has no fields of its own.
        for position, group in enumerate(stage.groups if stage.stage.groups else ()):
            for key, caution in _group_cautions(stage, group):
                found[f"{path}.groups.{position}.{key}"] = caution
    return found


def _group_cautions(stage: PlacedStage, group: PlacedGroup) -> Iterator[tuple[str, str]]:
    size = len(group.members)
    wanted = resolve_concurrency(group.group.concurrency, size)
    if wanted > min(stage.concurrency, max(size, 1)):
        ceiling = (
            f"the stage allows {stage.concurrency}"
            if stage.concurrency <= size
            else f"the group has {size} member{'' if size == 1 else 's'}"
        )
        yield "maxConcurrency", f"This is {wanted} at once, but {ceiling}. Azure may refuse it."
    if group.allowed_failures and not stage.allowed_failures:
        yield (
            "maxAllowedFailures",
            "The stage allows no failures, so the first one still stops the run. "
            "Raise the stage's limit too.",
        )
