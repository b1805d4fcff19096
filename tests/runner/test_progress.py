import logging
import time
from types import SimpleNamespace

import pytest

import ga_mt
from ga_mt.runner import progress
from ga_mt.runner.job import Job
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "ga_mt")
    return lambda: [record.getMessage() for record in caplog.records]


@pytest.mark.parametrize(
    ("pace", "lines"),
    [
        (0.001, []),
        (0.03, ["the run will take about 31 minutes in all"]),
    ],
)
def test_a_long_run_says_once_what_it_will_take(monkeypatch, said, pace, lines):
    """Its long segments come first, so counting segments would give over four times as much."""
    clock = [time.perf_counter()]
    monkeypatch.setattr(progress, "time", SimpleNamespace(perf_counter=lambda: clock[0]))

    class Slow(Job):
        command = "slow"

        async def run(self, segment, models):
            clock[0] += pace * (len(segment.source) + 20)
            clock[0] += 0 if segment.index else 2000 * pace  # Warming up.
            return {}

    job = Slow(languages="en-de", settings=ga_mt.load_settings("consensus"))
    segments = [Segment(at, "x" * (1980 if at < 20 else 180)) for at in range(120)]
    with run_job(job, segments, RunOptions()):
        assert said() == lines


def test_a_slow_metric_gets_its_own_time_and_results_stay_equal():
    def slow(samples):
        time.sleep(0.05)
        return [1.0] * len(samples)

    slow.higher_is_better, slow.scale, slow.needs = True, 1, []
    settings = ga_mt.load_settings("consensus", held_out=[slow])
    one, other = (
        ga_mt.translate(["A train."], "en-de", candidates=[["Ein Zug."]], settings=settings)
        for _ in range(2)
    )
    assert one == other and one.seconds != other.seconds
    *stages, total = one.seconds.values()
    assert one.seconds["slow"] >= 0.05 and {"loading", "search"} < set(one.seconds)
    assert sum(stages) <= total
