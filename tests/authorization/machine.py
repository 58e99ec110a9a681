"""The Hypothesis state machine that generates sequences."""

import sys
from collections import Counter
from contextlib import ExitStack, suppress
from unittest import mock

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from tests.authorization.actions.environment import get_conditions
from tests.authorization.actions.registry import ACTIONS, NotApplicableError
from tests.authorization.coverage import count_coverage
from tests.authorization.sequence import (
    WORKER_MODES,
    Step,
    finish_sequence,
    minimize_sequence,
    perform_action,
)
from tests.authorization.session import Session

STEP_COUNT = 9
PROGRESS_INTERVAL = 50
# These multiply the weight of an action that the sequence has not taken yet.
NEW_ACTION_FACTOR, BOOST_FACTOR = 3, 5
# Swarm testing: a sequence enables only the actions of a few topics, so that it goes deep.
TOPIC_SETS = [
    *[("restarts",)] * 3,
    *[("campaigns",)] * 2,
    *[("freezes", "membership")] * 2,
    *[("checks",)] * 2,
    ("runs",),
    ("gates",),
    ("profiles",),
    ("roles",),
    ("checks", "policies"),
    ("estate", "membership"),
    ("estate", "runs"),
]
# Half of the sequences add one of these.
EXTRA_TOPICS = ["campaigns", "checks", "freezes", "gates", "nexus", "nexus", "policies", "profiles"]
EXTRA_TOPICS += ["roles", "roles", "runs"]
# The first step creates a policy that the topic can exercise.
POLICY_ACTIONS = {
    "checks": "create_policy_with_check",
    "restarts": "create_policy_with_start_approval",
}
WORKER_MODE_NAMES = ["finish"] * 5 + ["until-pending"] * 4 + list(WORKER_MODES)


class Search:
    """The results of all sequences. A violation is collected, and minimized afterwards."""

    def __init__(self, installation, topics=(), log=lambda message: None):
        """With `topics`, every sequence enables exactly those."""
        self.installation, self.topics, self.log = installation, topics, log
        self.counts = Counter()
        # Tuples of the sequence's number, its steps and a violation.
        self.failures = []

    def run(self, sequence_count, seed_value):
        options = settings(
            max_examples=sequence_count,
            stateful_step_count=STEP_COUNT,
            phases=[Phase.generate],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.normal,
        )
        create_machine = seed(seed_value)(lambda: AuthorizationMachine(self))
        # Hypothesis would follow each sequence with up to five near copies of it.
        with mock.patch.object(ConjectureRunner, "generate_mutations_from"):
            run_state_machine_as_test(create_machine, settings=options)

    def describe_failures(self, limit):
        """Return a report for each failure. The first `limit` of action invariant are minimized."""
        reports, seen = [], Counter()
        for number, steps, violation in self.failures:
            seen[violation.invariant] += 1
            is_minimized = seen[violation.invariant] <= limit
            shown = (
                minimize_sequence(self.installation, steps, violation.invariant)
                if is_minimized
                else steps
            )
            lines = [f"sequence {number}: {violation}", *(f"    {step}," for step in shown)]
            reports.append("\n".join(lines))
        return reports


class AuthorizationMachine(RuleBasedStateMachine):
    """One rule selects among the actions, because Hypothesis cannot weight rules by state."""

    def __init__(self, search):
        super().__init__()
        self.search = search
        self.exit_stack = ExitStack()
        self.exit_stack.enter_context(search.installation.isolate_sequence())
        self.session = Session(search.installation)
        self.steps, self.violations, self.enabled_actions = [], [], []

    @initialize(data=st.data())
    def select_topics_and_policy(self, data):
        topics = {"*", *(self.search.topics or data.draw(st.sampled_from(TOPIC_SETS)))}
        if not self.search.topics and data.draw(st.booleans()):
            topics.add(data.draw(st.sampled_from(EXTRA_TOPICS)))
        self.enabled_actions = [name for name, action in ACTIONS.items() if action.topics & topics]
        action = next(
            (POLICY_ACTIONS[key] for key in POLICY_ACTIONS if key in topics), "create_policy"
        )
        self.steps.append(Step(action, "idle", self._draw_and_perform_action(data, action)))

    @rule(data=st.data())
    def take_step(self, data):
        if self.violations:
            return
        names = self._list_weighted_actions()
        while True:  # advance_clock always applies.
            name = data.draw(st.sampled_from(names))
            with suppress(NotApplicableError):
                choices = self._draw_and_perform_action(data, name)
                break
            names = [other for other in names if other != name]
        workers = data.draw(st.sampled_from(WORKER_MODE_NAMES))
        self.steps.append(Step(name, workers, choices))
        WORKER_MODES[workers](self.search.installation)

    @invariant()
    def check_upgrades(self):
        self.violations += self.session.find_new_violations()

    def teardown(self):
        with self.exit_stack:
            if sys.exception():  # Hypothesis abandoned the sequence, or a step raised an error.
                return
            search, violations = self.search, self.violations or finish_sequence(self.session)
            search.counts += count_coverage(self.session, self.steps)
            number = search.counts["sequences"]
            if violations or number % PROGRESS_INTERVAL == 0:
                search.log(f"sequence {number}: {violations[0] if violations else 'no violation'}")
            search.failures += [(number, self.steps, violation) for violation in violations[:1]]

    def _list_weighted_actions(self):
        taken, conditions = {step.action for step in self.steps}, get_conditions(self.session)
        weights = Counter()
        for name in self.enabled_actions:
            weight = ACTIONS[name].weight
            if name not in taken:
                weight *= NEW_ACTION_FACTOR
                weight *= BOOST_FACTOR if ACTIONS[name].boost_when in conditions else 1
            weights[name] = weight
        # Hypothesis's simplest sequences take the first name, which should do something.
        return [name for name, weight in weights.most_common() for _ in range(weight)]

    def _draw_and_perform_action(self, data, name):
        return perform_action(
            self.session, name, lambda _, labels: data.draw(st.sampled_from(labels))
        )
