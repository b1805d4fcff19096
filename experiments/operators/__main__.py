"""Aligned operators against the paper's.

291 segments spread over WMT22 en-de, from its 9 systems, under the `consensus` fitness. The paper's
operators run a population of 500 for 60 generations; the aligned ones use the defaults.
Evaluations are distinct texts scored per segment.
"""

from typing import Any

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import parser_for, table, write_results

RUNS: dict[str, dict[str, Any]] = {
    "reranking": {"generations": 0},
    "paper": {"operators": "paper", "population": 500, "generations": 60},
    "aligned": {},
}


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 291)
    rows, fitness, evaluations = [], {}, {}
    for name, options in RUNS.items():
        run = ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=corpus.candidates,
            settings=ga_mt.load_settings("consensus", **options),
            run_dir=arguments.work / f"operators-{name}.run",
            progress=True,
        )
        fitness[name] = run.summary["fitness"]["output"]
        evaluations[name] = run.summary["evaluations"] / run.summary["segments"]
        rows.append((name, f"{fitness[name]:.4f}", evaluations[name], *corpus.judge(run.outputs)))
    write_results(
        __file__,
        __doc__,
        table(["", "mean fitness", "evaluations", "BLEU", "chrF"], rows),
        f"Aligned minus paper: {fitness['aligned'] - fitness['paper']:+.4f} in fitness, with "
        f"{evaluations['paper'] / evaluations['aligned']:.0f} times fewer evaluations.",
    )


if __name__ == "__main__":
    main()
