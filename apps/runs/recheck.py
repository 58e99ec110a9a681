"""Checking readiness again on new data, after someone has fixed a finding."""

from django.db import transaction

from apps.accounts.models import Role, User
from apps.evidence import evaluation, freshness
from apps.operations.services import require_writable
from apps.planning.errors import Refused
from apps.planning.progress import FINISHED
from apps.planning.readiness import UNKNOWN
from apps.runs import rules
from apps.runs.models import Review, Run
from apps.runs.outlook import Outlook


def recheck_readiness(outlook: Outlook, *, actor: User) -> None:
    """Read the inputs of readiness again, and have AKS evaluate each cluster that had an issue.

    Upgrade Insights keeps reporting a fixed issue until it evaluates the cluster again.
    """
    names = {
        finding.member
        for finding in outlook.findings
        if finding.code == "insight" and finding.severity != UNKNOWN
    }
    if targets := [(s.cluster, s.target) for s in outlook.situation.due if s.name in names]:
        evaluation.evaluate(targets, outlook.upgrade.type, actor=actor, fleet=outlook.fleet.key)
    outlook.gather(anew=True)
    freshness.request_reads(outlook.situation, outlook.fleet.key)


def get_recheck_error(run: Run) -> str | None:
    if not run.in_azure:
        return rules.GONE
    if run.state in FINISHED:
        return f"Run {run.name} is {run.state}, so no member is left to check."
    return None


@transaction.atomic
def recheck_run(run: Run, *, actor: User, evaluate_all: bool = False) -> Outlook:
    """With `evaluate_all`, AKS evaluates every member that is due, not only those with issues."""
    actor.require(Role.OPERATOR, run.key)
    require_writable()
    if error := get_recheck_error(run):
        raise Refused(error)
    Review.request(run.pk)
    outlook = Outlook.of_run(run)
    if evaluate_all:
        outlook.evaluate(actor=actor)
    recheck_readiness(outlook, actor=actor)
    return outlook
