"""Scaling on Ray.

The first table is a CPU-bound run: the paper's operators (500 x 60) on 170 segments of WMT22 en-de,
with `--ray local`. Times are for the whole process, Ray's start included.

The second is **a simulation**: no GPU took part. The scorer sleeps for 0.1 s a request, requests
are not merged, and each replica gets 100 segments. Times run from first request to last result.
Efficiency is the speed-up divided by the replicas. A segment stays with its replica, so the last
ones leave others idle, and a shorter run is less efficient.
"""

import time
from argparse import Namespace
from pathlib import Path

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import table, write_results
from ga_mt import load_settings
from ga_mt.api.arguments import input_from
from ga_mt.inference.stages import fetch_models
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.runner.executors import open_executor

SLEEPER = f"python:{Path(__file__).with_name('sleeper.py')}:sleep"


def simulated_rate(data: Path, replicas: int) -> float:
    """Segments a second. All runs repeat the same 25, so that the work per segment is equal."""
    corpus = Corpus.open(data, "wmt22-en-de", 25)
    segments = input_from(corpus.sources * 4 * replicas, corpus.candidates * 4 * replicas).segments
    options = {"fitness": {"chrf": 1, SLEEPER: 1}, "replicas": {SLEEPER: replicas}, "workers": 2}
    settings = load_settings("consensus", None, **options)
    job = TranslationJob.from_settings(LanguagePair.parse("en-de"), settings, has_candidates=True)
    # Not `translate`, whose time would include Ray's start.
    with open_executor(job, fetch_models(job.models, job.metrics)) as executor:
        list(executor.run(job, segments[:2]))  # The search actors load their kernels.
        start = time.perf_counter()
        return len(list(executor.run(job, segments))) / (time.perf_counter() - start)


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 170)
    command = corpus.translate_command(arguments.work / "ray-scaling")
    command += ["--operators", "paper", "--population", 500, "--generations", 60, "--overwrite"]
    command += ["--ray", "local", "--workers"]
    seconds = {workers: run_module("ga_mt", *command, workers).seconds for workers in (1, 2)}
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
