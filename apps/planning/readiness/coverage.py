"""Checks on how the strategy fits the fleet."""

from collections.abc import Iterator
from difflib import get_close_matches

from apps.planning.readiness.findings import WARN, Problem
from apps.planning.readiness.situation import Situation


def not_covered(situation: Situation) -> Iterator[Problem]:
    for member in situation.placement.left_out:
        if member.name not in situation.excluded:
            group = f"its group is {member.group}" if member.group else "it has no group"
            message = f"No stage selects it ({group}), so the run leaves it as it is."
            remedy = "Add it to a group of the strategy, or add its group to a stage."
            yield Problem(WARN, message, remedy, member.name)


def empty_group(situation: Situation) -> Iterator[Problem]:
    placement = situation.placement
    real = sorted({member.group for member in (*placement.members, *placement.left_out)} - {""})
    for placed in placement.stages:
        for group in (each.group for each in placed.groups if not each.members):
            message = f"Group {group.name} of stage {placed.stage.name} selects no member."
            if selector := group.selector or placed.stage.selector:
                remedy = f"Check the selector {selector} against the members' labels."
            elif nearest := get_close_matches(group.name, real, n=1, cutoff=0):
                message += f" The nearest group in the fleet is {nearest[0]}."
                remedy = "Correct the name, or remove the group."
            else:
                remedy = "Put members in the group, or remove it."
            yield Problem(WARN, message, remedy)


def no_canary(situation: Situation) -> Iterator[Problem]:
    if not situation.campaign_step:
        return
    stages = situation.placement.stages
    taking_part = (
        placed
        for placed in stages
        if any(member.name not in situation.excluded for member in placed.members)
    )
    if (first := next(taking_part, None)) and first is not stages[0]:
        yield Problem(
            WARN,
            f"No member of stage {stages[0].stage.name} is due in this step, "
            f"so stage {first.stage.name} goes first.",
            "Try this version on a cluster that can afford a failure before you go on.",
        )
