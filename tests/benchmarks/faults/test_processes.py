"""A short hand of the fault campaign, on real processes. See docs/faults.md for the whole."""

from random import Random

from benchmarks.faults import actions, rounds, sites, troubles
from benchmarks.faults.traps import AFTER, DURING

SEED = 1
# None of these leaves fleetweb waiting for longer than the blows do.
QUICK = ["429", "expired token", "malformed reply", "500 before acting", "500 after acting"]


def test_blows_and_bad_answers_break_no_invariant(tmp_path):
    chance = Random(SEED)
    writes = {str(action): action for action in actions.WRITES}
    with rounds.stage(tmp_path, production=True) as (site, azure):
        kill, flush, restart = ambushes = [
            troubles.Ambush(site, blow)
            for blow in (sites.KILL_WORKERS, sites.FLUSH_REDIS, sites.RESTART_POSTGRES)
        ]
        trials = [
            rounds.Trial(writes["run.start"], [kill.at(DURING)]),
            rounds.Trial(writes["gate.approve"], [restart.at(DURING)]),
            rounds.Trial(writes["run.stop"], [flush.at(AFTER)]),
            *(
                rounds.Trial(action, [troubles.on_write(chance.choice(QUICK))])
                for action in chance.sample(actions.WRITES, 3)
            ),
        ]
        verdicts = rounds.play(azure, ambushes, trials)

    assert [each.violations for each in verdicts] == [[]] * len(trials)
    assert [len(each.struck) for each in verdicts] == [1] * len(trials)
    assert [each.states for each in verdicts[:3]] == [["done"]] * 3
