"""A short run of the agreement benchmark. So few estates allow only loose bounds."""

from statistics import fmean, median

from benchmarks.agreement import MEDIAN_ERROR, finish, trouble


def test_forecasts_agree_with_the_simulator_and_healthy_fleets_pass():
    finishes = [finish(f"test/{number}") for number in range(12)]
    assert fmean(each.within_p90 for each in finishes) >= 0.75
    assert median(each.error for each in finishes) < MEDIAN_ERROR
    assert not any(each.blocked for each in finishes)


def test_whatever_the_simulator_fails_or_stalls_was_flagged():
    troubles = [trouble(f"test/{number}") for number in range(15)]
    assert sum(len(each.hit) for each in troubles) > 10
    assert all(each.hit <= each.blocked | each.warned for each in troubles)
