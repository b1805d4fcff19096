"""Scaling on Ray.

The first table is a CPU-bound run: the paper's operators (500 x 60) on 170 segments of WMT22 en-de,
with `--ray local`. Times are for the whole process, Ray's start included.

The second is **a simulation**: no GPU took part. The scorer sleeps for 0.1 s a request, requests
are not merged, and each replica gets 100 segments. Times run from first request to last result.
Efficiency is the speed-up divided by the replicas. A segment stays with its replica, so the last
ones leave others idle: with only 25 segments each, eight replicas reach about 75%.
"""

import time
from pathlib import Path

from ga_mt.runner.pipeline import TranslationPipeline
from ga_mt.runner.plan import Plan
from ga_mt.runner.pools import open_pool

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import parser_for, table, write_results
from ga_mt import Candidate, load_settings
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment

SLEEPER = f"python:{Path(__file__).with_name('sleeper.py')}:sleep"


def simulated_rate(data: Path, replicas: int) -> float:
    """Segments a second. All runs repeat the same 25, so that the work per segment is equal."""
    corpus = Corpus.open(data, "wmt22-en-de", 25)
    rows = list(zip(corpus.sources, corpus.candidates, strict=True)) * 4 * replicas
    segments = [
        Segment(at, text, tuple(map(Candidate, pool))) for at, (text, pool) in enumerate(rows)
    ]
    options = {"fitness": {"chrf": 1, SLEEPER: 1}, "replicas": {SLEEPER: replicas}, "workers": 2}
    settings = load_settings("consensus", None, **options)
    plan = Plan.for_translation(LanguagePair.parse("en-de"), settings, has_candidates=True)
    with open_pool(plan, plan.fetch_models()) as pool:
        pipeline = TranslationPipeline(plan, pool.panel, ())
        list(pool.run(pipeline, segments[:2]))  # The search actors load their kernels.
        start = time.perf_counter()
        return len(list(pool.run(pipeline, segments))) / (time.perf_counter() - start)


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 170)
    command = corpus.translate_command(arguments.work / "ray-scaling")
    command += ["--operators", "paper", "--population", 500, "--generations", 60, "--overwrite"]
    seconds = {
        workers: run_module("ga_mt", *command, "--ray", "local", "--workers", workers).seconds
        for workers in (1, 2)
    }
    rates = {replicas: simulated_rate(arguments.data, replicas) for replicas in (1, 4, 8)}
    write_results(
        __file__,
        __doc__,
        table(
            ["workers", "seconds", "speed-up"], [(n, s, seconds[1] / s) for n, s in seconds.items()]
        ),
        table(
            ["simulated replicas", "segments a second", "efficiency"],
            [(n, rate, f"{rate / rates[1] / n:.0%}") for n, rate in rates.items()],
        ),
    )


if __name__ == "__main__":
    main()
