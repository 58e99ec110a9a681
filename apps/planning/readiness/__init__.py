"""What would make a run fail or stall: `assess(situation)`."""

from apps.planning.readiness.evidence import DataSource, Evidence, FetchRecord
from apps.planning.readiness.findings import BLOCK, UNKNOWN, WARN, Finding, unwaived
from apps.planning.readiness.needs import Needs, needs
from apps.planning.readiness.registry import SOURCES, TITLES, assess
from apps.planning.readiness.situation import Situation

__all__ = [
    "BLOCK",
    "SOURCES",
    "TITLES",
    "UNKNOWN",
    "WARN",
    "DataSource",
    "Evidence",
    "FetchRecord",
    "Finding",
    "Needs",
    "Situation",
    "assess",
    "needs",
    "unwaived",
]
