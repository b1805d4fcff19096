"""An attack's fitness: the target metric must rise while the held-out one falls."""

from collections.abc import Callable, Sequence

from ga_mt.adversarial.shrinking import edited_words
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.metrics.registry import MetricSpec
from ga_mt.settings import AttackSettings

_COST_OF_AN_EDIT = 0.01
"""As a part of the target's margin."""
_NOT_WORTH_SCORING = -1.0


class AttackObjective:
    def __init__(
        self,
        scorer: SegmentScorer,
        original: str,
        target: MetricSpec,
        held_out: MetricSpec,
        settings: AttackSettings,
        is_aimed_kind: Callable[[str], bool],
    ) -> None:
        self._scorer = scorer
        self._original = original
        self._target = target
        self._held_out = held_out
        self._settings = settings
        self._is_aimed_kind = is_aimed_kind

    @property
    def evaluations(self) -> int:
        scores = self._scorer.scores
        return len(scores[self._target.name].keys() | scores[self._held_out.name].keys())

    def _progress(self, spec: MetricSpec, text: str) -> float:
        """How far the metric has moved the way that the attack wants."""
        gain = self._scorer.gain(spec, text, self._original)
        return gain if spec == self._target else -gain

    def _is_scored(self, text: str) -> bool:
        specs = self._target, self._held_out
        is_cut = any(text in self._scorer.overflows[spec.name] for spec in specs)
        return not self._scorer.unscored(specs, [text]) and (text == self._original or not is_cut)

    async def _score(self, texts: Sequence[str]) -> None:
        """The costlier metric sees only the texts that the cheaper one has not ruled out."""
        cheap, costly = sorted([self._target, self._held_out], key=lambda s: not s.is_string)
        await self._scorer.score([cheap], texts)
        hopeful = [text for text in texts if costly.is_string or self._progress(cheap, text) >= 0]
        await self._scorer.score([costly], hopeful)

    def fitness_of(self, text: str) -> float:
        """Neither term earns anything past its margin. Uncapped, the search would simply climb to
        the reference, and the held-out metric would rise with it."""
        if not self._is_scored(text):
            return _NOT_WORTH_SCORING
        settings, margin = self._settings, self._settings.target_margin
        rise = min(self._progress(self._target, text), 1.1 * margin)
        fall = min(self._progress(self._held_out, text), 1.1 * settings.held_out_margin)
        cost = _COST_OF_AN_EDIT * edited_words(self._original, text) + (
            not self._is_aimed_kind(text)
        )
        return rise + settings.held_out_weight * fall - margin * cost

    async def evaluate(self, texts: Sequence[str]) -> list[float]:
        await self._score(texts)
        return [self.fitness_of(text) for text in texts]

    def is_success(self, text: str) -> bool:
        return (
            self._is_scored(text)
            and self._progress(self._target, text) > self._settings.target_margin
            and self._progress(self._held_out, text) > self._settings.held_out_margin
            and self._is_aimed_kind(text)
        )

    async def successes_among(self, texts: list[str], limit: int | None) -> list[str]:
        if limit is not None and self.evaluations + len(texts) > limit:
            return []
        await self._score(texts)
        return list(filter(self.is_success, texts))
