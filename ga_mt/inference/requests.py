"""What segment code can ask of a model. A new kind of request is one more class here.

A request carries all that it needs, so any replica of its model can answer it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

from ga_mt.inference.stages import ModelServer, ModelSpec
from ga_mt.information.profile import Profile
from ga_mt.metrics.base import require_finite
from ga_mt.model_loader import ModelLoader
from ga_mt.sampling.messages import Source
from ga_mt.sampling.paragraphs import Sampled
from ga_mt.segment import Alignment, Filler, ScoringContext, TextLogprob

Reply = TypeVar("Reply")
Item = TypeVar("Item")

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


def _in_one_batch(
    model: Callable[[list[Item]], Iterable[Reply]], groups: Sequence[Sequence[Item]]
) -> list[list[Reply]]:
    """The model's answer to each item, grouped as the items are."""
    answers = iter(model([item for group in groups for item in group]))
    return [[next(answers) for _ in group] for group in groups]


def sampler_spec(name: str, samples: int, *, is_served: bool = False) -> ModelSpec:
    if is_served:
        return ModelSpec("sampler", name, "served translator", ModelLoader.served_translator)
    texts = samples * _DECODING_SLOWDOWN
    return ModelSpec("sampler", name, "translator", ModelLoader.translator, texts)


def surprisal_spec(name: str, role: str = "surprisal") -> ModelSpec:
    return ModelSpec(role, name, "language model", ModelLoader.surprisal_model, 2)


def checker_spec(name: str) -> ModelSpec:
    return ModelSpec("checker", name, "language model", ModelLoader.checker, 5)


@dataclass(frozen=True)
class SampleRequest(Request[Sampled]):
    """Candidates by the settings' strategy, and warnings."""

    source: Source

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[Sampled]:
        sampler, sources = server.models[requests[0].role], [r.source for r in requests]
        return list(sampler.sample(sources, server.settings, merged=server.merges))


@dataclass(frozen=True)
class AncestralRequest(Request[tuple[list[TextLogprob], int]]):
    """The log-probabilities of ancestral samples, and how many of the samples never ended."""

    source: Source

    @classmethod
    def answer_all(
        cls, requests: Sequence[Self], server: ModelServer
    ) -> list[tuple[list[TextLogprob], int]]:
        translator, sources = server.models[requests[0].role], [r.source for r in requests]
        return list(translator.draw(sources, server.settings.entropy_samples))


@dataclass(frozen=True)
class LogprobRequest(Request[tuple[list[TextLogprob], bool]]):
    """Each translation's log-probability, and whether the source and all of them fit the model."""

    source: str
    texts: tuple[str, ...]

    @classmethod
    def answer_all(
        cls, requests: Sequence[Self], server: ModelServer
    ) -> list[tuple[list[TextLogprob], bool]]:
        translator = server.models[requests[0].role]
        fits = [all(translator.fits(r.source, text) for text in ("", *r.texts)) for r in requests]
        found = translator.logprobs([(request.source, request.texts) for request in requests])
        return list(zip(found, fits, strict=True))


@dataclass(frozen=True)
class SurprisalRequest(Request[list[Profile]]):
    """The words and bits of each text."""

    texts: tuple[str, ...]

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[list[Profile]]:
        model = server.models[requests[0].role]
        return _in_one_batch(model.profiles, [request.texts for request in requests])


@dataclass(frozen=True)
class CheckRequest(Request[bool]):
    """Whether an edit leaves a text as well formed as it was."""

    before: str
    after: str

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[bool]:
        checker, edits = server.models[requests[0].role], [(r.before, r.after) for r in requests]
        batches = [edits] if server.merges else [[edit] for edit in edits]
        return [verdict for batch in batches for verdict in checker.accepts(batch)]


@dataclass(frozen=True)
class IsMaskedRequest(Request[bool]):
    """Whether the checker can answer the requests below."""

    def answer(self, server: ModelServer) -> bool:
        return server.models[self.role].masked is not None


@dataclass(frozen=True)
class AlignRequest(Request[Alignment]):
    source: str
    text: str

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[Alignment]:
        model = server.models[requests[0].role].masked
        return list(model.align([(request.source, request.text) for request in requests]))


@dataclass(frozen=True)
class PhraseRequest(Request[list[float]]):
    """The surprisal of each phrase, given as the text before it, itself and the text after it."""

    phrases: tuple[tuple[str, str, str], ...]

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[list[float]]:
        model = server.models[requests[0].role].masked
        return _in_one_batch(model.phrase_bits, [request.phrases for request in requests])


@dataclass(frozen=True)
class FillRequest(Request[list[list[Filler]]]):
    """The words that could stand in place of each phrase."""

    phrases: tuple[tuple[str, str, str], ...]

    @classmethod
    def answer_all(cls, requests: Sequence[Self], server: ModelServer) -> list[list[list[Filler]]]:
        model = server.models[requests[0].role].masked
        return _in_one_batch(model.fillers, [request.phrases for request in requests])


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
