"""What translating and attacking share: a sampler, metrics in their roles, and a wordlist."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ga_mt.candidates.trust import Trust, check_reference_free
from ga_mt.inference.client import ModelClient
from ga_mt.inference.stages import ModelSpec, sampler_spec
from ga_mt.jobs.sample import prompt_inputs, sample_candidates
from ga_mt.metrics.base import Traits
from ga_mt.metrics.registry import MetricSpec
from ga_mt.runner.job import Job
from ga_mt.runner.manifest import digest
from ga_mt.segment import Candidate, Segment
from ga_mt.text.chat_replies import unwrapped


@dataclass(kw_only=True)
class SearchJob(Job[Segment]):
    fitness: Mapping[MetricSpec, float]
    held_out: tuple[MetricSpec, ...] = ()
    trust: Trust | None = None
    sampler: str | None = None
    wordlist: Sequence[str] = ()
    checksums: Sequence[str] = ()
    """Those of the candidates' files, which stand for a large set's candidates."""

    @property
    def models(self) -> Sequence[ModelSpec]:
        count, is_served = self.settings.candidate_count, bool(self.settings.server)
        return [sampler_spec(self.sampler, count, is_served=is_served)] if self.sampler else []

    @property
    def roles(self) -> Sequence[MetricSpec]:
        """The metrics that score the search's texts. A trusted one scores the candidates."""
        return (*self.fitness, *self.held_out)

    @property
    def _trusted(self) -> Sequence[MetricSpec]:
        return self.trust.metrics if self.trust else ()

    @property
    def metrics(self) -> Sequence[MetricSpec]:
        return tuple({spec.name: spec for spec in (*self.roles, *self._trusted)}.values())

    def check_metrics(self, traits: Mapping[str, Traits]) -> None:
        for metric in self._trusted if traits else ():
            check_reference_free(metric, needs_references=traits[metric.name].needs_references)

    @property
    def searched_metrics(self) -> Sequence[MetricSpec]:
        return tuple(self.fitness)

    @cached_property
    def listed(self) -> frozenset[str]:
        return frozenset(word.casefold() for word in self.wordlist)

    def describe(self, segments: Sequence[Segment]) -> dict[str, Any]:
        weights = self.settings.system_weights
        weighed = segments[:1] if self.checksums else segments
        is_given = self.trust and self.trust.sign and not self.trust.metrics
        scores = ([(c.origin, c.quality) for c in s.candidates] for s in segments)
        return {
            "trust": ",".join(spec.name for spec in self._trusted) or None,
            "fitness": {spec.name: weight for spec, weight in self.fitness.items()},
            "inputs": {
                "source": digest(s.source for s in segments),
                "candidates": digest(
                    self.checksums
                    or ([(c.text, c.logprob) for c in s.candidates] for s in segments)
                ),
                "system weights": digest(
                    [weights.get(c.origin, 1) for c in s.candidates] for s in weighed if weights
                ),
                "pseudo-references": digest(s.pseudo_references for s in segments),
                "references": digest(s.references for s in segments),
                "dictionary": digest([(m.source, m.targets) for m in s.matches] for s in segments),
                "glossary": digest([(m.source, m.targets) for m in s.terms] for s in segments),
                "wordlist": digest([self.wordlist]),
                **({"quality": digest(scores)} if is_given else {}),
                **prompt_inputs(segments, self.languages if self.sampler else None),
            },
        }

    def without_wrappers(self, candidates: Sequence[Candidate], source: str) -> list[Candidate]:
        """Without what a chat model wrote around its translation."""
        if not self.settings.guards:
            return list(candidates)
        texts = (unwrapped(c.text, source, self.languages.target) for c in candidates)
        pairs = zip(candidates, texts, strict=True)
        return [c if text == c.text else replace(c, text=text) for c, text in pairs]

    async def candidates(
        self, segment: Segment, models: ModelClient
    ) -> tuple[list[Candidate], list[str]]:
        """The model's candidates and then the files', without blank ones; and warnings."""
        if not segment.source.strip():
            return [], []
        given, warnings = list[Candidate](), list[str]()
        if self.sampler:
            given, warnings = await sample_candidates(segment, models, self.settings)
        given = [*given, *segment.candidates]
        offered = self.without_wrappers(given, segment.source)
        if count := sum(a is not b for a, b in zip(given, offered, strict=True)):
            warnings += [f"took reasoning, a preamble or another wrapper off {count} candidate(s)"]
        kept = [candidate for candidate in offered if candidate.text.strip()]
        if not kept:
            warnings.append("every candidate is blank or missing, so the output is blank")
        elif dropped := len(offered) - len(kept):
            origins = dict.fromkeys(c.origin for c in offered if c.origin and not c.text.strip())
            named = f" ({', '.join(origins)})" if origins else ""
            warnings.append(f"dropped {dropped} blank candidate(s){named}")
        return kept, warnings
