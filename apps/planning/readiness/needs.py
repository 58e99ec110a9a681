"""Which keys of which data sources the checks need for a situation."""

from collections.abc import Mapping
from typing import Any

from apps.planning.paths import Region
from apps.planning.readiness.evidence import DataSource
from apps.planning.readiness.registry import list_checks
from apps.planning.readiness.situation import Situation

# For each data source, the keys to fetch and the region of each.
type Needs = Mapping[DataSource[Any], Mapping[str, Region]]


def needs(situation: Situation) -> Needs:
    return {
        source: {key: subject.region for subject in situation.due for key in source.keys(subject)}
        for check in list_checks(situation.upgrade.type)
        for source in check.sources
    }
