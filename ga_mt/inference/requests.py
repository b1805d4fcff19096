"""What segment code can ask of a model. A new kind of request is one more class here.

A request carries all that it needs, so any replica of its model can answer it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

from ga_mt.inference.stages import ModelServer, ModelSpec
from ga_mt.information.entropy import TextLogprob
from ga_mt.information.profile import Profile
from ga_mt.metrics.base import require_finite
from ga_mt.model_loader import ModelLoader
from ga_mt.segment import Candidate, ScoringContext

Reply = TypeVar("Reply")

# Decoding token by token uses the hardware far worse than encoding a whole text does.
_DECODING_SLOWDOWN = 10


@dataclass(frozen=True)
class Request(Generic[Reply]):
    """A subclass defines `answer`, or `answer_all` if requests can share a batch."""

    role: str
    """A `ModelSpec`'s role, or a metric's name."""

    def answer(self, server: ModelServer) -> Reply:
        raise NotImplementedError

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[Reply]:
        return [request.answer(server) for request in requests]

    @classmethod
    def shares_batches(cls) -> bool:
        return cls.answer is Request.answer


def sampler_spec(name: str, samples: int) -> ModelSpec:
    texts = samples * _DECODING_SLOWDOWN
    return ModelSpec("sampler", name, "translator", ModelLoader.translator, texts)


def surprisal_spec(name: str, role: str = "surprisal") -> ModelSpec:
    return ModelSpec(role, name, "language model", ModelLoader.surprisal_model, 2)


def checker_spec(name: str) -> ModelSpec:
    return ModelSpec("checker", name, "language model", ModelLoader.checker, 5)


@dataclass(frozen=True)
class SampleRequest(Request[tuple[list[Candidate], list[str]]]):
    """Candidates by the settings' strategy, and warnings."""

    source: str
    seed: int

    def answer(self, server: ModelServer) -> tuple[list[Candidate], list[str]]:
        candidates, warnings = server.models[self.role].sample(
            self.source, server.settings, self.seed
        )
        return candidates, warnings


@dataclass(frozen=True)
class AncestralRequest(Request[tuple[list[TextLogprob], int]]):
    """The log-probabilities of ancestral samples, and how many of the samples never ended."""

    source: str
    count: int
    seed: int

    def answer(self, server: ModelServer) -> tuple[list[TextLogprob], int]:
        samples, cut = server.models[self.role].draw(self.source, self.count, self.seed)
        return samples, cut


@dataclass(frozen=True)
class LogprobRequest(Request[tuple[list[TextLogprob], bool]]):
    """Each translation's log-probability, and whether the source and all of them fit the model."""

    source: str
    texts: tuple[str, ...]

    def answer(self, server: ModelServer) -> tuple[list[TextLogprob], bool]:
        translator = server.models[self.role]
        fits = all(translator.fits(self.source, text) for text in ("", *self.texts))
        return translator.logprobs(self.source, self.texts), fits


@dataclass(frozen=True)
class SurprisalRequest(Request[list[Profile]]):
    """The words and bits of each text."""

    texts: tuple[str, ...]

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[list[Profile]]:
        texts = [text for request in requests for text in request.texts]
        profiles = iter(server.models[requests[0].role].profiles(texts))
        return [[next(profiles) for _ in request.texts] for request in requests]


@dataclass(frozen=True)
class CheckRequest(Request[bool]):
    """Whether an edit leaves a text as well formed as it was."""

    before: str
    after: str

    def answer(self, server: ModelServer) -> bool:
        return bool(server.models[self.role].accepts(self.before, self.after))


class TextScore(NamedTuple):
    value: float
    overflows: bool = False
    """Whether the metric's token limit cut the text, the source or a reference."""


@dataclass(frozen=True)
class ScoreRequest(Request[dict[str, list[TextScore]]]):
    """Scores by metrics of one stage, which share their encoder's passes."""

    metrics: tuple[str, ...]
    context: ScoringContext
    texts: tuple[str, ...]

    @classmethod
    def answer_all(
        cls, requests: Sequence[Self], server: ModelServer
    ) -> list[dict[str, list[TextScore]]]:
        replies: list[dict[str, list[TextScore]]] = [{} for _ in requests]
        for name, metric in server.metrics.items():
            asked = [
                pair for pair in zip(requests, replies, strict=True) if name in pair[0].metrics
            ]
            batches = [(server.prepare[name](r.context), r.texts) for r, _ in asked]
            found = metric.score(batches) if batches else []
            for (request, reply), scores in zip(asked, found, strict=True):
                require_finite(name, scores)
                overflows = metric.overflows(request.context, request.texts)
                reply[name] = list(map(TextScore, scores.tolist(), overflows))
        return replies
