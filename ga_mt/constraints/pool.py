"""From a segment's candidates to what the search starts from and is measured against."""

import math
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from ga_mt.candidates.pseudo_references import by_sentence, pseudo_references
from ga_mt.constraints.consistency import Consistency
from ga_mt.constraints.guards import CandidateFilter, Guard, candidate_filter
from ga_mt.constraints.terminology import Terminology
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, DictionaryMatch, ScoringContext, Segment, Step
from ga_mt.settings import Settings
from ga_mt.text.quotes import requoter
from ga_mt.text.sentence_alignment import Paragraph
from ga_mt.text.words import changed_words

# Each candidate meets each pseudo-reference, and each donor's edits meet the other donors'.
_MOST_PSEUDO_REFERENCES = 1024
_MOST_DONORS = 256

Correction = tuple[str, Callable[[str], str]]
"""A name, and a rewriting that knows better than the candidates' majority."""


@dataclass(frozen=True)
class Pool:
    candidates: Sequence[str]
    screening: CandidateFilter
    references: ScoringContext
    """The pseudo-references of the fitness."""
    as_given: ScoringContext
    """The pseudo-references without terms or dictionary words, for the held-out metrics."""
    closest: Sequence[str]
    """The candidates, as given, that may be the reranked one."""
    starts: Sequence[str]
    """What the search starts from: the closest candidates, or their repairs."""
    donors: Sequence[str]
    """The texts whose wording the search may take."""
    guard_from: Callable[[str], Guard]
    doubted: Container[str] = ()
    matches: Sequence[DictionaryMatch] = ()
    corrections: Sequence[Correction] = ()
    penalty: Callable[[str], float] | None = None
    """What a text, or any part of one, loses in fitness for breaking with its document."""
    paragraph: Paragraph | None = None
    sentence_votes: Sequence[tuple[str, Sequence[float]]] = ()
    """Each pseudo-reference with its weight in each sentence, if trust scored those."""
    estimate: Callable[[str, Sequence[str]], Awaitable[list[float]]] | None = None
    """Gives the trusted metrics' scores for some translations of a source."""
    is_repaired: bool = False
    terms: Terminology | None = None

    def corrected(self, name: str, correct: Callable[[str], str]) -> "Pool":
        """Rewrite the pseudo-references, so that the same correction of any text gains fitness."""
        references = list(map(correct, self.references.references))
        return replace(
            self,
            references=ScoringContext.pseudo(
                self.references.source, references, self.references.shares
            ),
            donors=list(map(correct, self.donors)),
            sentence_votes=[(correct(text), weights) for text, weights in self.sentence_votes],
            corrections=[*self.corrections, (name, correct)],
        )

    def suits_document(self, text: str, other: str) -> bool:
        """Whether a text keeps to its document's choices better than another does."""
        return self.penalty is not None and self.penalty(text) < self.penalty(other)

    def repair_steps(self, reranked: str, start: str) -> list[Step]:
        placed = self.terms.original if self.terms else start
        pairs = {"repair": (reranked, placed), "glossary": (placed, start)}
        return [
            Step(name, changed_words(*pair)) for name, pair in pairs.items() if self.is_repaired
        ]


@dataclass(frozen=True)
class Constraints:
    segment: Segment
    candidates: Sequence[Candidate]
    trust: Sequence[Sequence[float]]
    """A factor for the weight of each candidate's vote, in each sentence of the paragraph."""
    paragraph: Paragraph | None
    languages: LanguagePair
    settings: Settings
    consistency: Consistency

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
        found = candidate_filter(self.segment, texts, self.languages, settings.guards, weights)
        return self._pool(found, {text: text for text in found.voters})

    async def with_terms(
        self,
        pool: Pool,
        terms: Terminology,
        rank: Callable[[Pool], Awaitable[list[str]]],
        write: Callable[[], Awaitable[list[str]]] | None,
    ) -> Pool:
        """Put the glossary's terms in. `write` has a model translate around them."""
        ranked, written = await rank(pool), []
        if write and terms.lacks_any(ranked[0]):
            # The guards judge them beside the others, which show what a translation must keep.
            both = [*ranked, *(written := await write())]
            fit = candidate_filter(self.segment, both, self.languages, self.settings.guards).closest
            written = [text for text in written if text in fit]
        starts = await terms.starts(ranked, written, pool.candidates, pool.guard_from)
        votes = await terms.as_pseudo_references(pool.screening.voters, starts)
        changed = replace(self._pool(pool.screening, votes), starts=starts, doubted=())
        best = (await rank(changed))[0]
        closest = next(([t] for t in (best, terms.original) if t in pool.closest), pool.closest)
        if self.settings.operators == "paper":
            # The published population is all the candidates, not copies of the best one.
            starts = [*starts, *(text for text in votes.values() if not terms.lacks_any(text))]
        else:
            starts = [best]
        # Words that were put in without the checker only vote, and are never copied.
        return replace(
            changed,
            as_given=pool.as_given,
            closest=closest,
            starts=starts,
            donors=pool.donors,
            estimate=pool.estimate,
            guard_from=lambda baseline: terms.guard(pool.guard_from, baseline),
            doubted=() if closest == [best] else pool.doubted,
            is_repaired=closest != [best],
            terms=terms,
        )

    def _pool(self, found: CandidateFilter, votes: Mapping[str, str]) -> Pool:
        """`votes` maps each candidate that may vote to its pseudo-reference."""
        source, settings = self.segment.source, self.settings
        pairs = [
            pair
            for pair in zip(self.candidates, self._factors, strict=True)
            if pair[0].text in votes
        ]
        voters = [Candidate(votes[c.text], c.origin, c.logprob) for c, _ in pairs]
        factors = [factor for _, factor in pairs]
        references = pseudo_references(source, found.given_references, voters, settings, factors)
        references = references.sampled(_MOST_PSEUDO_REFERENCES)
        sentence_votes: list[tuple[str, Sequence[float]]] = []
        if self.paragraph and not found.given_references:
            rows = (
                [f for c, f in zip(self.candidates, row, strict=True) if c.text in votes]
                for row in self.trust
            )
            contexts = [pseudo_references(source, (), voters, settings, row) for row in rows]
            references, sentence_votes = by_sentence(contexts, self.paragraph)
        donors = [votes[text] for text in found.donors or found.voters]
        pool = Pool(
            [candidate.text for candidate in self.candidates],
            found,
            references,
            references,
            found.closest,
            found.starts,
            donors[:: math.ceil(len(donors) / _MOST_DONORS)],
            found.guard_from,
            found.doubted,
            self.segment.matches,
            penalty=self.consistency.penalty(references, settings.consistency),
            paragraph=self.paragraph,
            sentence_votes=sentence_votes,
            is_repaired=found.starts != found.closest,
        )
        if settings.local_quotes and (requote := requoter(source, pool.donors, self.languages)):
            pool = pool.corrected("quotes", requote)
        return replace(pool, as_given=pool.references)
