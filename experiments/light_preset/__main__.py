"""The `light` preset, from a model.

200 segments spread over WMT22 en-de, with 25 candidates each from google-t5/t5-small (a beam of 5
and 20 epsilon samples). BLEU and chrF are sacrebleu's, against both references. In the second
table, "first" is the beam's best. The run takes minutes, and resumes if it is stopped.
"""

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import parser_for, table, write_results
from experiments.samples import t5_candidates
from ga_mt.evaluation.table import closing_table

STAGES = {"first": "beam search", "reranked": "reranking", "output": "ga-mt"}


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 200)
    run = ga_mt.translate(
        corpus.sources,
        corpus.languages,
        candidates=t5_candidates(corpus.sources, arguments.work),
        references=corpus.references,
        settings=ga_mt.load_settings("light"),
        run_dir=arguments.work / "light.run",
        progress=True,
    )
    rows = [
        (name, *corpus.judge([getattr(result, stage) for result in run.results]))
        for stage, name in STAGES.items()
    ]
    complete = sum(bool(result.held_out and result.uniformity) for result in run.results)
    write_results(
        __file__,
        __doc__,
        table(["", "BLEU", "chrF"], rows),
        f"{complete} of {len(run.results)} segments have held-out and uniformity figures.",
        f"```\n{closing_table(run.summary)}\n```",
    )


if __name__ == "__main__":
    main()
