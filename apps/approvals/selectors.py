from django.db.models import QuerySet

from apps.accounts.models import User
from apps.approvals import ballots
from apps.approvals.models import Ballot
from apps.approvals.standing import Standing
from apps.planning.differences import differences
from apps.planning.documents import dig
from apps.planning.windows import Window

MOST_LISTED = 200
# All that a standing reads, for lists to fetch ahead.
STANDING = ("policies__checks", "votes__voter__grants")


def ballots_for(user: User) -> QuerySet[Ballot]:
    return Ballot.objects.filter(user.reach()).prefetch_related(*STANDING)


def requests_for(user: User) -> QuerySet[Ballot]:
    """What waits for approval, apart from gates."""
    return ballots_for(user).filter(state=Ballot.State.OPEN).exclude(kind=Ballot.Kind.GATE)


def open_standings(kind: str, subject: object) -> list[Standing]:
    return [Standing(each) for each in ballots.live(kind, subject).filter(state=Ballot.State.OPEN)]


def changes_in(ballot: Ballot) -> list[str]:
    """What the operations behind a request would do, in words."""
    if ballot.kind != Ballot.Kind.OPERATION:
        return []
    lines = []
    for operation in ballots.list_held_operations(ballot)[:MOST_LISTED]:
        payload, line = operation.payload, operation.summary
        if "stages" in payload:
            changed = differences(payload["base"], payload["stages"])
            line += "".join(
                f". {each.what}: from “{each.before}” to “{each.after}”" for each in changed
            )
        elif "before" in payload:
            was, will = (
                Window.parse(payload[k]).description if payload[k] else "no window"
                for k in ("before", "after")
            )
            line += f": from “{was}” to “{will}”"
        elif properties := dig(payload, "body", "properties") if "plan" not in payload else None:
            line += f": {', '.join(f'{name} {value}' for name, value in properties.items())}"
        lines.append(line)
    return lines
