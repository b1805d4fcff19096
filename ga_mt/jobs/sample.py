"""Ask a translation model about one source: for candidates, or for its entropy."""

import dataclasses
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from ga_mt.errors import InputError
from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import ModelSpec, needed_as, sampler_spec
from ga_mt.information.entropy import estimate_bands, information
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import translation_model
from ga_mt.runner.job import Job
from ga_mt.runner.manifest import digest
from ga_mt.sampling.prompts import Source
from ga_mt.segment import Candidate, Record, Segment, seed_for
from ga_mt.settings import SERVED_ORIGIN, Settings
from ga_mt.text.chat_replies import unwrapped

_SERVED_STRATEGIES = ("beam+epsilon", "greedy", "ancestral", "top-k", "nucleus")


def sampler_for(settings: Settings, languages: LanguagePair) -> str:
    """The model's name, once the settings are known to suit it."""
    if not settings.server:
        return translation_model(settings, languages)
    if not settings.model:
        raise InputError("--server needs --model, the name under which it serves the model")
    if settings.strategy not in _SERVED_STRATEGIES:
        raise InputError(
            f"a server has no {settings.strategy} strategy; choose from "
            f"{', '.join(_SERVED_STRATEGIES[1:])}"
        )
    if settings.probability_weights:
        raise InputError("probability weights need log-probabilities, which a server's lack")
    return settings.model


def takes_context(sampler: str | None, settings: Settings) -> bool:
    if sampler is None or settings.server:
        return sampler is not None
    from ga_mt.models.loading import read_config

    with needed_as("sampler", sampler):
        return not read_config(sampler, with_weights=False).is_encoder_decoder


def with_context(
    segments: Sequence[Segment], ids: Sequence[str] | None, sampler: str | None, settings: Settings
) -> list[Segment]:
    """For a chat or served model, give each segment the sources before it that have its id."""
    if ids is None or not takes_context(sampler, settings):
        return list(segments)
    found = []
    for _, document in groupby(zip(ids, segments, strict=True), key=lambda pair: pair[0]):
        earlier: deque[str] = deque(maxlen=settings.context_segments)
        for _, segment in document:
            found.append(dataclasses.replace(segment, context=tuple(earlier)))
            earlier.extend(filter(None, [segment.source.strip()]))
    return found


def prompt_inputs(segments: Sequence[Segment], languages: LanguagePair | None) -> dict[str, str]:
    """What a model's prompts hold beside the sources. With no model, give no `languages`."""
    sides = (languages.source, languages.target) if languages else ()
    return {
        "documents": digest((s.index, s.context) for s in segments if s.context),
        "instructions": digest(
            (s.index, s.instructions) for s in segments if sides and s.instructions
        ),
        "language variety": digest(side.full_name for side in sides),
    }


async def sample_candidates(
    segment: Segment, models: ModelClient, settings: Settings, *, with_terms: bool = False
) -> tuple[list[Candidate], list[str]]:
    if not segment.source.strip():
        return [], []
    seed = seed_for(settings.seed, segment.source)
    terms = segment.terms if with_terms else ()
    source = Source(segment.source, seed, segment.context, terms, segment.instructions)
    [(candidates, warnings)] = await models.ask(Request("sampler", "sample", (source,)))
    return candidates, list(warnings)


class SampleJob(Job[Segment]):
    command = "sample"

    @property
    def models(self) -> Sequence[ModelSpec]:
        name, count = sampler_for(self.settings, self.languages), self.settings.candidate_count
        return [sampler_spec(name, count, is_served=bool(self.settings.server))]

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        sources = digest(segment.source for segment in segments)
        return {
            "inputs": {"source": sources, **prompt_inputs(segments, self.languages)},
            "options": {"candidates": self.settings.candidate_count},
        }

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, warnings = await sample_candidates(segment, models, self.settings)
        if self.settings.server:
            texts = (unwrapped(c.text, segment.source, self.languages.target) for c in candidates)
            candidates = [Candidate(text, SERVED_ORIGIN) for text in texts]
        found = [{"text": c.text, "origin": c.origin, "logprob": c.logprob} for c in candidates]
        return {"source": segment.source, "candidates": found, "warnings": warnings}


class EntropyJob(Job[Segment]):
    """A segment's candidates are the translations to place, each named by its origin."""

    command = "entropy"

    @property
    def models(self) -> Sequence[ModelSpec]:
        if self.settings.server:
            raise InputError("entropy needs a local model's probabilities, not a server")
        name = translation_model(self.settings, self.languages)
        return [sampler_spec(name, self.settings.entropy_samples)]

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        translations = ([(c.origin, c.text) for c in s.candidates] for s in segments)
        sources = (segment.source for segment in segments)
        return {"inputs": {"source": digest(sources), "translations": digest(translations)}}

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        source = segment.source
        if not source.strip():
            return {"source": source}
        seed = seed_for(self.settings.seed, source)
        [(samples, cut)] = await models.ask(Request("sampler", "draw", (Source(source, seed),)))
        bands = estimate_bands(samples)
        texts = tuple(candidate.text for candidate in segment.candidates)
        [logprobs] = await models.ask(Request("sampler", "logprobs", ((source, texts),)))
        pairs = tuple((source, text) for text in ("", *texts))

        warnings = [f"{cut} samples never ended, so H is too low"] if cut else []
        if not all(await models.ask(Request("sampler", "fits", pairs))):
            warnings.append("a text is past the model's token limit and was scored in part")
        return {
            "source": source,
            **{unit: dataclasses.asdict(band) for unit, band in bands.items()},
            "translations": {
                c.origin: {unit: bands[unit].place(bits) for unit, bits in information(row).items()}
                for c, row in zip(segment.candidates, logprobs, strict=True)
            },
            "warnings": warnings,
        }
