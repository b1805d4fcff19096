"""Corpus BLEU and chrF against the human references, as sacrebleu would print them."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np

from ga_mt.evaluation.significance import paired_gain
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Result

STAGES = ("first", "reranked", "output")


def corpus_scores(
    results: Iterable[Result], languages: LanguagePair
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The scores of each stage, and the output's bootstrap against reranking."""
    counts = {"bleu": array("d"), "chrf": array("d")}
    sizes = []
    for result in filter(lambda result: result.references, results):
        texts = [getattr(result, stage) for stage in STAGES]
        sizes.append(len(result.references))
        for name, flat in counts.items():
            metric = load_string_metric(name, languages)
            flat.frombytes(metric.statistics(texts, result.references).tobytes())
    scores, tests = {}, {}
    for name, flat in counts.items() if sizes else ():
        metric = load_string_metric(name, languages)
        rows = np.array(flat).reshape(len(sizes), len(STAGES), -1)
        scores[name] = {
            **dict(zip(STAGES, map(metric.corpus_score, rows.sum(axis=0)), strict=True)),
            "signature": metric.corpus_signature(sizes[0] if len(set(sizes)) == 1 else "var"),
        }
        tests[name] = paired_gain(rows[:, 1], rows[:, 2], metric.corpus_score)
    return scores, tests
