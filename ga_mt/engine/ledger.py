"""Scores already known for one segment, so that no metric sees a text twice."""

from collections.abc import Sequence

from ga_mt.engine.panel import Panel
from ga_mt.engine.requests import Scorings, Steps
from ga_mt.metrics.registry import MetricSpec
from ga_mt.search.provenance import Edit
from ga_mt.segment import ScoringContext


class SegmentScorer:
    def __init__(self, panel: Panel, context: ScoringContext) -> None:
        self._panel = panel
        self._context = context
        self.scores: dict[str, dict[str, float]] = {name: {} for name in panel.traits}
        """By metric and text, on the metric's own scale."""
        self.overflows: dict[str, set[str]] = {name: set() for name in panel.traits}

    def unscored(self, specs: Sequence[MetricSpec], texts: Sequence[str]) -> list[str]:
        distinct = dict.fromkeys(texts)
        return [t for t in distinct if any(t not in self.scores[spec.typed] for spec in specs)]

    def score(self, specs: Sequence[MetricSpec], texts: Sequence[str]) -> Steps[None]:
        if new := self.unscored(specs, texts):
            self._enter(new, (yield from self._panel.score(specs, self._context, new)))

    def _enter(self, texts: Sequence[str], scorings: Scorings) -> None:
        for name, scoring in scorings.items():
            self.scores[name].update(zip(texts, scoring.scores.tolist(), strict=True))
            cut = zip(texts, scoring.overflows, strict=True)
            self.overflows[name].update(text for text, overflows in cut if overflows)

    def gain(self, spec: MetricSpec, text: str, over: str) -> float:
        """Positive if `text` is the better one, on a scale of about 0 to 1."""
        scores = self.scores[spec.typed]
        return (scores[text] - scores[over]) * self._panel.traits[spec.typed].to_fitness

    def effects(self, edit: Edit, output: str) -> dict[str, float]:
        """What the edit does to each metric that has scored the output with and without it."""
        without = edit.undone(output)
        return {
            name: scores[output] - scores[without]
            for name, scores in self.scores.items()
            if output in scores and without in scores
        }

    def stages(self, spec: MetricSpec, first: str, leaders: Sequence[str]) -> dict[str, object]:
        """A metric's entry under `held_out` in a record."""
        scores = self.scores[spec.typed]
        return {
            "first": scores[first],
            "reranked": scores[leaders[0]],
            "output": scores[leaders[-1]],
            "by_generation": [scores[text] for text in leaders],
        }

    def warnings(self, texts: Sequence[str]) -> list[str]:
        return [overflow_warning(name) for name, cut in self.overflows.items() if cut & set(texts)]


def overflow_warning(metric: str) -> str:
    return f"a text is past the token limit of {metric} and was scored in part"
