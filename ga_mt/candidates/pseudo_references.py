"""A segment's pseudo-references and their weights."""

import logging
import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate

from ga_mt.errors import InputError
from ga_mt.segment import Candidate, ScoringContext, Segment
from ga_mt.settings import Settings
from ga_mt.text.sentence_alignment import Paragraph

_LOG = logging.getLogger("ga_mt")
_MIXED_PARAGRAPHS = 32


def can_weigh_systems(segments: Sequence[Segment], settings: Settings) -> bool:
    return not (settings.probability_weights or any(s.pseudo_references for s in segments))


def check_weights(
    names: Sequence[str], segments: Sequence[Segment], settings: Settings, *, samples: bool
) -> None:
    """Refuse probability weights or system weights that the input cannot have."""
    for segment in segments if settings.probability_weights else ():
        if segment.pseudo_references or any(c.logprob is None for c in segment.candidates):
            raise InputError(
                f"segment {segment.index + 1}: probability weights need the candidates as "
                "pseudo-references, each with a log-probability from a model or an n-best list"
            )
    if not settings.system_weights:
        return
    if not can_weigh_systems(segments, settings):
        raise InputError(
            "system weights need the candidates as pseudo-references, without probability weights"
        )
    systems = dict.fromkeys([*names, *(settings.sampled_origins if samples else ())])
    if not any(settings.system_weights.get(name, 1) for name in systems or [""]):
        raise InputError("give at least one system a weight other than 0")
    # No error: weights that were tuned on one set may well meet only some of its systems again.
    if absent := [name for name in settings.system_weights if name not in systems]:
        known = f"the systems are {', '.join(systems)}" if systems else "no candidate has a name"
        _LOG.warning("ignored the system weights of %s: %s", ", ".join(absent), known)


def pseudo_references(
    source: str,
    offered: Sequence[str],
    candidates: Sequence[Candidate],
    settings: Settings,
    trust: Sequence[float] = (),
) -> ScoringContext:
    """`trust` has a factor for each candidate's weight."""
    if given := [text for text in offered if text.strip()]:
        return ScoringContext.pseudo(source, given)
    trusted = list(zip(candidates, trust or [1.0] * len(candidates), strict=True))
    if settings.probability_weights:
        # Each distinct text counts once, or a likely one would be weighted twice over.
        logs = {c.text: (c.logprob or 0.0) + math.log(factor) for c, factor in reversed(trusted)}
        best = max(logs.values())
        weights = [math.exp(log - best) for log in logs.values()]
        return ScoringContext.pseudo(source, list(logs), weights)
    votes = [(c.text, settings.system_weights.get(c.origin, 1.0) * t) for c, t in trusted]
    # A segment that only unweighted systems have translated still needs pseudo-references.
    votes = [vote for vote in votes if vote[1]] or [(c.text, factor) for c, factor in trusted]
    return ScoringContext.pseudo(source, *zip(*votes, strict=True))


class Vote:
    """A segment's pseudo-references, for the whole of it or for any run of its sentences."""

    def __init__(
        self, contexts: Sequence[ScoringContext], paragraph: Callable[[], Paragraph]
    ) -> None:
        """Several `contexts` weigh the same texts for each sentence."""
        self.source, self._contexts = contexts[0].source, contexts
        self._paragraph, self.on = cache(paragraph), cache(self._on)
        self.references = self.on(0, len(contexts)) if contexts[1:] else contexts[0]

    @property
    def paragraph(self) -> Paragraph:
        return self._paragraph()

    def rewritten(self, rewrite: Callable[[str], str]) -> "Vote":
        texts = list(map(rewrite, self._contexts[0].references))
        contexts = [ScoringContext.pseudo(self.source, texts, c.shares) for c in self._contexts]
        return Vote(contexts, self._paragraph)

    def _on(self, start: int, end: int) -> ScoringContext:
        paragraph, contexts = self.paragraph, self._contexts[start:end] or self._contexts
        if len(contexts) == 1:
            [own] = contexts
            pieces = (paragraph.piece(text, start, end) for text in own.references)
            votes = list(zip(pieces, own.shares, strict=True))
        else:
            # These paragraphs are mixed so that each sentence occurs as often as it weighs.
            mixed = [""] * _MIXED_PARAGRAPHS
            totals = [-sum(own) for own in zip(*(c.shares for c in contexts), strict=True)]
            texts = contexts[0].references
            order = sorted(range(len(texts)), key=lambda n: (totals[n], texts[n]))
            for at, context in enumerate(contexts, start):
                ends = list(accumulate(context.shares[n] for n in order))
                for number in range(_MIXED_PARAGRAPHS):
                    text = texts[order[bisect_left(ends, (number + 0.5) / _MIXED_PARAGRAPHS)]]
                    mixed[number] += paragraph.piece(text, at, at + 1)
            votes = [(text, 1.0) for text in mixed]
        votes = [(text.strip(), weight) for text, weight in votes if text.strip()] or [(".", 1.0)]
        return ScoringContext.pseudo(paragraph.source_of(start, end), *zip(*votes, strict=True))
