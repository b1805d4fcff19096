"""The one way from a segment's code to the models, wherever they run."""

import functools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ga_mt.errors import GaMtError
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import METRIC
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scored, Traits
from ga_mt.metrics.registry import MetricSpec, load_string_metric
from ga_mt.segment import ScoringContext, seed_for
from ga_mt.settings import Settings

Transport = Callable[[list[Request]], Awaitable[list[Any]]]
"""Takes requests to their stages, where those of many segments may share a batch."""


@dataclass(frozen=True)
class LoadedModels:
    """What every client of a run knows about its models."""

    languages: LanguagePair
    settings: Settings
    declared: dict[str, Traits] = field(default_factory=dict)
    """The traits of each metric that a stage holds, by name. It fills as the stages load."""

    def traits(self, spec: MetricSpec) -> Traits:
        if spec.is_string:
            return load_string_metric(spec.family, self.languages).traits
        return self.declared[spec.name]


@dataclass
class ReplyCache:
    """What the models have said about one segment.

    It is never shared between segments: a batch's other members move a score's last bits, so a
    result would depend on its neighbours.
    """

    by_reference: bool = False
    """Keep a score for each pseudo-reference, so that it stays of use when the weights change."""
    replies: dict[Request, list[Any]] = field(default_factory=dict)
    scores: dict[tuple[str, ScoringContext], dict[str, Scored]] = field(default_factory=dict)


class ModelClient:
    """One segment's client. No model is asked the same thing twice."""

    def __init__(self, loaded: LoadedModels, transport: Transport, cache: ReplyCache) -> None:
        self._loaded = loaded
        self._transport = transport
        self._cache = cache
        self.traits = loaded.traits
        self.string_scorer = functools.cache(
            lambda family, context: load_string_metric(family, loaded.languages).bind(context)
        )
        """A string metric needs no model, and is computed on the spot."""

    async def ask(self, request: Request) -> list[Any]:
        """Never pass it to `asyncio.gather`: outside Ray there is no event loop."""
        if request not in self._cache.replies:
            [self._cache.replies[request]] = await self._send([request])
        return self._cache.replies[request]

    async def _send(self, requests: list[Request]) -> list[Any]:
        replies = await self._transport(requests) if requests else []
        for reply in replies:
            if isinstance(reply, GaMtError):
                raise reply
        return replies

    async def score(
        self, specs: Sequence[MetricSpec], context: ScoringContext, texts: Sequence[str]
    ) -> dict[str, list[Scored]]:
        """Map each metric's name to the texts' scores, on the metric's own scale."""
        strings = {s.name: self.string_scorer(s.family, context) for s in specs if s.is_string}
        found = {name: [(x, False) for x in own(texts).tolist()] for name, own in strings.items()}
        if parts := {s.name: self._parts(s, context) for s in specs if not s.is_string}:
            await self._fill_cache(parts, texts)
            found |= {name: self._weighted(name, own, texts) for name, own in parts.items()}
        return found

    def _parts(self, spec: MetricSpec, context: ScoringContext) -> dict[ScoringContext, float]:
        """Split a context into weighted parts, whose scores add up to the score in the whole."""
        settings = self._loaded.settings
        if settings.max_references is not None:
            seed = seed_for(settings.seed, context.source)
            context = context.heaviest(settings.max_references, seed)
        if self._cache.by_reference and not self.traits(spec).needs_references:
            return {ScoringContext(context.source): 1.0}
        if self._cache.by_reference and context.weights and not settings.aggregate_references:
            singles = (ScoringContext.pseudo(context.source, [text]) for text in context.references)
            return dict(zip(singles, context.weights, strict=True))
        return {context: 1.0}

    async def _fill_cache(
        self, parts: Mapping[str, Mapping[ScoringContext, float]], texts: Sequence[str]
    ) -> None:
        scores, distinct = self._cache.scores, dict.fromkeys(texts)
        wanted = defaultdict(list)
        for name, contexts in parts.items():
            for context in contexts:
                known = scores.setdefault((name, context), {})
                if new := tuple(text for text in distinct if text not in known):
                    wanted[name].append((context, new))
        requests = [Request(METRIC + name, "score", tuple(own)) for name, own in wanted.items()]
        for name, reply in zip(wanted, await self._send(requests), strict=True):
            for (context, new), found in zip(wanted[name], reply, strict=True):
                scores[name, context].update(zip(new, found, strict=True))

    def _weighted(
        self, name: str, parts: Mapping[ScoringContext, float], texts: Sequence[str]
    ) -> list[Scored]:
        columns = [self._cache.scores[name, context] for context in parts]
        known = np.array([[column[text] for column in columns] for text in texts])
        values = known[:, :, 0] @ list(parts.values())
        return list(zip(values.tolist(), known[:, :, 1].any(axis=1).tolist(), strict=True))
