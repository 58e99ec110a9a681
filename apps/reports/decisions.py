"""The sections that say who decided what. They use names as recorded, never today's users."""

from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from apps.approvals.models import Ballot
from apps.approvals.standing import Standing
from apps.audit.differences import in_words
from apps.audit.models import Entry
from apps.operations.models import Operation
from apps.planning.documents import moment
from apps.planning.health import FAIL, INCONCLUSIVE
from apps.reports.report import Row, Section


def approvals(found: QuerySet[Ballot]) -> Iterator[Section]:
    ballots = list(found.prefetch_related("votes"))
    yield Section(
        "ballots",
        "Approvals",
        ("ballot", "what", "state", "policies", "override", "closed_by", "closed_at", "reason"),
        [_ballot(each) for each in ballots],
        "No approval was asked for in fleetweb.",
    )
    votes: list[Row] = [
        (each.pk, vote.at, vote.voter_name, vote.ticket, vote.comment, vote.digest == each.digest)
        for each in ballots
        for vote in each.votes.all()
    ]
    columns = ("ballot", "at", "voter", "ticket", "comment", "for_final_plan")
    yield Section("votes", "Votes", columns, votes)
    checks: list[Row] = [
        (each.pk, name, verdict, detail, moment(at))
        for each in ballots
        for name, (verdict, detail, at) in each.results.items()
        if not _was_ignored(each, verdict)
    ]
    yield Section("checks", "Health checks", ("ballot", "check", "result", "detail", "at"), checks)


def operations(found: Iterable[Operation]) -> Section:
    return Section(
        "operations",
        "Changes sent to Azure",
        ("asked_at", "actor", "what", "state", "finished_at", "error"),
        [
            (
                each.created_at,
                each.actor_name,
                each.summary,
                each.state,
                each.finished_at,
                each.error,
            )
            for each in found
        ],
    )


def audit(found: QuerySet[Entry], note: str = "") -> Section:
    return Section(
        "audit",
        "Audit log",
        ("at", "actor", "via", "action", "reason", "change"),
        [
            (
                each.at,
                each.actor,
                each.via,
                each.action,
                each.reason,
                in_words(each.before, each.after),
            )
            for each in found.order_by("id")
        ],
        note=note,
    )


def _was_ignored(ballot: Ballot, verdict: str) -> bool:
    """Return whether `ballot` passed despite `verdict`, so that no policy asked for that check.

    Earlier releases stored the result of every built-in check, whether or not it was required.
    """
    passed = ballot.state == Ballot.State.APPROVED and ballot.overridden != ballot.digest
    return passed and verdict in {FAIL, INCONCLUSIVE}


def _ballot(ballot: Ballot) -> Row:
    counts = [f"{each['policy'] or 'No policy'}: {each['count']}" for each in ballot.record]
    if ballot.state == Ballot.State.OPEN:
        counts = [f"{each.policy or 'No policy'}: {each}" for each in Standing(ballot).tallies]
    return (
        *(ballot.pk, ballot.summary, ballot.state, "; ".join(counts)),
        *(ballot.overridden == ballot.digest, ballot.closed_by, ballot.closed_at, ballot.reason),
    )
