"""Texts that are no translations: blanks, copies, repetitions, and other languages."""

from collections.abc import Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import Indel

from ga_mt.languages import LanguagePair
from ga_mt.text.chunks import ChunkCache
from ga_mt.text.language_id import is_in_another_script, is_likeliest, other_language
from ga_mt.text.morphology import commonness, has_frequencies
from ga_mt.text.protected import without_spans
from ga_mt.text.words import UNSPACED_SCRIPTS, dice, size

_WORDS = ChunkCache(regex.compile(rf"[{UNSPACED_SCRIPTS}]|[^\W\d{UNSPACED_SCRIPTS}]+").findall)
_LOWER_CASE_WORDS = regex.compile(r"(?<![\w#$])[^\W\d\p{Lu}]+(?!\w)").findall
_STUTTER = regex.compile(r"(.{1,6})\1{4}").search
_NEAR_COPY = 0.9
_NEAR_COPY_BY_LETTER = 0.97
_KNOWN_ZIPF, _EVERYDAY_ZIPF = 3.0, 4.5
_LONG_WORD = 30
_LONG_PHRASE = 4
_ALIKE = 0.4
"""Texts that share this much of their words are in one language."""

COPY, REPETITION = "a copy of the source", "a repetition"


@lru_cache(256)
def _words(text: str) -> list[str]:
    return _WORDS.found_in(without_spans(text).casefold().split())


def _repeats(words: list[str], *, slightly: bool = False) -> bool:
    """Whether something is said four times running, or a long phrase three times; or, if
    `slightly`, anything three times. It takes one pass, since a document may be long."""
    if any(_STUTTER(word[:200]) for word in words if len(word) > _LONG_WORD):
        return True
    triples = list(zip(words, words[1:], words[2:], strict=False))
    if not slightly and len(set(triples)) == len(triples):
        return False
    last_seen: dict[tuple[str, str, str], int] = {}
    period = run = 0
    for at, triple in enumerate(triples):
        if slightly and triple[0] == triple[1] == triple[2]:
            return True
        distance = at - last_seen.get(triple, at)
        period, run = distance, run + 1 if distance == period else 1
        last_seen[triple] = at
        needed = 3 if slightly or period >= _LONG_PHRASE else 4
        if period and period + run + 2 >= needed * period:
            return True
    return False


class Degeneracy:
    def __init__(self, source: str, languages: LanguagePair) -> None:
        self._source, self._languages = source, languages
        self._words, self._size = _words(source), size(source)
        self.suspicion = lru_cache(256)(self._suspicion)

    def _suspicion(self, text: str) -> str | None:
        """What the text looks like, although a right translation may look so too."""
        words, source = _words(text), self._words
        is_alike = Indel.normalized_similarity
        if source and (
            is_alike(words, source, score_cutoff=_NEAR_COPY - 1e-6)
            or is_alike(" ".join(words), " ".join(source), score_cutoff=_NEAR_COPY_BY_LETTER)
        ):
            return COPY if self._own_words(source, _KNOWN_ZIPF) else None
        return REPETITION if _repeats(words) and not _repeats(source, slightly=True) else None

    def proof(self, text: str) -> str | None:
        """Why the text cannot be a translation of the source, if the two of them show it."""
        source, suspicion = self._source, self.suspicion(text)
        if any(map(str.isalnum, source)) and not any(map(str.isalnum, text)):
            return "empty of words"
        if "\ufffd" in text and "\ufffd" not in source:
            return "with the replacement character U+FFFD"
        if size(text) > 3 * self._size + 40:
            return "many times too long"
        if suspicion == REPETITION and size(text) > 1.5 * self._size + 15:
            return REPETITION
        if suspicion == COPY and self._is_prose():
            return COPY
        return "in another script" if is_in_another_script(text, source, self._languages) else None

    def _own_words(self, words: Sequence[str], zipf: float) -> int:
        """How many are so common in the source's language, and rarer in the target's."""
        own, other = (commonness(side.code, "small") for side in self._languages.sides)
        if not has_frequencies(self._languages.source.code):
            return len(words) * (len(words) > 2 and len(set(self._languages.sides)) > 1)
        return sum(own(word) >= max(zipf, other(word) + 0.5) for word in words)

    def _is_prose(self) -> bool:
        """A name may have everyday words too, but it gives them capitals."""
        words = _LOWER_CASE_WORDS(without_spans(self._source))
        is_mostly_known = 2 * self._own_words(words, _KNOWN_ZIPF) > len(words)
        return is_mostly_known and bool(self._own_words(words, _EVERYDAY_ZIPF))

    def in_other_languages(self, texts: Sequence[str]) -> list[str]:
        """Identifying a language is slow, so it is done only where the texts fall apart."""
        pivot, target = min(texts), self._languages.target
        usual = set(_words(pivot))
        if not (unlike := [text for text in texts if dice(set(_words(text)), usual) < _ALIKE]):
            return []
        names = {word for word in self._source.split()[1:] if word[0].isupper()}

        def language_of(text: str) -> str | None:
            return other_language(" ".join(w for w in text.split() if w not in names), target)

        suspects = texts if language_of(pivot) else unlike
        found = {text: code for text in suspects if (code := language_of(text))}
        # A passage in a third language may rightly be left as it is.
        quoted = found and other_language(self._source, self._languages.source)
        bad = [text for text, code in found.items() if code != quoted and not self.suspicion(text)]
        is_rest_sound = 2 * len(bad) < len(texts) or any(is_likeliest(target, t) for t in texts)
        return bad if is_rest_sound else []
