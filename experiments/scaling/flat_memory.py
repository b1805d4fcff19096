"""Memory against the number of segments.

Peak memory of `ga-mt translate` on the first 200 and 2,000 segments of WMT22 en-de, from its 9
systems, with chrF and COMET in the fitness, no floor, and 20 evaluations a segment. For speed the
COMET model has one random layer, but the small model's width, so its vectors take the same room.
"""

from argparse import Namespace
from pathlib import Path

import transformers

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import table, write_results
from metrics.train_small_comet import ENCODER, build, save


def one_layer_comet(work: Path) -> Path:
    config = transformers.AutoConfig.from_pretrained(
        ENCODER, num_hidden_layers=1, intermediate_size=64
    )
    transformers.AutoModel.from_config(config).save_pretrained(work / "encoder")
    save(build("RegressionMetric", str(work / "encoder"), "MiniLM"), work / "comet")
    return work / "comet"


def measure(arguments: Namespace) -> None:
    work = arguments.work / "flat-memory"
    fitness = f"chrf=0.5,comet:{one_layer_comet(work)}=0.5"
    rows = []
    for count in (200, 2000):
        corpus = Corpus(arguments.data / "wmt22-en-de", "en-de", tuple(range(count)))
        command = corpus.translate_command(work)
        command += ["--fitness", fitness, "--floor", "none", "--budget", 20, "--overwrite"]
        rows.append((count, round(run_module("ga_mt", *command).peak_megabytes)))
    write_results(__file__, __doc__, table(["segments", "peak MB"], rows))
