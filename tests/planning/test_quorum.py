from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.planning.quorum import Rule, Vote, Voter, counted

NOW = datetime(2027, 1, 4, tzinfo=UTC)
names = st.sampled_from("abcd")
votes = st.lists(
    st.builds(
        Vote,
        st.builds(Voter, names, st.booleans(), st.booleans()),
        st.sampled_from(["this plan", "another"]),
        st.integers(0, 48).map(lambda hours: NOW - timedelta(hours=hours)),
        st.sampled_from(["", "CHG-1"]),
    )
)


@settings(derandomize=True, deadline=None)
@given(votes, st.frozensets(names), st.frozensets(names))
def test_a_strict_rule_counts_only_fresh_votes_by_other_people_on_this_plan(
    cast, approvers, requesters
):
    rule = Rule("strict", 2, approvers, False, False, True, timedelta(hours=24))

    def count(rule, cast):
        return counted(rule, cast, digest="this plan", requesters=requesters, now=NOW)

    assert count(rule, cast * 3) == count(rule, cast) <= count(Rule(), cast)
    assert not count(rule, cast) & requesters
    assert count(rule, [each for each in cast if each.digest != "this plan"]) == set()
    assert count(rule, [each for each in cast if NOW - each.at >= timedelta(hours=24)]) == set()
