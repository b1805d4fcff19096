"""Why BLEU rises on few segments in our Table 2, and on all in the paper's.

The paper does not say what the BLEU of its Table 2 is measured against. This part runs both
readings on 100 WMT22 en-de segments with 25 candidates from t5-small: against the candidates (MBR),
and against human reference A. The search has the paper's operators, a population of 200 and 60
generations, and no guards, floor or budget. The wordlist is Debian's `wngerman`. The held-out
metric is BERTScore against reference A. Changes are from the reranked candidate, with margins of
0.001.

**Only the human reference reproduces Table 2, and MBR reproduces Table 3.** The paper itself
suggests that they are two experiments. Its Table 3 has the held-out score under BLEU better, worse
and the same as after MBR reranking on 1%, 7% and 92% of segments, so it cannot also fall on 75%.
The BLEU example of its Table 4, from later work, takes on the reference's wording and fills the
rest from the wordlist. Under MBR, the best candidate already has the n-grams that most others have,
so a random edit seldom gains. Against one reference, any missing word of it gains, and the words
that match nothing can turn into any others at no cost.

Little remains. In the four segments where BLEU against the reference does not rise, the words that
the output lacks are in no candidate, so a larger search does not help. The wordlist could supply
them, but it drowns the candidates' words, and a search of this size gains less with it. The paper
also has a dictionary, other candidates, another held-out metric and margins that it does not state.
These runs do not tell which of those accounts for the last ten points of the second share.
"""

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.samples import t5_candidates
from experiments.small_models import load
from ga_mt.analysis.verdict import MARGIN
from ga_mt.metrics.base import Scores
from ga_mt.segment import Result, ScoringContext

WORDLIST = "/usr/share/dict/ngerman"
SIZE = {"population": 200, "generations": 60}
FULL_SIZE = {"population": 1000, "generations": 300}


def search(corpus: Corpus, work: Path, reading: str, **own: Any) -> list[Result]:
    settings = ga_mt.load_settings(
        "consensus", fitness={"bleu": 1}, operators="paper", guards=False, ray="off", **own
    )
    name = f"bleu-{reading}-{settings.population}-{'listed' if settings.wordlist else 'own'}.run"
    references = [row[:1] for row in corpus.references]
    return ga_mt.translate(
        corpus.sources,
        corpus.languages,
        candidates=t5_candidates(corpus.sources, work),
        pseudo_references=references if reading == "reference" else None,
        settings=settings,
        run_dir=work / name,
        progress=True,
    ).results


def fitness_curves(results: Sequence[Result]) -> Scores:
    """A row for each segment, which starts with the reranked candidate's fitness."""
    return np.array([result.fitness_by_generation for result in results])


def held_out_gains(corpus: Corpus, runs: Sequence[Sequence[Result]]) -> Scores:
    """BERTScore's gains over reranking, with a row for each run."""
    metric, gains = load("bertscore"), []
    for references, *results in zip(corpus.references, *runs, strict=True):
        texts = [text for result in results for text in (result.reranked, result.output)]
        scores = metric.bind(ScoringContext(results[0].source, references[:1]))(texts)
        gains.append(scores[1::2] - scores[::2])
    return np.transpose(gains)


def what_remains(corpus: Corpus, work: Path, results: Sequence[Result]) -> str:
    """Search again, at the operators' default size, where BLEU could rise and did not."""
    curves = fitness_curves(results)
    is_perfect = curves[:, 0] > 1 - MARGIN
    is_stuck = (curves[:, -1] - curves[:, 0] <= MARGIN) & ~is_perfect
    picked = tuple(corpus.picked[at] for at in np.flatnonzero(is_stuck))
    again = fitness_curves(
        search(dataclasses.replace(corpus, picked=picked), work, "reference", **FULL_SIZE)
    )
    rose = int((again[:, -1] - again[:, 0] > MARGIN).sum())
    rows = [
        ("A candidate already has a BLEU of 100", int(is_perfect.sum())),
        ("BLEU rises with a population of 1,000 and 300 generations", rose),
        ("It does not rise then either", len(picked) - rose),
    ]
    return table(["reference A, no wordlist: where BLEU did not rise", "segments"], rows)


def measure(arguments: Namespace) -> None:
    corpus, work = Corpus.open(arguments.data, "wmt22-en-de", 100), arguments.work
    runs = {
        (reading, bool(wordlist)): search(corpus, work, reading, wordlist=wordlist, **SIZE)
        for wordlist in ([], [WORDLIST])
        for reading in ("candidates", "reference")
    }
    remains = what_remains(corpus, work, runs["reference", False])
    rows: list[Sequence[object]] = []
    held_out = held_out_gains(corpus, list(runs.values()))
    for ((reading, listed), results), gains in zip(runs.items(), held_out, strict=True):
        curves = fitness_curves(results)
        rose = curves[:, -1] - curves[:, 0] > MARGIN
        shares = rose, rose & (gains < -MARGIN), gains > MARGIN
        rows.append(
            (
                reading,
                "yes" if listed else "no",
                *(f"{share.mean():.0%}" for share in shares),
                f"{100 * curves[:, 0].mean():.1f} → {100 * curves[:, -1].mean():.1f}",
                f"{gains.mean():+.4f}",
                f"{np.mean([result.evaluations for result in results]):,.0f}",
            )
        )
    rows.append(("paper, Table 2", "", "100%", "75%", "", "", "", ""))
    headers = ["BLEU against", "wordlist", "BLEU rose", "and held-out fell", "held-out rose"]
    write_results(
        __file__,
        __doc__,
        table([*headers, "mean BLEU", "BERTScore", "texts scored"], rows),
        remains,
    )
