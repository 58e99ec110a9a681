"""Sorting every cluster in scope into its bucket."""

from collections import defaultdict
from collections.abc import Iterable

from django.utils import timezone

from apps.campaigns import following, selectors
from apps.campaigns.models import LIVE, Campaign, Standing, Step
from apps.campaigns.selectors import Subject
from apps.evidence.survey import survey
from apps.planning import buckets, burndown
from apps.planning import progress as states
from apps.planning.buckets import Evidence, Place
from apps.planning.readiness import TITLES


def refresh(campaign: Campaign) -> None:
    """The caller holds the campaign's lock, and saves it."""
    scope, steps = selectors.scope_of(campaign), list(selectors.unfinished_steps(campaign))
    known, target = survey(scope.keys()), campaign.target
    failing = tuple(f"{listing.key}/" for listing in known.listings if listing.error)
    running, blockers = running_keys(steps), _blockers(steps)
    planned = {key for step in steps for key in step.members.values()}
    places = {}
    for key in scope:
        aside = campaign.asides.get(key)
        evidence = Evidence(
            known.clusters.get(key),
            stale=key.startswith(failing),
            running=key in running,
            planned=key in planned,
            exclusion=campaign.exclusions.get(key, ""),
            blocker=blockers.get(key, ""),
            aside=Place(*aside) if aside else None,
        )
        places[key] = buckets.place_of(evidence, target)
    _store(campaign, scope, places)
    campaign.buckets = buckets.tally(places.values())
    if campaign.state in LIVE:
        point = burndown.Point(timezone.now(), campaign.remaining)
        campaign.actual_line = burndown.extended(campaign.actual, point)


def keys_left(campaign: Campaign) -> Iterable[str]:
    left = campaign.standings.exclude(bucket__in=[buckets.VERIFIED, buckets.EXCLUDED])
    return left.order_by().values_list("cluster__key", flat=True)


def running_keys(steps: Iterable[Step]) -> set[str]:
    """The clusters that Azure has yet to finish with in a step that is under way."""
    keys: set[str] = set()
    for step in steps:
        if not step.run and following.is_under_way(step):
            keys.update(step.members.values())
        for run in filter(following.is_moving, following.attempts(step.run) if step.run else ()):
            over = states.FINISHED | ({states.FAILED} if run.state in states.MOVING else set())
            past = {each.name for each in run.progress.members if each.status.state in over}
            past.update(run.excluded)
            keys.update(key for name, key in step.members.items() if name not in past)
    return keys


def _blockers(steps: list[Step]) -> dict[str, str]:
    found = {}
    for step in reversed(steps):
        causes = sorted((TITLES[code], name) for code, name in step.unwaived if name)
        if step.state == Step.State.HELD:
            causes += [("Its step is held", name) for name in step.stuck or step.members]
        for cause, name in reversed(causes):
            if key := step.members.get(name):
                found[key] = f"{cause}, on the way to {step.version}."
    return found


def _store(campaign: Campaign, scope: dict[str, Subject], places: dict[str, Place]) -> None:
    stored: dict[tuple[int, int | None, str], tuple[int, Place]] = {
        (row.cluster, row.fleet, row.name): (row.id, Place(row.bucket, row.note))
        for row in campaign.standings.order_by().values_list(
            "id", "cluster", "fleet", "name", "bucket", "note", named=True
        )
    }
    new, moved = [], defaultdict(list)
    for key, (_, cluster, _, name, fleet) in scope.items():
        pk, was = stored.pop((cluster, fleet, name), (0, None))
        if was is None:
            seat = {"cluster_id": cluster, "fleet_id": fleet, "name": name}
            new.append(Standing(campaign_id=campaign.pk, **seat, **places[key]._asdict()))
        elif was != places[key]:
            moved[places[key]].append(pk)
    Standing.objects.filter(pk__in=[pk for pk, _ in stored.values()]).delete()
    Standing.objects.bulk_create(new)
    for place, ids in moved.items():
        Standing.objects.filter(pk__in=ids).update(**place._asdict())
