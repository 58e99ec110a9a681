from random import Random

from benchmarks.faults.latency import sample_delay


def test_delays_vary_and_include_outliers_below_the_timeout():
    random = Random(1)
    delays = [sample_delay(random) for _ in range(5000)]
    seconds = {True: [], False: []}
    for delay in delays:
        seconds[delay.is_outlier].append(delay.request_seconds + delay.reply_seconds)

    assert 0.2 <= min(seconds[False]) < 0.3
    assert 2.9 < max(seconds[False]) <= 3
    assert 25 < len(seconds[True]) < 100
    assert 10 <= min(seconds[True]) <= max(seconds[True]) <= 20
