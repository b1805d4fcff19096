"""Index a dictionary's headwords, and find them in a source. Both are cut into the same tokens."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple

import regex

from ga_mt.dictionaries.index import Index
from ga_mt.languages import rules_for
from ga_mt.text.casing import fold, lower
from ga_mt.text.morphology import lemmatiser
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import LETTER

_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
# A hyphen counts as a space: `night-train` is `night train`, and `AI-based` holds `AI`.
_TOKEN = regex.compile(
    rf"{LETTER}+(?:(?:['’\u00ad]|(?<=\d)[.,](?=\d)){LETTER}+)*|(?![-‐‑\s{_INVISIBLE}])\X", regex.V1
)
_PLAIN = str.maketrans({"’": "'"} | dict.fromkeys(_INVISIBLE))
_ACRONYM_IN = regex.compile(r"^(\p{Lu}{2,4})(?:'?s)?$").findall
"""`API` for `API`, `APIs` or `API's`."""

# This marks the keys that are made of lemmas. No other key starts with a space.
_BY_LEMMA = " "


class Token(NamedTuple):
    text: str
    """It is normalised but keeps its case, and is empty for a URL, address, tag or placeholder."""
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        return any(character.isalpha() for character in self.text)


def _normalised(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text.translate(_PLAIN)).split()) or text


def tokens_of(source: str) -> list[Token]:
    tokens: list[Token] = []
    start = 0
    for skipped in (*(span for span in protected_spans(source) if span.kind != "number"), None):
        words = _TOKEN.finditer(source, start, skipped.start if skipped else len(source))
        tokens += (Token(_normalised(word[0]), *word.span()) for word in words)
        if skipped:
            tokens.append(Token("", skipped.start, skipped.end))
            start = skipped.end
    return tokens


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
    words = list(map(_normalised, _TOKEN.findall(headword)))
    if words and _ACRONYM_IN(words[0]) == words:
        yield words[0]  # It stays in capitals, or `IT` would translate every `it`.
    elif words:
        yield fold(" ".join(words), language)
    # Words that agree are listed inflected: `nová kniha`, with `nový`, has to match `novou knihu`.
    # English has no such agreement, and `operating system` must not match `operate systems`.
    if len(words) > 1 and rules_for(language).has_agreement:
        yield _BY_LEMMA + fold(" ".join(map(lemmatiser(language), words)), language)


def index_entries(entries: Iterable[DictionaryEntry], language: str) -> Index:
    table: defaultdict[str, dict[str, None]] = defaultdict(dict)
    keys = cache(lambda headword: list(_keys(headword, language)))
    for entry in sorted(entries, key=lambda entry: -entry.weight):
        for key in keys(entry.source):
            table[key][entry.target] = None
    return Index.of(table)


class PhraseFinder:
    """Looks in several indexes as in one, the first one's translations first."""

    def __init__(self, indexes: Sequence[Index], language: str, closest_only: bool) -> None:
        """With `closest_only`, a word that is listed as it stands gets nothing from its lemma."""
        self._indexes, self._language, self._closest_only = indexes, language, closest_only
        self._look_up = lru_cache(maxsize=200_000)(self._look_up_afresh)

    @classmethod
    def of_terms(cls, terms: Sequence[tuple[str, Sequence[str]]], language: str) -> "PhraseFinder":
        entries = [DictionaryEntry(phrase, target) for phrase, own in terms for target in own]
        return cls([index_entries(entries, language)] if terms else [], language, closest_only=True)

    def _look_up_afresh(self, key: str) -> tuple[list[list[str]], bool]:
        """Each index's translations, and whether a longer phrase starts this way."""
        continues = any(index.has_prefix(f"{key} ") for index in self._indexes)
        return [index.get(key) for index in self._indexes], continues

    def spans(self, tokens: Sequence[Token]) -> list[HeadwordSpan]:
        """Find all headwords, overlapping ones too, ordered by their start and then by length."""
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
        """Return the spellings under which a word may be listed, the closest first."""
        lemma = lemmatiser(self._language)
        forms = word, lemma(word), lemma(lower(word, self._language)), *_ACRONYM_IN(word)
        spellings = [*_ACRONYM_IN(word), *(fold(form, self._language) for form in forms)]
        return list(dict.fromkeys(filter(None, spellings)))

    def _merged(self, by_key: list[list[list[str]]]) -> list[str]:
        # The keys take turns, so that the many senses of `leaves` leave room for those of `leave`.
        by_index = zip(*(by_key[:1] if self._closest_only else by_key), strict=True)
        turns = (turn for lists in by_index for turn in zip_longest(*lists))
        return list(dict.fromkeys(target for turn in turns for target in turn if target))


def longest_spans(*groups: Iterable[HeadwordSpan]) -> list[HeadwordSpan]:
    """Where spans overlap, keep the earlier group's, or else the longest, or else the earliest."""
    taken: set[int] = set()
    kept = []
    for span in chain(*(sorted(own, key=lambda s: (s.start - s.end, s.start)) for own in groups)):
        if taken.isdisjoint(positions := range(span.start, span.end)):
            taken.update(positions)
            kept.append(span)
    return sorted(kept)
