"""Score texts against one source and its references, and compare the scores."""

from collections.abc import Iterable, Sequence

from ga_mt.inference.client import ModelClient
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import ScoringContext


class SegmentScorer:
    def __init__(
        self, models: ModelClient, context: ScoringContext, metrics: Iterable[MetricSpec]
    ) -> None:
        self.models = models
        self.context = context
        self.scores: dict[str, dict[str, float]] = {spec.name: {} for spec in metrics}
        """What has been scored so far, by metric and text, on the metric's own scale."""
        self.overflows: dict[str, set[str]] = {name: set() for name in self.scores}

    def unscored(self, specs: Sequence[MetricSpec], texts: Sequence[str]) -> list[str]:
        return [t for t in dict.fromkeys(texts) if any(t not in self.scores[s.name] for s in specs)]

    async def score(self, specs: Sequence[MetricSpec], texts: Sequence[str]) -> None:
        if not (new := self.unscored(specs, texts)):
            return
        for name, found in (await self.models.score(specs, self.context, new)).items():
            for text, (value, overflows) in zip(new, found, strict=True):
                self.scores[name][text] = value
                if overflows:
                    self.overflows[name].add(text)

    def gain(self, spec: MetricSpec, text: str, over: str) -> float:
        """Positive if `text` is the better one, on a scale of about 0 to 1."""
        scores = self.scores[spec.name]
        return (scores[text] - scores[over]) * self.models.traits(spec).to_fitness

    def effects(self, output: str, without: str) -> dict[str, float]:
        """What an edit does to each metric that has scored the output with and without it."""
        return {
            name: scores[output] - scores[without]
            for name, scores in self.scores.items()
            if output in scores and without in scores
        }

    def history(self, spec: MetricSpec, first: str, leaders: Sequence[str]) -> dict[str, object]:
        """A metric's entry under `held_out` in a record."""
        scores = self.scores[spec.name]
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
