"""Make each document's choices when its first segment is due."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ga_mt.candidates.health import Finding, healthy
from ga_mt.constraints.consistency import choices_of
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Candidate, ScoringContext, Segment
from ga_mt.settings import Settings


def with_choices(
    waiting: Iterable[Segment],
    segments: Sequence[Segment],
    findings: Sequence[Finding],
    languages: LanguagePair,
    settings: Settings,
    trusted_shares: Mapping[str, float] | None,
) -> Iterator[Segment]:
    """A waiting segment's choices come from the whole of its document."""

    def vote(candidates: Sequence[Candidate]) -> tuple[ScoringContext, Scores]:
        """Estimate the fitness without a model: by chrF, with each system's mean share of trust."""
        by_system, default = (trusted_shares, 0) if trusted_shares else (settings.system_weights, 1)
        weights = [by_system.get(candidate.origin, default) for candidate in candidates]
        texts = [candidate.text for candidate in candidates]
        context = ScoringContext.pseudo("", texts, weights if any(weights) else None)
        chrf = load_string_metric("chrf", languages)
        return context, chrf.traits.to_fitness * chrf.bind(context)(context.references)

    documents, chosen = defaultdict[str | None, list[Segment]](list), dict[int, Any]()
    for segment in (s for s in segments if s.document and settings.consistency):
        documents[segment.document].append(segment)
    for segment in waiting:
        document = [
            dataclasses.replace(s, candidates=own)
            for s in documents.pop(segment.document, ())
            if (own := tuple(c for c in healthy(s, findings) if c.text.strip()))
        ]
        if len(document) > 1:
            choices = choices_of(document, languages, vote, settings.consistency)
            chosen.update(zip((s.index for s in document), choices, strict=True))
        yield dataclasses.replace(segment, choices=chosen.pop(segment.index, ()))
