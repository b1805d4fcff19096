"""Find the candidates that say what the source does not, or leave out what it says.

MBR rewards agreement, so two alike wrong candidates would outvote three varied right ones. The
source shows where a text may have too much or too little, and the other candidates confirm it.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import chain, combinations

import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.chat_replies import speaks_of_translating
from ga_mt.text.language_id import other_language, stray_words
from ga_mt.text.sentences import clauses, has_more_clauses, statements
from ga_mt.text.words import size

_MOST_COMPARED = 32
"""Among more texts than these, a few alike ones do not win."""
_COMPARED_CHARACTERS = 500
_UNRELATED = 0.15
_COVERED = 0.25
"""A text has something like a clause if it has this share of the clause's n-grams."""
_LEAST_PART, _SAME_PLACE = 0.04, 0.25
"""In a long text, a smaller clause is too often unlike another's by chance."""
_LARGEST_RATIO, _SLACK = 1.7, 20
_HALF, _ENOUGH_TO_WIN = 0.5 + 1e-9, 0.25
_HAN = regex.compile(r"\p{Han}").findall


def outliers(shares: Mapping[str, float], source: str, languages: LanguagePair) -> set[str]:
    """`shares` maps each distinct candidate to its part of the vote. No majority is returned."""
    if not 1 < len(shares) <= _MOST_COMPARED:
        return set()
    target = languages.target
    ngrams, count = cache(lambda text: ngrams_of(text, target)), len(statements(source))

    def by_most(test: Callable[[str], object]) -> bool:
        return sum(share for other, share in shares.items() if test(other)) > _HALF

    def is_confirmed(text: str, side: int) -> bool:
        """Whether most have more clauses than a text (or fewer, for -1), mostly for that reason."""
        pairs = {other: (other, text)[::side] for other in shares}
        pairs = {other: pair for other, pair in pairs.items() if has_more_clauses(*pair)}
        return by_most(pairs.__contains__) and (
            sum(shares[other] * (1 if adds_to(*pair) else -1) for other, pair in pairs.items()) > 0
        )

    def exceeds(text: str, other: str) -> bool:
        return size(text) > max(_LARGEST_RATIO * size(other), size(other) + _SLACK)

    @cache
    def own_ngrams(text: str) -> list[tuple[str, set[str]]]:
        """Each clause with the n-grams that no other has, which another text has by no chance."""
        found = {clause: ngrams_of(clause, target) for clause in clauses(text)}
        counts = Counter(chain.from_iterable(found.values()))
        return [(clause, {n for n in own if counts[n] == 1}) for clause, own in found.items()]

    def unmatched(text: str, other: str) -> dict[str, float]:
        """The clauses of a text that are like nothing in another, with their places from 0 to 1."""
        return {
            clause: text.find(clause) / len(text)
            for clause, own in own_ngrams(text)
            if len(own & ngrams(other)) < _COVERED * len(own)
        }

    def adds_to(text: str, other: str) -> bool:
        """Whether a text has a clause for which another has nothing, not even in other words."""
        surplus, rivals = size(text) - size(other), unmatched(other, text).values()
        # A count of sentences is a surer sign than a length, if the source has just as many.
        counted = statements(text) if len(statements(text)) == count else ()
        least = _LEAST_PART * size(text)
        return any(
            size(clause) > least
            and (size(clause) < 1.5 * surplus or clause in counted)
            and all(abs(place - rival) > _SAME_PLACE for rival in rivals)
            for clause, place in unmatched(text, other).items()
        )

    @cache
    def is_foreign(text: str) -> bool:
        """Whether it speaks of translating, strays into another script, or echoes the source."""
        return bool(
            speaks_of_translating(text, source)
            or stray_words(text, source, languages)
            or any(part in source and other_language(part, target) for part in statements(text))
        )

    def is_apart(text: str) -> bool:
        is_longer = size(text) > size(source)
        return (is_foreign(text) and by_most(lambda other: not is_foreign(other))) or by_most(
            lambda other: exceeds(text, other) if is_longer else exceeds(other, text)
        )

    apart = {*_unrelated(shares, target), *filter(is_apart, shares)}
    for side in (1, -1):
        suspects = [text for text in shares if side * (count - len(statements(text))) > 0]
        # This test is the least sure, and with few votes such texts do not win anyway.
        if sum(map(shares.__getitem__, suspects)) >= _ENOUGH_TO_WIN:
            suspects = [text for text in suspects if is_confirmed(text, side)]
            apart.update(suspects * (sum(map(shares.__getitem__, suspects)) >= _ENOUGH_TO_WIN))
    return apart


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


def ngrams_of(text: str, language: Language) -> set[str]:
    """A Chinese character has a meaning of its own, so it counts beside the n-grams."""
    text, order = text.casefold(), 4 if language.uses_spaces else 2
    found = {text[at : at + order] for at in range(max(1, len(text) - order + 1))}
    return found if language.uses_spaces else found.union(_HAN(text))


def _unrelated(shares: Mapping[str, float], language: Language) -> list[str]:
    """Join the most alike texts until a cluster has the majority (single linkage), and return
    the texts whose link to that cluster is far weaker than the links inside it."""
    ngrams = {text: ngrams_of(text[:_COMPARED_CHARACTERS], language) for text in shares}

    def likeness_of(a: str, b: str) -> float:
        return 2 * len(ngrams[a] & ngrams[b]) / (len(ngrams[a]) + len(ngrams[b]))

    if all(likeness_of(min(shares), text) >= _UNRELATED for text in shares):
        return []  # Most segments end here, without a look at every pair.
    links = [(likeness_of(a, b), a, b) for a, b in combinations(sorted(shares), 2)]
    clusters = {text: {text} for text in shares}
    majority, weakest = None, 0.0
    for likeness, a, b in sorted(links, reverse=True):
        if likeness < weakest:
            break
        joined = clusters[a] | clusters[b]
        clusters.update(dict.fromkeys(joined, joined))
        if majority is None and sum(map(shares.__getitem__, joined)) > _HALF:
            majority, weakest = a, min(_UNRELATED, 0.6 * likeness)
    return [text for text in shares if majority and text not in clusters[majority]]
