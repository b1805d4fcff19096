"""Find the candidates that say what the source does not, or leave out what it says.

MBR rewards agreement, so two alike wrong candidates would outvote three varied right ones. The
source shows where a text may have too much or too little, and the other candidates confirm it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, combinations

import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.chat_replies import speaks_of_translating
from ga_mt.text.language_id import other_language, stray_words
from ga_mt.text.sentences import clauses, has_more_clauses, statements
from ga_mt.text.words import dice, size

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
    """`shares` maps each distinct candidate to its part of the vote. Each test needs a majority
    against the text."""
    if not 1 < len(shares) <= _MOST_COMPARED:
        return set()
    return {
        *_unrelated(shares, languages.target),
        *_foreign(shares, source, languages),
        *_of_another_size(shares, source),
        *_of_other_clauses(shares, source, languages.target),
    }


def _share_of(texts: Iterable[str], shares: Mapping[str, float]) -> float:
    return sum(map(shares.__getitem__, texts))


def _foreign(shares: Mapping[str, float], source: str, languages: LanguagePair) -> list[str]:
    """The texts that speak of translating, stray into another script, or echo the source."""
    found = [
        text
        for text in shares
        if speaks_of_translating(text, source)
        or stray_words(text, source, languages)
        or any(s in source and other_language(s, languages.target) for s in statements(text))
    ]
    return found if 1 - _share_of(found, shares) > _HALF else []


def _of_another_size(shares: Mapping[str, float], source: str) -> Iterator[str]:
    """The texts that are far longer or shorter than most, on their side of the source's size."""
    for text in shares:
        step = 1 if size(text) > size(source) else -1
        sizes = {other: (size(text), size(other))[::step] for other in shares}
        far = (o for o, (a, b) in sizes.items() if a > max(_LARGEST_RATIO * b, b + _SLACK))
        if _share_of(far, shares) > _HALF:
            yield text


def _of_other_clauses(shares: Mapping[str, float], source: str, target: Language) -> Iterator[str]:
    """The texts that leave out a sentence which most have, or add one which most lack."""
    count = len(statements(source))
    for step in (1, -1):
        suspects = [text for text in shares if step * (count - len(statements(text))) > 0]
        confirmed = []
        # This test is the least sure, and with few votes such texts do not win anyway.
        for text in suspects if _share_of(suspects, shares) >= _ENOUGH_TO_WIN else ():
            pairs = {other: (other, text) if step > 0 else (text, other) for other in shares}
            rivals = [other for other in shares if has_more_clauses(*pairs[other])]
            agreeing = (other for other in rivals if _adds_to(*pairs[other], count, target))
            if _HALF < _share_of(rivals, shares) < 2 * _share_of(agreeing, shares):
                confirmed.append(text)
        yield from confirmed if _share_of(confirmed, shares) >= _ENOUGH_TO_WIN else ()


def _adds_to(text: str, other: str, source_statements: int, language: Language) -> bool:
    """Whether a text has a clause for which another has nothing, not even in other words."""
    surplus, rivals = size(text) - size(other), _unmatched(other, text, language).values()
    # A count of sentences is a surer sign than a length, if the source has just as many.
    counted = statements(text) if len(statements(text)) == source_statements else ()
    return any(
        size(clause) > _LEAST_PART * size(text)
        and (size(clause) < 1.5 * surplus or clause in counted)
        and all(abs(place - rival) > _SAME_PLACE for rival in rivals)
        for clause, place in _unmatched(text, other, language).items()
    )


def _unmatched(text: str, other: str, language: Language) -> dict[str, float]:
    """The clauses of a text that are like nothing in another, with their places from 0 to 1."""
    found = {clause: ngrams_of(clause, language) for clause in clauses(text)}
    counts, theirs = Counter(chain.from_iterable(found.values())), ngrams_of(other, language)
    # An n-gram that several clauses have would be in the other text even without this clause.
    own = {clause: {n for n in ngrams if counts[n] == 1} for clause, ngrams in found.items()}
    lacking = (c for c, ngrams in own.items() if len(ngrams & theirs) < _COVERED * len(ngrams))
    return {clause: text.find(clause) / len(text) for clause in lacking}


def padded(candidates: Sequence[str]) -> set[str]:
    """The candidates that are another one plus words of their own, which chrF's recall rewards."""
    if not 2 < len(candidates) <= _MOST_COMPARED:
        return set()
    words = {text: set(text.split()) for text in candidates}
    counts = Counter(word for text in candidates for word in words[text])
    shared = {text: {word for word in own if counts[word] > 1} for text, own in words.items()}
    return {text for text, own in shared.items() if own != words[text] and own in words.values()}


@lru_cache(256)
def ngrams_of(text: str, language: Language) -> set[str]:
    """A Chinese character has a meaning of its own, so it counts beside the n-grams."""
    text, order = text.casefold(), 4 if language.uses_spaces else 2
    found = {text[at : at + order] for at in range(max(1, len(text) - order + 1))}
    return found if language.uses_spaces else found.union(_HAN(text))


def _unrelated(shares: Mapping[str, float], language: Language) -> list[str]:
    """Join the most alike texts until a cluster has the majority (single linkage), and return
    the texts whose link to that cluster is far weaker than the links inside it."""
    ngrams = {text: ngrams_of(text[:_COMPARED_CHARACTERS], language) for text in shares}
    if all(dice(ngrams[min(shares)], own) >= _UNRELATED for own in ngrams.values()):
        return []  # Most segments end here, without a look at every pair.
    links = [(dice(ngrams[a], ngrams[b]), a, b) for a, b in combinations(sorted(shares), 2)]
    clusters = {text: {text} for text in shares}
    majority, weakest = None, 0.0
    for likeness, a, b in sorted(links, reverse=True):
        if likeness < weakest:
            break
        joined = clusters[a] | clusters[b]
        clusters.update(dict.fromkeys(joined, joined))
        if majority is None and _share_of(joined, shares) > _HALF:
            majority, weakest = a, min(_UNRELATED, 0.6 * likeness)
    return [text for text in shares if majority and text not in clusters[majority]]
