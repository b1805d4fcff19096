"""Candidates that stand apart from the majority, such as a refusal or half a translation.

MBR rewards agreement, so two alike wrong candidates would outvote three varied right ones.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate, combinations, islice

from ga_mt.languages import LanguagePair
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import size

_MOST_COMPARED = 32
"""Among more texts than these, a few alike ones do not win."""
_COMPARED_CHARACTERS = 500
_UNRELATED = 0.15
_LEAST_MISSING = 20


def outliers(shares: Mapping[str, float], source: str, languages: LanguagePair) -> set[str]:
    """`shares` maps each distinct candidate to its part of the vote."""
    if not 1 < len(shares) <= _MOST_COMPARED:
        return set()
    order = 4 if languages.target.uses_spaces else 2
    return {*_unrelated(shares, order), *_cut_short(shares, source, languages)}


def padded(candidates: Sequence[str]) -> set[str]:
    """The candidates that are another one plus words of their own, which chrF's recall rewards."""
    if not 2 < len(candidates) <= _MOST_COMPARED:
        return set()
    words = {text: frozenset(text.split()) for text in candidates}
    counts = Counter(word for text in candidates for word in words[text])
    shared = {
        text: frozenset(word for word in own if counts[word] > 1) for text, own in words.items()
    }
    return {text for text, own in shared.items() if own != words[text] and own in words.values()}


def _cut_short(shares: Mapping[str, float], source: str, languages: LanguagePair) -> list[str]:
    """The texts that are far shorter than most, or clearly shorter and lack a sentence."""
    longest_first = sorted(shares, key=lambda text: (-size(text), text))
    masses = zip(longest_first, accumulate(map(shares.__getitem__, longest_first)), strict=True)
    usual = next(text for text, mass in masses if mass >= 0.5)

    limit = min(size(source), 0.8 * size(usual), size(usual) - _LEAST_MISSING)

    def lacks_a_sentence(text: str) -> bool:
        own, most = (len(split_sentences(t, languages.target)) for t in (text, usual))
        return own < min(most, len(split_sentences(source, languages.source)))

    return [
        text
        for text in shares
        if size(text) < limit and (size(text) < 0.6 * size(usual) or lacks_a_sentence(text))
    ]


def _are_all_linked(heads: Sequence[str], order: int) -> bool:
    """A quick proof that no text is unrelated: each has enough of the first one's n-grams."""
    first, *others = heads
    ngrams = {first[at : at + order] for at in range(len(first) - order + 1)}
    for other in others:
        needed = math.ceil(_UNRELATED * (len(first) + len(other)) / 2)
        shared = (ngram for ngram in ngrams if ngram in other)
        if not any(islice(shared, needed, None)):
            return False
    return True


def _unrelated(shares: Mapping[str, float], order: int) -> list[str]:
    """Join the most alike texts until a cluster has the majority (single linkage), and return
    the texts whose link to that cluster is far weaker than the links inside it."""
    heads = {text: text[:_COMPARED_CHARACTERS].casefold() for text in shares}
    if _are_all_linked(list(heads.values()), order):
        return []
    ngrams = {t: {h[at : at + order] for at in range(len(h))} for t, h in heads.items()}
    links = [
        (2 * len(ngrams[a] & ngrams[b]) / (len(ngrams[a]) + len(ngrams[b])), a, b)
        for a, b in combinations(sorted(shares), 2)
    ]
    clusters = {text: {text} for text in shares}
    majority, weakest = None, 0.0
    for likeness, a, b in sorted(links, reverse=True):
        if likeness < weakest:
            break
        joined = clusters[a] | clusters[b]
        clusters.update(dict.fromkeys(joined, joined))
        if majority is None and sum(map(shares.__getitem__, joined)) > 0.5 + 1e-9:
            majority, weakest = a, min(_UNRELATED, 0.6 * likeness)
    return [text for text in shares if majority and text not in clusters[majority]]
