"""Outputs that are not translations: blanks, copies of the source, and runaway repetitions."""

from collections.abc import Sequence

import regex
from rapidfuzz.distance import Indel

from ga_mt.languages import LanguagePair
from ga_mt.text.protected import without_spans
from ga_mt.text.words import UNSPACED_SCRIPTS

_WORDS = regex.compile(rf"[{UNSPACED_SCRIPTS}]|[^\W\d{UNSPACED_SCRIPTS}]+").findall
_STUTTER = regex.compile(r"(.{1,6})\1{4}").search
_NEAR_COPY = 0.9
_NEAR_COPY_BY_LETTER = 0.97
_LONG_WORD = 30
_LONG_PHRASE = 4


def _words(text: str) -> list[str]:
    return _WORDS(without_spans(text).casefold())


def _repeats(words: list[str], *, slightly: bool = False) -> bool:
    """Whether something is said four times running, or a long phrase three times; or, if
    `slightly`, anything three times. One pass, since a document may be long."""
    if any(len(word) > _LONG_WORD and _STUTTER(word[:200]) for word in words):
        return True
    last_seen: dict[tuple[str, str, str], int] = {}
    period = run = 0
    for at, triple in enumerate(zip(words, words[1:], words[2:], strict=False)):
        if slightly and triple[0] == triple[1] == triple[2]:
            return True
        distance = at - last_seen.get(triple, at)
        period, run = distance, run + 1 if distance == period else 1
        last_seen[triple] = at
        needed = 3 if slightly or period >= _LONG_PHRASE else 4
        if period and period + run + 2 >= needed * period:
            return True
    return False


class DegeneracyTest:
    def __init__(self, source: str, candidates: Sequence[str], languages: LanguagePair) -> None:
        self._source = _words(source)
        self._is_blank = not self._source and not any(map(str.isalnum, source))
        written = _WORDS(without_spans(source))
        is_prose = len(written) > 3 or any(word[0].islower() for word in written[1:])
        self._copies_count = bool(self._source) and languages.source != languages.target
        if self._copies_count and not is_prose:
            # A name or a code is often its own translation; then most candidates say so.
            copies = sum(self._is_copy(_words(text)) for text in candidates)
            self._copies_count = 2 * copies <= len(candidates)

    def _is_copy(self, words: list[str]) -> bool:
        by_letter = Indel.normalized_similarity(" ".join(words), " ".join(self._source))
        by_word = Indel.normalized_similarity(words, self._source)
        return bool(by_word >= _NEAR_COPY or by_letter >= _NEAR_COPY_BY_LETTER)

    def __call__(self, text: str) -> bool:
        words = _words(text)
        if not words and not self._is_blank and not any(map(str.isalnum, text)):
            return True
        if self._copies_count and self._is_copy(words):
            return True
        return _repeats(words) and not _repeats(self._source, slightly=True)
