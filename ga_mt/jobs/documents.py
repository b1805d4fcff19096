"""Make each document's choices before its segments are translated."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence

from ga_mt.candidates.health import Finding, healthy
from ga_mt.constraints.consistency import choices_of
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import Candidate, ScoringContext, Segment
from ga_mt.settings import Settings


def with_choices(
    waiting: Sequence[Segment],
    segments: Sequence[Segment],
    findings: Sequence[Finding],
    languages: LanguagePair,
    settings: Settings,
    trusted_shares: Mapping[str, float] | None,
) -> list[Segment]:
    """A waiting segment's choices come from the whole of its document."""

    def vote(candidates: Sequence[Candidate]) -> tuple[ScoringContext, Scores]:
        """Estimate the fitness without a model: by chrF, with each system's mean share of trust."""
        by_system, default = (trusted_shares, 0) if trusted_shares else (settings.system_weights, 1)
        weights = [by_system.get(candidate.origin, default) for candidate in candidates]
        texts = [candidate.text for candidate in candidates]
        context = ScoringContext.pseudo("", texts, weights if any(weights) else None)
        chrf = load_string_metric("chrf", languages)
        return context, chrf.traits.to_fitness * chrf.bind(context)(context.references)

    cost, found = settings.consistency, {segment.index: segment for segment in waiting}
    wanted, documents = {s.document for s in waiting if s.document and cost}, defaultdict(list)
    for segment in (segment for segment in segments if segment.document in wanted):
        if own := tuple(c for c in healthy(segment, findings) if c.text.strip()):
            documents[segment.document].append(dataclasses.replace(segment, candidates=own))
    for document in (document for document in documents.values() if len(document) > 1):
        choices = choices_of(document, languages, vote, cost)
        for at, chosen in zip((s.index for s in document), choices, strict=True):
            if at in found:
                found[at] = dataclasses.replace(found[at], choices=chosen)
    return list(found.values())
