"""Index a dictionary's headwords, and find them in a source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from ga_mt.dictionaries.index import Index
from ga_mt.dictionaries.tokens import Token, acronym_in, fold, words_of
from ga_mt.text.morphology import lemmatiser

# Marks the keys made of lemmas. No other key starts with a space.
_BY_LEMMA = " "


class DictionaryEntry(NamedTuple):
    """What every dictionary reader yields."""

    source: str
    target: str
    weight: float = 0.0
    """Among one source's entries, higher is better."""


class HeadwordSpan(NamedTuple):
    """A place in a source where a headword stands."""

    start: int
    end: int
    """The tokens `start:end` of the source."""
    targets: list[str]


def _keys(headword: str, language: str) -> Iterator[str]:
    words = words_of(headword)
    if len(words) == 1 and acronym_in(words[0]) == words[0]:
        yield words[0]  # In capitals, or `IT` and `US` would translate every `it` and `us`.
    elif words:
        yield fold(" ".join(words))
    # Words that agree are listed inflected: `nová kniha`, with `nový`, has to match `novou knihu`.
    # English has no such agreement, and `operating system` must not match `operate systems`.
    if len(words) > 1 and language != "en":
        yield _BY_LEMMA + fold(" ".join(map(lemmatiser(language), words)))


def index_entries(entries: Iterable[DictionaryEntry], language: str) -> Index:
    table: defaultdict[str, list[DictionaryEntry]] = defaultdict(list)
    headword, keys = "", []
    for entry in entries:
        if entry.source != headword:
            headword, keys = entry.source, list(_keys(entry.source, language))
        for key in keys:
            table[key].append(entry)
    return Index.of({key: _best_first(found) for key, found in table.items()})


def _best_first(entries: list[DictionaryEntry]) -> list[str]:
    entries.sort(key=lambda entry: -entry.weight)
    return list(dict.fromkeys(entry.target for entry in entries))


class PhraseFinder:
    """Looks in several indexes as in one, the first one's translations first."""

    def __init__(self, indexes: Sequence[Index], language: str, closest_only: bool) -> None:
        """With `closest_only`, a word that is listed as it stands gets nothing from its lemma."""
        self._indexes, self._language, self._closest_only = indexes, language, closest_only
        self._look_up = lru_cache(maxsize=200_000)(self._look_up_afresh)

    def _look_up_afresh(self, key: str) -> tuple[list[list[str]], bool]:
        """Each index's translations, and whether a longer phrase starts this way."""
        continues = any(index.has_prefix(f"{key} ") for index in self._indexes)
        return [index.get(key) for index in self._indexes], continues

    def spans(self, tokens: Sequence[Token]) -> list[HeadwordSpan]:
        """All of them, overlapping ones too, by where they start and then by length."""
        if not self._indexes:
            return []
        spellings = [self._spellings(token.text) if token.text else [] for token in tokens]
        found = []
        for start in range(len(tokens)):
            prefixes = ["", _BY_LEMMA]
            for end in range(start, len(tokens)):
                keys = [prefix + spelling for prefix in prefixes for spelling in spellings[end]]
                results = [self._look_up(key) for key in keys]
                if targets := self._merged([lists for lists, _ in results if any(lists)]):
                    found.append(HeadwordSpan(start, end + 1, targets))
                prefixes = [f"{key} " for key, (_, more) in zip(keys, results, strict=True) if more]
                if not prefixes:
                    break
        return found

    def _spellings(self, word: str) -> list[str]:
        """The closest first."""
        lemma = lemmatiser(self._language)
        acronym = acronym_in(word)
        spellings = [acronym, fold(word), fold(lemma(word))]
        if not word.islower():
            spellings.append(fold(lemma(word.lower())))
        if acronym:
            spellings.append(fold(acronym))
        return list(dict.fromkeys(filter(None, spellings)))

    def _merged(self, by_key: list[list[list[str]]]) -> list[str]:
        # In turns, so that the many senses of `leaves` leave room for those of `leave`.
        targets = (
            target
            for lists in zip(*(by_key[:1] if self._closest_only else by_key), strict=True)
            for turn in zip_longest(*lists)
            for target in turn
        )
        return list(dict.fromkeys(filter(None, targets)))


def longest_spans(spans: Iterable[HeadwordSpan]) -> list[HeadwordSpan]:
    """Of those that overlap, the longest, and then the earliest."""
    taken: set[int] = set()
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if taken.isdisjoint(positions := range(span.start, span.end)):
            taken.update(positions)
            kept.append(span)
    return sorted(kept)
