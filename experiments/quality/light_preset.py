"""The `light` preset, from a model.

250 segments spread over WMT22 en-de, with 25 candidates each from google-t5/t5-small (a beam of 5
and 20 epsilon samples). BLEU and chrF are corpus scores against both references. Brackets hold the
gain over beam search with a paired bootstrap's 95% interval; better and worse count segments by
sentence chrF. Plain reranking is MBR by chrF and BLEU. In the second table, "first" is the
beam's best.
"""

from argparse import Namespace
from typing import Any

import ga_mt
from experiments.corpora import Corpus
from experiments.judging import Judge
from experiments.reporting import table, write_results
from experiments.samples import t5_candidates
from ga_mt.analysis.table import closing_table


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 250)
    candidates = t5_candidates(corpus.sources, arguments.work)

    def translate(name: str, **options: Any) -> ga_mt.Translation:
        return ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=candidates,
            references=corpus.references,
            settings=ga_mt.load_settings("light", **options),
            run_dir=arguments.work / f"light-{name}.run",
            progress=True,
        )

    run, unjudged = translate("whole"), {"held_out": None, "lm": None}
    plain = translate("plain", fitness="chrf,bleu", generations=0, guards=False, **unjudged)
    found = {
        "beam search": [result.first for result in run.results],
        "plain reranking": plain.outputs,
        "ga-mt's reranking": [result.reranked for result in run.results],
        "**ga-mt**": run.outputs,
    }
    judge = Judge(corpus, found["beam search"])
    write_results(
        __file__,
        __doc__,
        table(["", *Judge.HEADERS], [(name, *judge.cells(texts)) for name, texts in found.items()]),
        f"```\n{closing_table(run.summary)}\n```",
    )
