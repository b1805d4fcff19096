"""The default preset beside the last release, and sampling beside other libraries.

Each line is one run of ours and one of the peer, one after the other on an idle machine. The ratios
depend on the CPU, and a repeated run moves a time by up to a fifth.

`light` combines 9 systems, with no references. Its time is that of the whole command, from its
start to its exit, with the models on disk. The download is the size of the files of the run's
models. The last release reads surprisal in float32, so its CV shows what int8 changes. That is
compared for every source, and for every output that the two releases share.

For sampling, t5-small translates sentences of WMT22 en-de. ga-mt and `generate()` use epsilon
sampling, and CTranslate2, which has none, draws from the top 5 tokens. Each peer has the better of
two batch sizes. It needs `pip install ctranslate2`.
"""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from experiments.corpora import Corpus
from experiments.measuring import RELEASE, Cost, last_release, run_module
from experiments.reporting import table, write_results
from experiments.speed import sampling_speed
from ga_mt.models.hub import find_transformer
from ga_mt.runner.run_folder import RunFolder

SETS = {"sentences": ("wmt22-en-de", 120), "paragraphs": ("wmt24-en-cs", 50)}


def light(corpus: Corpus, folder: Path, package: Path | None) -> Cost:
    options = ["--preset", "light", "--run-dir", folder / "run", "--overwrite"]
    return run_module("ga_mt", *corpus.translate_command(folder), *options, package=package)


def download_gigabytes(run: Path) -> float:
    names = json.loads((run / "run.json").read_bytes())["models"]
    files = (path for name in names for path in find_transformer(name).folder.rglob("*"))
    return sum(path.stat().st_size for path in files if path.is_file()) / 1e9


def rounding(exact: Path, rounded: Path) -> list[object]:
    """The number of texts; the exact CV's deviation; the mean and largest change; and r."""
    pairs = []
    for results in zip(*(RunFolder.read(run).results() for run in (exact, rounded)), strict=True):
        for side in ("source", "output"):
            old, new = (result.uniformity.get(side) for result in results)
            if old and new and old["words"] == new["words"] and old["measures"]["cv"]:
                pairs.append((old["measures"]["cv"], new["measures"]["cv"]))
    before, after = np.transpose(pairs)
    change = abs(after - before)
    return [len(pairs), before.std(), change.mean(), change.max(), np.corrcoef(before, after)[0, 1]]


def against_the_release(arguments: Namespace) -> list[str]:
    packages = {RELEASE: last_release(arguments.work), "now": None}
    folders = {release: arguments.work / "peers" / release for release in packages}
    for release, package in packages.items():  # This downloads the models and fills the caches.
        light(Corpus.open(arguments.data, "wmt22-en-de", 2), folders[release], package)
    costs, changes = [], []
    for kind, (name, segments) in SETS.items():
        corpus, label = Corpus.open(arguments.data, name, segments), f"{segments} {kind} of {name}"
        found = {release: light(corpus, folders[release], own) for release, own in packages.items()}
        for release, cost in found.items():
            ratio = found[RELEASE].seconds / cost.seconds
            sizes = cost.peak_megabytes / 1000, download_gigabytes(folders[release] / "run")
            costs.append([label, release, cost.seconds, ratio, *sizes])
        changes.append([label, *rounding(*(folder / "run" for folder in folders.values()))])
    return [
        table(["`light`", "release", "s", "times as fast", "peak GB", "download, GB"], costs, 1),
        table(["CV", "texts", "deviation", "mean change", "largest change", "r"], changes, 3),
    ]


def measure(arguments: Namespace) -> None:
    print(*(released := against_the_release(arguments)), sep="\n\n", flush=True)
    rows = sampling_speed.benchmark_rows(arguments.data)
    headers = ["", "peer", "the peer, s", "ga-mt, s", "times as fast"]
    sampling = table(headers, [[*row, row[2] / row[3]] for row in rows], 1)
    write_results(__file__, __doc__, *released, sampling)
