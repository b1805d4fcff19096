"""From a segment's candidates to what the search starts from and is measured against."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean

from ga_mt.candidates.pseudo_references import Vote, pseudo_references
from ga_mt.constraints.consistency import Choice
from ga_mt.constraints.guards import CandidateFilter, Guards
from ga_mt.constraints.terminology import Terminology
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, DictionaryMatch, ScoringContext, Segment, Step
from ga_mt.settings import Settings
from ga_mt.text.quotes import requoter
from ga_mt.text.sentence_alignment import Paragraph

# These limits bound the time, which grows with the square of the number of candidates.
_MOST_PSEUDO_REFERENCES = 1024
_MOST_DONORS = 256

Correction = tuple[str, Callable[[str], str]]
"""A name, and a rewriting that knows better than the candidates' majority."""
Reader = Callable[[str, Sequence[str]], Awaitable[list[float]]]
"""Scores some translations of a source."""


@dataclass(frozen=True)
class Pool:
    guards: CandidateFilter
    starts: Mapping[str, Sequence[Step]]
    """Maps each text that may win to its candidate, and to the repairs and terms that it needed."""
    donors: Sequence[str]
    """The texts whose wording the search may take."""
    vote: Vote
    as_given: ScoringContext
    """The pseudo-references without terms or dictionary words, for the held-out metrics."""
    choices: Sequence[Choice]
    matches: Sequence[DictionaryMatch]
    corrections: Sequence[Correction] = ()
    terms: Terminology | None = None
    estimate: Reader | None = None
    """The trusted metrics, in deviations of their scores."""
    likelihood: Reader | None = None
    """The log-probability under the model that made every candidate."""

    def corrected(self, name: str, correct: Callable[[str], str]) -> "Pool":
        """Rewrite the pseudo-references, so that the same correction of any text gains fitness."""
        return replace(
            self,
            vote=self.vote.rewritten(correct),
            donors=list(map(correct, self.donors)),
            corrections=[*self.corrections, (name, correct)],
        )

    def corrected_starts(self) -> dict[str, Sequence[Step]]:
        """The starts, and each of them with the corrections that the guards allow."""
        starts = dict(self.starts)
        for name, correct in self.corrections:
            for old, steps in list(starts.items()):
                if (new := correct(old)) not in starts and self.allows(old, new):
                    starts[new] = (*steps, Step(name, new))
        return starts

    def allows(self, old: str, new: str) -> bool:
        """Whether a new text may take an old one's place."""
        return (not self.terms or self.terms.are_kept(old, new)) and self.guards.allows(old, new)


@dataclass(frozen=True)
class Constraints:
    segment: Segment
    candidates: Sequence[Candidate]
    trust: Sequence[Sequence[float]]
    """A factor for the weight of each candidate's vote, in each sentence of the paragraph."""
    paragraph: Paragraph | None
    languages: LanguagePair
    settings: Settings

    @property
    def _factors(self) -> list[float]:
        """Each candidate's trust as a whole, which is its mean share of a sentence's trust."""
        totals = zip(self.trust, map(sum, self.trust), strict=True)
        shares = [[factor / total for factor in row] for row, total in totals]
        return list(map(fmean, zip(*shares, strict=True)) if shares[1:] else self.trust[0])

    def guarded(self) -> Pool:
        """Apply the guards, which repair the candidates if none is faultless."""
        settings, texts = self.settings, [candidate.text for candidate in self.candidates]
        pairs = zip(self.candidates, self._factors, strict=True)
        weights = [factor * settings.system_weights.get(c.origin, 1.0) for c, factor in pairs]
        found = self._screened(texts, weights)
        return self._pool(found, {text: text for text in found.voters})

    async def with_terms(
        self, pool: Pool, terms: Terminology, ranked: Sequence[str], written: Sequence[str]
    ) -> Pool:
        """Put the glossary's terms in. A model may have `written` translations around them."""
        if written:
            # The guards judge them beside the others, which show what a translation must keep.
            fit = self._screened([*ranked, *written]).starts
            written = [text for text in written if text in fit]
        texts = await terms.starts(ranked, written, pool.guards)
        votes = await terms.as_pseudo_references(pool.guards.voters, texts)
        steps = pool.starts[terms.original]
        starts = {text: pool.starts.get(text, (*steps, Step("glossary", text))) for text in texts}
        # The published population is all the candidates, not copies of the best one.
        for old, new in votes.items() if self.settings.operators == "paper" else ():
            if old in pool.starts and not terms.lacking(new) and pool.allows(old, new):
                added = [Step("glossary", new)] if new != old else []
                starts.setdefault(new, (*pool.starts[old], *added))
        # Words that were put in without the checker only vote, and are never copied.
        changed = replace(self._pool(pool.guards, votes), starts=starts, terms=terms)
        return replace(changed, as_given=pool.as_given, donors=pool.donors)

    def _screened(self, texts: Sequence[str], weights: Sequence[float] = ()) -> CandidateFilter:
        if self.settings.guards:
            return Guards(self.segment, texts, self.languages, weights)
        return CandidateFilter(self.segment, texts)

    def _pool(self, found: CandidateFilter, votes: Mapping[str, str]) -> Pool:
        """`votes` maps each candidate that may vote to its pseudo-reference."""
        source, settings = self.segment.source, self.settings
        is_voter = [candidate.text in votes for candidate in self.candidates]
        voters = [replace(c, text=votes[c.text]) for c in compress(self.candidates, is_voter)]
        factors = list(compress(self._factors, is_voter))
        references = pseudo_references(source, found.given_references, voters, settings, factors)
        contexts = [references.sampled(_MOST_PSEUDO_REFERENCES)]
        donors = [votes[text] for text in found.donors or found.voters]
        donors = donors[:: math.ceil(len(donors) / _MOST_DONORS)]
        if self.paragraph and not found.given_references:
            rows = (list(compress(row, is_voter)) for row in self.trust)
            contexts = [pseudo_references(source, (), voters, settings, row) for row in rows]
        vote = Vote(contexts, lambda: self.paragraph or Paragraph(source, donors, self.languages))
        starts = {
            text: (Step("", given), Step("repair", text))[: 1 + (text != given)]
            for text, given in found.starts.items()
        }
        choices, matches = self.segment.choices, self.segment.matches
        pool = Pool(found, starts, donors, vote, vote.references, choices, matches)
        if settings.local_quotes and (requote := requoter(source, donors, self.languages)):
            pool = pool.corrected("quotes", requote)
        return replace(pool, as_given=pool.vote.references)
