"""What a real dictionary does.

200 segments spread over WMT22 en-de, with 25 candidates each from t5-small, with and without
FreeDict's English-German dictionary (Debian's `dict-freedict-eng-deu`). Held-out metrics and
surprisal are off. The last two rows give a neural metric most of the weight, so that a dictionary
word has a chance against the consensus; with a fitness of their own, they lack `local_quotes`. A
new word is one that no candidate of its segment has.

The cached start is the whole command on five sentences, with the `consensus` preset; best of five.
"""

import re
from pathlib import Path
from typing import Any

import ga_mt
from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.reporting import parser_for, table, write_results
from experiments.samples import t5_candidates

NEURAL = {"chrf": 0.1, "bleu": 0.1, "embedding-source": 0.8}


def words(*texts: str) -> set[str]:
    return set(re.findall(r"\w+", " ".join(texts).casefold()))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--freedict", type=Path, default="/usr/share/dictd/freedict-eng-deu.index")
    arguments = parser.parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 200)
    candidates = t5_candidates(corpus.sources, arguments.work)
    runs: dict[str, dict[str, Any]] = {
        "`light`": {},
        "`light`, dictionary": {"dictionary": arguments.freedict},
        "0.8 `embedding-source`": {"fitness": NEURAL},
        "0.8 `embedding-source`, dictionary": {"fitness": NEURAL, "dictionary": arguments.freedict},
    }
    rows = []
    for number, (name, options) in enumerate(runs.items()):
        run = ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=candidates,
            settings=ga_mt.load_settings("light", held_out=(), lm=None, **options),
            run_dir=arguments.work / f"dictionary-{number}.run",
            progress=True,
        )
        pairs = zip(run.outputs, candidates, strict=True)
        new = [words(output) - words(*(c.text for c in pool)) for output, pool in pairs]
        right = sum(len(n & words(*row)) for n, row in zip(new, corpus.references, strict=True))
        rows.append((name, *corpus.judge(run.outputs), sum(map(len, new)), right))
    coverage = run.summary["dictionary_coverage"]
    command = Corpus.open(arguments.data, "wmt22-en-de", 5).translate_command(
        arguments.work / "five"
    )
    command += ["--dictionary", arguments.freedict, "--overwrite"]
    start = min(run_module("ga_mt", *command).seconds for _ in range(5))
    write_results(
        __file__,
        __doc__,
        table(["", "BLEU", "chrF", "new words", "of them in a reference"], rows),
        f"The dictionary covers {coverage['covered'] / coverage['words']:.0%} of the source words. "
        f"A cached start takes {start:.2f} s.",
    )


if __name__ == "__main__":
    main()
