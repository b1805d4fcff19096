"""Plain MBR by chrF beside fastchrf and mbrs, and `consensus` beside a plain sacrebleu loop.

The sets are WMT22 en-de (sentences) and WMT24 en-cs (paragraphs) with 9 systems each, and 100
segments of WMT22 en-de with 256 candidates, which are random crosses of its systems. A time is that
of a whole process, from its start to its exit. A quick one is the best of up to three runs.

ga-mt runs `--preset consensus --fitness chrf --generations 0`, and writes its run folder and its
summary too. "Plain" adds `--no-guards --no-health-check`, and so does the peers' work. The script
calls `fastchrf.pairwise_chrf` once for the whole set, and mbrs calls it for each segment. Both
peers use every core, as ga-mt does after 32 segments. "Same choice" compares plain ga-mt with the
script; they may break a tie differently.

In the second table, ga-mt runs the whole `consensus` preset, without and with documents; in WMT22,
every 15 lines count as one. The loop calls sacrebleu's chrF and BLEU for each pair, and does not
search. It reranks every tenth segment, and its time is scaled to the whole set, with no start-up.
It uses one core. This needs `pip install mbrs`.
"""

import random
import time
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from experiments.corpora import Corpus, crosses
from experiments.measuring import run_module
from experiments.quality.peers import plain_rerank
from experiments.reporting import table, write_results
from ga_mt.text.decoding import read_lines

_MBR = ["--preset", "consensus", "--fitness", "chrf", "--generations", 0]
_CHECKS = {
    "guards and health check": [],
    "plain": ["--no-guards", "--no-health-check"],
}
_PEERS = {
    "fastchrf": "experiments.speed.fastchrf_rerank",
    "mbrs": "experiments.quality.peers.mbrs_rerank",
}
_SECONDS_FOR_REPEATS = 6
_STEP = 10
_LINES_IN_A_DOCUMENT = 15


def _written(path: Path, lines: Iterable[object]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def _seconds(module: str, *arguments: object) -> float:
    times: list[float] = []
    while len(times) < 3 and sum(times) < _SECONDS_FOR_REPEATS:
        times.append(run_module(module, *arguments).seconds)
    return min(times)


def _translate(corpus: Corpus, candidates: Sequence[Path], work: Path) -> list[object]:
    inputs = ["-s", _written(work / "source", corpus.sources), "--candidates", *candidates]
    return ["translate", *inputs, "-l", corpus.languages, "-o", work / "ours", "--overwrite"]


def _plain_mbr(command: Sequence[object], systems: Sequence[Path], work: Path) -> list[object]:
    ours = [_seconds("ga_mt", *command, *_MBR, *flags) for flags in _CHECKS.values()]
    theirs = [_seconds(module, work / name, *systems) for name, module in _PEERS.items()]
    pairs = list(zip(read_lines(work / "ours"), read_lines(work / "fastchrf"), strict=True))
    same = sum(a.strip() == b.strip() for a, b in pairs)
    return [*theirs, *reversed(ours), f"{same:,} of {len(pairs):,}"]


def _many_candidates(data: Path, work: Path) -> list[object]:
    """ga-mt reads one file with 256 lines for each source, and the peers read its columns."""
    corpus, generator = Corpus.open(data, "wmt22-en-de", 100), random.Random(0)
    pools = [crosses(pool, 256, generator) for pool in corpus.candidates]
    columns = [_written(work / f"column{n}", c) for n, c in enumerate(zip(*pools, strict=True))]
    lines = _written(work / "candidates", (text for pool in pools for text in pool))
    return _plain_mbr(_translate(corpus, [lines], work), columns, work)


def _consensus(corpus: Corpus, command: Sequence[object], work: Path) -> list[float]:
    given, by_lines = corpus.folder / "docs.tsv", (n // _LINES_IN_A_DOCUMENT for n in corpus.picked)
    documents = _written(work / "documents", corpus.column(given) if given.exists() else by_lines)
    command = [*command, "--preset", "consensus"]
    ours = [_seconds("ga_mt", *command, *more) for more in ([], ["--documents", documents])]
    sample, start = corpus.candidates[_STEP // 2 :: _STEP], time.perf_counter()
    for pool in sample:
        plain_rerank.best(list(pool))
    theirs = (time.perf_counter() - start) * len(corpus.picked) / len(sample)
    return [theirs, *(figure for own in ours for figure in (own, theirs / own))]


def measure(arguments: Namespace) -> None:
    data, work = arguments.data, arguments.work / "mbr_speed"
    # The first run compiles the kernels.
    run_module("ga_mt", *Corpus.open(data, "wmt22-en-de", 5).translate_command(work), "--overwrite")
    plain, searched = [], []
    for name in ("wmt22-en-de", "wmt24-en-cs"):
        corpus = Corpus.open(data, name)
        command = _translate(corpus, corpus.system_files, work)
        plain.append([name, *_plain_mbr(command, corpus.system_files, work)])
        searched.append([name, *_consensus(corpus, command, work)])
    plain.append(["256 candidates", *_many_candidates(data, work)])
    ours = (f"ga-mt, {checks}" for checks in reversed(_CHECKS))
    write_results(
        __file__,
        __doc__,
        table(["seconds", *_PEERS, *ours, "same choice"], plain, 1),
        table(
            [
                "seconds",
                "the plain loop",
                "`consensus`",
                "times as fast",
                "with documents",
                "times as fast",
            ],
            searched,
            1,
        ),
    )
