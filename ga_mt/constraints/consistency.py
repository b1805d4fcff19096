"""Keep a document to one choice of term, name and form of address.

The choices are made before the search and attached to the segments, which thus stay independent.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, compress

import numpy as np

from ga_mt.constraints.register import REGISTERS, register_marks, register_words
from ga_mt.constraints.variants import recurring_choices
from ga_mt.languages import Language, LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.segment import Candidate, ScoringContext, Segment, Variant
from ga_mt.text.content_words import plain_words

Choice = tuple[Variant, ...]
Vote = Callable[[Sequence[Candidate]], tuple[ScoringContext, Scores]]
"""Gives the distinct candidates with their shares of the vote, and an estimate of their fitness."""

_MOST_CANDIDATES = 32
_LEAST_SHARE = 0.15
"""With less of a segment's vote for the document's variant, the systems have reason to switch."""
_CLEAR_MAJORITY = 0.62
_MOST_PENALTIES = 3


def choices_of(
    document: Sequence[Segment], languages: LanguagePair, vote: Vote, cost: float
) -> list[tuple[Choice, ...]]:
    """For each segment of one document, return the choices that concern it, each winner first.
    The winner is a name that the source has, or else what costs the document least fitness."""
    pools = [segment.candidates[:_MOST_CANDIDATES] for segment in document]
    found = recurring_choices([segment.source for segment in document], pools, languages)
    choices = sorted((places for places in found if len(places) > 1), key=len, reverse=True)
    votes = {at: vote(pools[at]) for at in set[int]().union(*choices)}
    chosen: list[tuple[Choice, ...]] = [() for _ in document]
    for places in choices:
        support, totals, is_name, fitness = np.zeros(2), np.zeros(2), np.zeros(2, bool), {}
        for at, choice in places.items():
            (references, scores), names = votes[at], _names(document[at].source, languages.source)
            rows = np.array([_counts(choice, languages.target, t) for t in references.references])
            support += (shares := _shares(rows, references))
            is_name |= [not names.isdisjoint(variant.forms or ()) for variant in choice]
            for n, own in enumerate((rows, rows[:, ::-1])):
                loss = _loss(own, references)
                fitness[at, n] = scores - cost * np.array([loss(*r) if loss else 0 for r in own])
                # A segment that keeps the rival pays in full, or a rare variant would win for free.
                totals[n] += fitness[at, n].max() - cost * (not loss and shares[1 - n] > 0)
        # Rounding keeps the last bits, which vary by machine, from deciding a tie.
        n = int(is_name.argmax() if is_name.sum() == 1 else totals.round(6).argmax())
        # A name that most systems translate is neither imposed nor taken out.
        if support[1 - n] < _CLEAR_MAJORITY * support.sum() or not is_name[n]:
            for at, choice in places.items():
                # A variant that has lost to one rival is not imposed on another.
                if all(choice[n].forms != lost.forms for _, lost in chosen[at] if lost.forms):
                    votes[at] = votes[at][0], fitness[at, n]
                    chosen[at] += ((choice[n], choice[1 - n]),)
    return chosen


def _names(source: str, language: Language) -> set[str]:
    return {word for word in plain_words(source, language) if word[0].isupper()}


def _counts(variants: Sequence[Variant], language: Language, text: str) -> list[int]:
    words = Counter(plain_words(text, language) if variants else ())
    if any(variant.forms is None for variant in variants):
        words += register_marks(text, language, REGISTERS)
    return [sum(words[form] for form in ([n] if own is None else own)) for n, own in variants]


def _shares(rows: Scores, references: ScoringContext) -> Scores:
    """Each variant's part of the vote. `rows` has the counts of each pseudo-reference."""
    parts: Scores = references.shares @ (rows / rows.sum(axis=1, keepdims=True).clip(1))
    return parts.round(6)


def _loss(rows: Scores, references: ScoringContext) -> Callable[[int, int], float] | None:
    """Return a function from a text's counts of the winner and of its rival to the penalties that
    it pays, or None if the vote is too one-sided for the choice to hold here."""
    (share, against), users = _shares(rows, references), rows[rows[:, 0] > 0, 0]
    # If only one text has the winner, it needs twice the share, or it would win despite any fault.
    if share < _LEAST_SHARE * (2 if len(users) == 1 else 1) or not 0 < against < _CLEAR_MAJORITY:
        return None
    wanted, most = users.min() if share + against > 0.5 else 0, rows[:, 1].max()
    # More rivals cost more, or a text that has one could take on others for nothing.
    return lambda kept, rivals: float(max(1, rivals / most) if rivals else kept < wanted)


def penalty_for(
    choices: Sequence[Choice], language: Language, references: ScoringContext, cost: float
) -> Callable[[str], float] | None:
    """A text pays for a rival. If most pseudo-references have either variant, it pays as much
    for lacking the winner, so that it gains nothing by leaving the word out. One that lacks a
    clear majority's variant or name pays for every choice, so that none can make it win."""
    if not choices:
        return None
    names = _names(references.source, language)
    variants = [*chain(*choices), *(Variant(name, frozenset([name])) for name in names)]
    count = partial(_counts, variants, language)
    rows = np.array(list(map(count, references.references)))
    needed, losses = (references.shares @ (rows > 0) >= _CLEAR_MAJORITY), {}
    for at in range(0, 2 * len(choices), 2):
        needed[at : at + 2] = _shares(rows[:, at : at + 2], references) >= _CLEAR_MAJORITY
        if loss := _loss(rows[:, at : at + 2], references):
            losses[at] = loss

    def penalty(text: str) -> float:
        counts = count(text)
        least = 0 in compress(counts, needed)
        total = sum(max(least, loss(*counts[at : at + 2])) for at, loss in losses.items())
        # The sum is bounded, so that the right words cannot make up for a bad translation.
        return cost * total * min(1, _MOST_PENALTIES / len(losses))

    return penalty if losses else None


def recorded(
    choices: Sequence[Choice], language: Language, output: str
) -> Iterator[dict[str, list[str]]]:
    for choice in choices:
        names = [variant.name for variant in choice]
        used = compress(names, _counts(choice, language, output))
        words = (v.forms or register_words(output, language, v.name) for v in choice)
        yield {"variants": names, "used": list(used), "forms": sorted({*chain(*words)})}
