"""Sequences of steps: taking one step, replaying a sequence, and minimizing a failing one."""

from dataclasses import dataclass, field

from apps.operations.models import Operation
from tests.authorization.actions import (  # noqa: F401 - importing them registers their actions.
    administration,
    approvals,
    campaigns,
    environment,
    resources,
    runs,
)
from tests.authorization.actions.registry import ACTIONS, NotApplicableError
from tests.authorization.session import Session

# How far the workers get before the next step.
WORKER_MODES = {
    "idle": lambda installation: None,
    "queued": lambda installation: installation.enqueue_tasks(),
    "one-task": lambda installation: (installation.enqueue_tasks(), installation.run_tasks(1)),
    "one-tick": lambda installation: installation.run_tick(),
    "until-pending": lambda installation: installation.run_until_pending(),
    "finish": lambda installation: installation.run_until_idle(),
}


@dataclass(frozen=True)
class Step:
    action: str
    workers: str = "finish"
    choices: dict = field(default_factory=dict)

    def __repr__(self):
        return f"Step({self.action!r}, {self.workers!r}, {self.choices!r})"


def perform_action(session, name, select):
    """Return the choices made. `select(parameter, labels)` returns one of `labels`."""
    choices = {}

    def choose(parameter, options):
        if not options:
            raise NotApplicableError
        choices[parameter] = label = select(parameter, list(options))
        return options[label] if isinstance(options, dict) else label

    ACTIONS[name].perform(session, choose)
    return choices


def finish_sequence(session):
    """Approve and send what is pending, so that a wrong decision shows as an upgrade."""
    operations = Operation.objects.filter(state="pending")
    if operations.exists():
        session.installation.run_until_idle()
        for approval in approvals.get_approvals(gates=False).values():
            approvals.send_quorum(session, approval)
    if operations.exists():
        session.installation.run_until_idle()
    session.installation.clock.shift(600)
    return session.find_new_violations()


def replay_sequence(installation, steps):
    """Return the session and its first violations. A step that no longer applies is omitted."""
    with installation.isolate_sequence():
        session = Session(installation)
        for step in steps:

            def select(parameter, labels, choices=step.choices):
                if (label := choices.get(parameter, labels[0])) not in labels:
                    raise NotApplicableError
                return label

            try:
                perform_action(session, step.action, select)
            except NotApplicableError:
                session.counts["steps not applicable"] += 1
                continue
            WORKER_MODES[step.workers](installation)
            if violations := session.find_new_violations():
                return session, violations
        return session, finish_sequence(session)


def minimize_sequence(installation, steps, invariant):
    """Remove each step, from last to first, without which `invariant` is still violated."""

    def is_failing(candidate):
        _, violations = replay_sequence(installation, candidate)
        return any(violation.invariant == invariant for violation in violations)

    for index in reversed(range(len(steps))):
        if is_failing(candidate := steps[:index] + steps[index + 1 :]):
            steps = candidate
    return steps
