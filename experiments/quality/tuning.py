"""What `ga-mt tune` gains.

Default tuning from the `consensus` preset on WMT21 en-de, with its three references and nine of its
systems: the five online ones, Facebook-AI, UEdin, eTranslation and VolcTrans-GLAT. The best system
alone is the one with the highest BLEU on the tuning part.
"""

import tomllib
from argparse import Namespace

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import write_results
from ga_mt.api.tuning import split
from ga_mt.segment import Segment

SYSTEMS = ("Online", "Facebook", "UEdin", "eTranslation", "VolcTrans-GLAT")


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt21-en-de")
    systems = [path for path in corpus.system_files if path.name.startswith(SYSTEMS)]
    output = arguments.work / "tuned.toml"
    inputs = ["-s", corpus.source_file, "-r", *corpus.reference_files, "--candidates", *systems]
    run_module("ga_mt", "tune", *inputs, "-l", "en-de", "--preset", "consensus", "-o", output)
    config = output.read_text("utf-8")
    seen, unseen = (
        Corpus(corpus.folder, corpus.languages, tuple(segment.index for segment in part))
        for part in split([Segment(at, "") for at in corpus.picked], share=0.3, seed=0)
    )
    best = max(systems, key=lambda path: seen.judge(seen.column(path)))
    bleu, chrf = unseen.judge(unseen.column(best))
    weight = tomllib.loads(config)["system_weights"][best.stem]
    write_results(
        __file__,
        __doc__,
        f"```toml\n{config}```",
        f"On the held-out part, the best system alone ({best.stem}, with a weight of {weight:g}) "
        f"has {bleu:.2f} BLEU and {chrf:.2f} chrF.",
    )
