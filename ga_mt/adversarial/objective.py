"""An attack's fitness: the target metric must rise while the held-out one falls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ga_mt.adversarial.shrinking import edited_words
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.metrics.registry import MetricSpec
from ga_mt.settings import AttackSettings

_COST_OF_AN_EDIT = 0.01
"""As a part of the target's margin."""
_NOT_WORTH_SCORING = -1.0


@dataclass
class AttackObjective:
    scorer: SegmentScorer
    original: str
    target: MetricSpec
    held_out: MetricSpec
    settings: AttackSettings
    is_aimed_kind: Callable[[str], bool]

    @property
    def evaluations(self) -> int:
        scores = self.scorer.scores
        return len(scores[self.target.name].keys() | scores[self.held_out.name].keys())

    def _progress(self, spec: MetricSpec, text: str) -> float:
        """How far the metric has moved the way that the attack wants."""
        gain = self.scorer.gain(spec, text, self.original)
        return gain if spec == self.target else -gain

    def _is_scored(self, text: str) -> bool:
        specs = self.target, self.held_out
        is_cut = any(text in self.scorer.overflows[spec.name] for spec in specs)
        return not self.scorer.unscored(specs, [text]) and (text == self.original or not is_cut)

    async def _score(self, texts: Sequence[str]) -> None:
        """The costlier metric sees only the texts that the cheaper one has not ruled out."""
        cheap, costly = sorted([self.target, self.held_out], key=lambda s: not s.is_string)
        await self.scorer.score([cheap], texts)
        hopeful = [text for text in texts if costly.is_string or self._progress(cheap, text) >= 0]
        await self.scorer.score([costly], hopeful)

    def fitness_of(self, text: str) -> float:
        """Neither term earns anything past its margin. Uncapped, the search would simply climb to
        the reference, and the held-out metric would rise with it."""
        if not self._is_scored(text):
            return _NOT_WORTH_SCORING
        settings, margin = self.settings, self.settings.target_margin
        rise = min(self._progress(self.target, text), 1.1 * margin)
        fall = min(self._progress(self.held_out, text), 1.1 * settings.held_out_margin)
        cost = _COST_OF_AN_EDIT * edited_words(self.original, text) + (not self.is_aimed_kind(text))
        return rise + settings.held_out_weight * fall - margin * cost

    async def evaluate(self, texts: Sequence[str]) -> list[float]:
        await self._score(texts)
        return [self.fitness_of(text) for text in texts]

    def is_success(self, text: str) -> bool:
        return (
            self._is_scored(text)
            and self._progress(self.target, text) > self.settings.target_margin
            and self._progress(self.held_out, text) > self.settings.held_out_margin
            and self.is_aimed_kind(text)
        )

    async def successes_among(self, texts: list[str], limit: int | None) -> list[str]:
        if limit is not None and self.evaluations + len(texts) > limit:
            return []
        await self._score(texts)
        return list(filter(self.is_success, texts))
