"""Hypothesis generators of valid strategies and of members."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from apps.planning.estate import Member
from apps.planning.windows import DAYS

quick = settings(
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)

# Valid names that some YAML version reads as a boolean, a number, a date or null.
NAMES = ["a", "prod-1", "on", "no", "y", "null", "true", "1", "007", "1e3", "0o7", "2027-01-02"]
FRAGMENTS = ["a", " ", "é", "🚀", "$", "${x}", "%{", "}", '"', "'", "\\", "\n", "\x85", "#", ": "]
LABELS = {"env": ["dev", "prod"], "tier": ["web", "db"]}

display_names = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=6).map("".join)
selectors = st.sampled_from(["env=prod", "env!=dev", "tier", "!tier", "env in (dev, qa),tier=db"])
approvals = st.fixed_dictionaries(
    {"type": st.just("Approval")}, optional={"displayName": display_names.filter(str.strip)}
)
schedules = st.fixed_dictionaries(
    {
        "startDay": st.sampled_from(DAYS),
        "startTime": st.sampled_from(["00:00", "09:30", "22:00"]),
        "utcOffset": st.sampled_from(["+00:00", "+01:00", "-14:00"]),
    }
)
scheduled_starts = schedules.map(
    lambda schedule: {"type": "ScheduledStart", "scheduledStartConfiguration": schedule}
)
scope_fields = st.fixed_dictionaries(
    {},
    optional={
        "memberSelector": selectors.map(lambda selector: {"byLabel": selector}),
        "maxConcurrency": st.sampled_from(["1", "50", "1%", "100%"]),
        "maxAllowedFailures": st.sampled_from(["0", "3", "0%", "25%"]),
        "beforeGates": st.lists(approvals | scheduled_starts, min_size=1, max_size=2),
        "afterGates": st.lists(approvals, min_size=1, max_size=1),
    },
)


@st.composite
def strategies(draw, fields=scope_fields):
    group_names = list(draw(st.permutations(NAMES)))
    stages = []
    for name in draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True)):
        stage = {"name": name, **draw(fields)}
        if size := draw(st.integers(0 if "memberSelector" in stage else 1, 2)):
            stage["groups"] = [{"name": group_names.pop(), **draw(fields)} for _ in range(size)]
        if draw(st.booleans()):
            stage["afterStageWaitInSeconds"] = draw(st.integers(0, 2**31 - 1))
        stages.append(stage)
    return stages


labels = st.fixed_dictionaries(
    {}, optional={key: st.sampled_from(values) for key, values in LABELS.items()}
)
members = st.lists(st.tuples(st.sampled_from(["", *NAMES[:4]]), labels), max_size=8).map(
    lambda rows: [Member(f"m{n}", group=group, labels=own) for n, (group, own) in enumerate(rows)]
)
