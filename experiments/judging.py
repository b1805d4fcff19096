"""Outputs against a baseline's, by the human references."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments.corpora import Corpus
from ga_mt.analysis.significance import paired_gain
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import load_string_metric

_TIE = 1e-9


class Judge:
    HEADERS = ("BLEU", "chrF", "better / worse")

    def __init__(self, corpus: Corpus, baseline: Sequence[str]) -> None:
        languages = LanguagePair.parse(corpus.languages)
        self._metrics = [load_string_metric(name, languages) for name in ("bleu", "chrf")]
        self._references = corpus.references
        self._known: dict[tuple[str, ...], list[Scores]] = {}
        self._baseline = baseline

    def _counts(self, outputs: Sequence[str]) -> list[Scores]:
        key = tuple(outputs)
        if key not in self._known:
            pairs = list(zip(outputs, self._references, strict=True))
            self._known[key] = [
                np.vstack([metric.statistics([text], references) for text, references in pairs])
                for metric in self._metrics
            ]
        return self._known[key]

    def scores(self, outputs: Sequence[str]) -> list[float]:
        counts = zip(self._metrics, self._counts(outputs), strict=True)
        return [metric.corpus_score(rows.sum(axis=0)) for metric, rows in counts]

    def gains(self, outputs: Sequence[str]) -> list[float]:
        return list(np.subtract(self.scores(outputs), self.scores(self._baseline)))

    def tally(self, outputs: Sequence[str]) -> tuple[int, int]:
        """How many segments are better by sentence chrF, and how many worse."""
        before, after = (
            list(map(self._metrics[1].corpus_score, self._counts(texts)[1]))
            for texts in (self._baseline, outputs)
        )
        gains = np.subtract(after, before)
        return int((gains > _TIE).sum()), int((gains < -_TIE).sum())

    def tests(self, outputs: Sequence[str]) -> list[dict[str, Any]]:
        """The paired bootstrap of BLEU, and that of chrF."""
        each = zip(self._metrics, self._counts(self._baseline), self._counts(outputs), strict=True)
        return [paired_gain(before, after, metric.corpus_score) for metric, before, after in each]

    def cells(self, outputs: Sequence[str]) -> list[str]:
        cells = [f"{score:.2f}" for score in self.scores(outputs)]
        if outputs == self._baseline:
            return [*cells, ""]
        for at, test in enumerate(self.tests(outputs)):
            low, high = test["interval"]
            cells[at] += f" ({test['gain']:+.2f}; {low:+.2f} to {high:+.2f})"
        better, worse = self.tally(outputs)
        return [*cells, f"{better / len(outputs):.1%} / {worse / len(outputs):.1%}"]
