"""Ask a translation model about one source: for candidates, or for its entropy."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import AncestralRequest, LogprobRequest, SampleRequest, sampler_spec
from ga_mt.inference.stages import ModelSpec
from ga_mt.information.entropy import estimate_bands, information
from ga_mt.model_loader import translation_model
from ga_mt.runner.job import Job
from ga_mt.runner.manifest import digest
from ga_mt.segment import Candidate, Record, Segment, seed_for
from ga_mt.settings import Settings


async def sample_candidates(
    segment: Segment, models: ModelClient, settings: Settings
) -> tuple[list[Candidate], list[str]]:
    if not segment.source.strip():
        return [], []
    seed = seed_for(settings.seed, segment.source)
    return await models.ask(SampleRequest("sampler", segment.source, seed))


class SampleJob(Job[Segment]):
    command = "sample"

    @property
    def models(self) -> Sequence[ModelSpec]:
        name = translation_model(self.settings, self.languages)
        return [sampler_spec(name, self.settings.candidate_count)]

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        return {
            "inputs": {"source": digest(segment.source for segment in segments)},
            "options": {"candidates": self.settings.candidate_count},
        }

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, warnings = await sample_candidates(segment, models, self.settings)
        found = [{"text": c.text, "origin": c.origin, "logprob": c.logprob} for c in candidates]
        return {"source": segment.source, "candidates": found, "warnings": warnings}


class EntropyJob(Job[Segment]):
    """A segment's candidates are the translations to place, each named by its origin."""

    command = "entropy"

    @property
    def models(self) -> Sequence[ModelSpec]:
        name = translation_model(self.settings, self.languages)
        return [sampler_spec(name, self.settings.entropy_samples)]

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        translations = ([(c.origin, c.text) for c in s.candidates] for s in segments)
        sources = (segment.source for segment in segments)
        return {"inputs": {"source": digest(sources), "translations": digest(translations)}}

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        source, count = segment.source, self.settings.entropy_samples
        if not source.strip():
            return {"source": source}
        seed = seed_for(self.settings.seed, source)
        samples, cut = await models.ask(AncestralRequest("sampler", source, count, seed))
        bands = estimate_bands(samples)
        texts = tuple(candidate.text for candidate in segment.candidates)
        logprobs, fits = await models.ask(LogprobRequest("sampler", source, texts))

        warnings = [f"{cut} samples never ended, so H is too low"] if cut else []
        if not fits:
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
