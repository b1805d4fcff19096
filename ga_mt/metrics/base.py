"""What every metric offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ga_mt.errors import FatalError
from ga_mt.segment import ScoringContext

_TEXTS_AT_ONCE = 512

Scores = NDArray[np.float64]
Scorer = Callable[[Sequence[str]], Scores]
Scored = tuple[float, bool]
"""A score, and whether the metric's token limit cut the text, the source or a reference."""
PreparedTexts = tuple[Any, Sequence[str]]
"""What `Metric.prepare` made of a segment, and texts to score for that segment."""
Sample = dict[str, str]
"""A `translation`, with the `source` and one `reference` if the metric needs them."""


@dataclass(frozen=True)
class Traits:
    signature: str
    needs_source: bool = False
    needs_references: bool = False
    higher_is_better: bool = True
    scale: float = 1.0
    """A score is divided by this before it enters a fitness."""

    def of(self, model: object, **changes: Any) -> "Traits":
        """A family's traits, for one of its models."""
        return replace(self, signature=f"{self.signature}:{model}", **changes)

    @property
    def to_fitness(self) -> float:
        """The factor that makes a score a gain on a scale of about 0 to 1."""
        return (1 if self.higher_is_better else -1) / self.scale


class Metric(ABC):
    traits: Traits

    def prepare(self, context: ScoringContext) -> Any:
        """Do, once, the work that depends on the segment alone."""
        return context

    @abstractmethod
    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        """Score the texts of several segments, which a model may batch together, in one list."""

    def bind(self, context: ScoringContext) -> Scorer:
        prepared, known = self.prepare(context), dict[str, Scored]()

        def scorer(texts: Sequence[str]) -> Scores:
            new = [text for text in texts if text not in known]
            # A few at a time, since each text takes a row of counts for every reference.
            for few in (new[at : at + _TEXTS_AT_ONCE] for at in range(0, len(new), _TEXTS_AT_ONCE)):
                known.update(zip(few, self.score([(prepared, few)]), strict=True))
            return np.array([known[text][0] for text in texts])

        return scorer


class SampleMetric(Metric):
    """It reads a text with one reference at a time, and a text's score is the mean."""

    @abstractmethod
    def score_samples(self, samples: list[Sample]) -> list[Scored]: ...

    def _samples(self, context: ScoringContext, text: str) -> list[tuple[float, Sample]]:
        sample = {"translation": text}
        if self.traits.needs_source:
            sample["source"] = context.source
        if not self.traits.needs_references:
            return [(1.0, sample)]
        references = zip(context.shares, context.references, strict=True)
        return [(share, {**sample, "reference": reference}) for share, reference in references]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        groups = [self._samples(context, text) for context, texts in batches for text in texts]
        found = iter(self.score_samples([sample for group in groups for _, sample in group]))
        rows = [[(share, *next(found)) for share, _ in group] for group in groups]
        return [
            (float(sum(share * score for share, score, _ in row)), any(cut for *_, cut in row))
            for row in rows
        ]


class CorpusMetric(Metric):
    """A string metric, whose corpus score comes from summed counts instead of a mean."""

    _peer: Any
    """sacrebleu's metric that gives the same scores."""

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        return [(score, False) for own, texts in batches for score in own.score(texts).tolist()]

    @abstractmethod
    def statistics(self, texts: Sequence[str], references: Sequence[str]) -> Scores:
        """A row of counts for each text, against all the references at once."""

    @abstractmethod
    def corpus_score(self, totals: Scores) -> float: ...

    def corpus_signature(self, reference_count: int | str) -> str:
        self._peer.num_refs = reference_count
        return str(self._peer.get_signature())

    def remark(self, totals: Scores) -> str | None:
        """Why the corpus score is not what a user would expect, if it is not."""
        return None


def require_finite(name: str, scores: Sequence[Scored]) -> None:
    if not all(math.isfinite(score) for score, _ in scores):
        raise FatalError(f"metric {name} gave a NaN or an infinity; in float16, try bfloat16")
