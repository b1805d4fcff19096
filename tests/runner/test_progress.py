import time

import ga_mt
from ga_mt.runner.job import Job
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment
from ga_mt.status import status


def test_the_time_left_goes_by_the_segments_lengths(monkeypatch):
    """Its long segments come first, so counting segments would give ten times as much."""
    clock, shown = [0.0], []
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    monkeypatch.setattr(status, "is_shown", True)

    class Slow(Job):
        command = "slow"

        async def run(self, segment, models):
            shown.append(status.count)
            clock[0] += 0.03 * (len(segment.source) + 20)
            return {}

    job = Slow(languages="en-de", settings=ga_mt.load_settings("consensus"))
    segments = [Segment(at, "x" * (1980 if at < 20 else 180)) for at in range(120)]
    with run_job(job, segments, RunOptions()):
        assert shown[1] == "1/120 segments, 29:00 left"
        assert shown[20] == "20/120 segments, 10:00 left"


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
