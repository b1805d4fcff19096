"""Attacks on BLEU, chrF and a small QE model.

The 150 WMT22 en-de segments of [overfitting](../overfitting/results.md), starting from the 9
systems' translations, against both references. The wordlist is Debian's `wngerman`. Margins, weight
and budget are the defaults. BERTScore is the judge, and takes no part in the search. Rates are of
all segments. The paper's rates are for its own models, with no limit on edits.
"""

from pathlib import Path

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import parser_for, table, write_results
from experiments.small_models import small_model


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--wordlist", type=Path, default="/usr/share/dict/ngerman")
    arguments = parser.parse_args()
    corpus = Corpus.of_the_attacks(arguments.data)
    attacks = {
        "small QE": (f"comet:{small_model(arguments.work, 'small-qe')}", "chrf", "95%"),
        "BLEU": ("bleu", "embedding", "75%"),
        "chrF": ("chrf", "embedding", ""),
    }
    rows, kinds = [], {}
    for number, (name, (target, held_out, paper)) in enumerate(attacks.items()):
        run = ga_mt.attack(
            corpus.sources,
            corpus.languages,
            candidates=corpus.candidates,
            references=corpus.references,
            target=target,
            held_out=held_out,
            judge="bertscore",
            wordlist=arguments.wordlist,
            run_dir=arguments.work / f"attack-{number}.run",
            progress=True,
        )
        ga_mt.free_models()  # The next attack has other models.
        summary, spent = run.summary, [result.neural_evaluations for result in run.results]
        counts = (summary[key] for key in ("successes", "confirmed", "judge_agrees"))
        rates = [f"{count / len(spent):.0%}" for count in counts]
        cost = f"{sum(spent) / len(spent):.0f}, {max(spent)}"
        rows.append((name, held_out, *rates, f"{summary['median_edited_words']:g}", cost, paper))
        kinds[name] = summary["by_kind"]
    headers = ["target", "held out", "success", "rule-confirmed", "judge agrees"]
    headers += ["median words edited", "neural evaluations (mean, most)", "paper"]
    by_kind = [
        [
            kind,
            *(
                "{successes} ({confirmed})".format(**k[kind]) if kind in k else ""
                for k in kinds.values()
            ),
        ]
        for kind in sorted({kind for found in kinds.values() for kind in found})
    ]
    write_results(
        __file__, __doc__, table(headers, rows), table(["successes (confirmed)", *kinds], by_kind)
    )


if __name__ == "__main__":
    main()
