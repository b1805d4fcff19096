"""One segment's contest between the target metric and the held-out one."""

from collections.abc import Callable, Sequence

from ga_mt.adversarial.shrinking import edited_words
from ga_mt.engine.ledger import SegmentScorer
from ga_mt.engine.requests import Steps
from ga_mt.metrics.registry import MetricSpec
from ga_mt.settings import AttackSettings

_COST_OF_AN_EDIT = 0.01
"""As a part of the target's margin."""
_NOT_WORTH_SCORING = -1.0


class AttackObjective:
    def __init__(
        self,
        ledger: SegmentScorer,
        original: str,
        target: MetricSpec,
        held_out: MetricSpec,
        settings: AttackSettings,
        is_aimed_kind: Callable[[str], bool],
    ) -> None:
        self._ledger = ledger
        self._original = original
        self._target = target
        self._held_out = held_out
        self._settings = settings
        self._is_aimed_kind = is_aimed_kind

    @property
    def evaluations(self) -> int:
        scores = self._ledger.scores
        return len(scores[self._target.typed].keys() | scores[self._held_out.typed].keys())

    def _progress(self, spec: MetricSpec, text: str) -> float:
        """How far the metric has moved the way that the attack wants."""
        gain = self._ledger.gain(spec, text, self._original)
        return gain if spec == self._target else -gain

    def _is_scored(self, text: str) -> bool:
        specs = self._target, self._held_out
        is_cut = any(text in self._ledger.overflows[spec.typed] for spec in specs)
        return not self._ledger.unscored(specs, [text]) and (text == self._original or not is_cut)

    def _score(self, texts: Sequence[str]) -> Steps[None]:
        """The costlier metric sees only the texts that the cheaper one has not ruled out."""
        cheap, costly = sorted([self._target, self._held_out], key=lambda s: not s.is_string)
        yield from self._ledger.score([cheap], texts)
        hopeful = [text for text in texts if costly.is_string or self._progress(cheap, text) >= 0]
        yield from self._ledger.score([costly], hopeful)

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

    def evaluate(self, texts: Sequence[str]) -> Steps[list[float]]:
        yield from self._score(texts)
        return [self.fitness_of(text) for text in texts]

    def is_success(self, text: str) -> bool:
        return (
            self._is_scored(text)
            and self._progress(self._target, text) > self._settings.target_margin
            and self._progress(self._held_out, text) > self._settings.held_out_margin
            and self._is_aimed_kind(text)
        )

    def successes_among(self, texts: list[str], limit: int | None) -> Steps[list[str]]:
        if limit is not None and self.evaluations + len(texts) > limit:
            return []
        yield from self._score(texts)
        return list(filter(self.is_success, texts))
