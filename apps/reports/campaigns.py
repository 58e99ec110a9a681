"""The report on a campaign: its own decisions, then the whole report of each of its runs."""

from dataclasses import replace

from django.db.models import Q

from apps.accounts.models import User
from apps.approvals.models import Ballot
from apps.approvals.selectors import ballots_for
from apps.audit.models import Entry
from apps.campaigns import selectors
from apps.campaigns.models import Campaign, Step
from apps.planning import buckets
from apps.reports import decisions
from apps.reports.report import Cell, Report, Row, Section
from apps.reports.runs import FINDING, finding_rows, run_report
from apps.runs.selectors import runs_for


def campaign_report(campaign: Campaign, user: User) -> Report:
    steps = list(selectors.light_steps().defer(None).filter(campaign=campaign))
    sent = [step.operation for step in steps if step.operation]
    own = Q(kind=Ballot.Kind.CAMPAIGN, subject=str(campaign.pk))
    of_nexus = Q(kind=Ballot.Kind.OPERATION, subject__in=[str(each.pk) for each in sent])
    sections = [
        _plan(steps),
        _findings(steps),
        _waivers(steps),
        *decisions.approvals(ballots_for(user).filter(own | of_nexus)),
        _clusters(campaign),
        replace(decisions.operations(sent), note="What a run sent is in that run's report."),
        _audit(campaign, user),
    ]
    launched = selectors.catch_ups([step.run for step in steps if step.run])
    ids = [each.pk for run, later in launched.items() for each in (run, *later)]
    runs = runs_for(user).filter(pk__in=ids).order_by("id")
    reports = [run_report(run, user) for run in runs]
    return Report(f"Campaign {campaign.name}", _summary(campaign), sections, reports)


def _summary(campaign: Campaign) -> dict[str, Cell]:
    return {
        "id": campaign.pk,
        "kubernetes_version": campaign.kubernetes_version,
        "state": campaign.state,
        "created_by": campaign.created_by,
        "created_at": campaign.created_at,
        "start_at": campaign.start_at,
        "ended_at": campaign.ended_at,
        "deadline": campaign.deadline,
        "clusters": campaign.cluster_count,
        **{each: campaign.buckets.get(each, 0) for each in buckets.BUCKETS},
    }


def _plan(steps: list[Step]) -> Section:
    return Section(
        "plan",
        "Plan",
        ("step", "members", "state", "run", "reason"),
        [
            (
                str(step),
                len(step.members),
                step.state,
                step.run.name if step.run else "",
                step.reason,
            )
            for step in steps
        ],
        "The campaign has no step.",
    )


def _findings(steps: list[Step]) -> Section:
    rows: list[Row] = [
        (str(step), *row) for step in steps if not step.run for row in finding_rows(step.findings)
    ]
    note = "Those of a step with a run are in that run's report."
    return Section("findings", "Findings ahead", ("step", *FINDING), rows, note=note)


def _waivers(steps: list[Step]) -> Section:
    rows: list[Row] = [
        (str(step), code, member, step.waiver) for step in steps for code, member, *_ in step.waived
    ]
    return Section("waivers", "Waivers", ("step", "code", "member", "reason"), rows)


def _clusters(campaign: Campaign) -> Section:
    rows = selectors.standings_of(campaign).values_list("name", "fleet__name", "bucket", "note")
    return Section("clusters", "Clusters", ("cluster", "fleet", "result", "note"), list(rows))


def _audit(campaign: Campaign, user: User) -> Section:
    note = "Entries about several fleets show only to those who can see everything."
    entries = Entry.objects.filter(user.reach(), topic=campaign.topic)
    return decisions.audit(entries, "" if "" in user.scopes() else note)
