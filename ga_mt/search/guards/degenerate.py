"""Outputs that are not translations: blanks, copies, repetitions, and other languages."""

from collections.abc import Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import Indel

from ga_mt.languages import LanguagePair
from ga_mt.text.language_id import is_likeliest, other_language
from ga_mt.text.protected import without_spans
from ga_mt.text.words import UNSPACED_SCRIPTS, size

_WORDS = regex.compile(rf"[{UNSPACED_SCRIPTS}]|[^\W\d{UNSPACED_SCRIPTS}]+").findall
_STUTTER = regex.compile(r"(.{1,6})\1{4}").search
_NEAR_COPY = 0.9
_NEAR_COPY_BY_LETTER = 0.97
_HASHTAG = regex.compile(r"#\w+")
_LONGEST_NAME = 8
_LONG_WORD = 30
_LONG_PHRASE = 4
_TOO_LONG = 3
_SLACK = 40
_ALIKE = 0.4
"""Texts that share this much of their words are in one language."""


@lru_cache(256)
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


def _is_prose(source: str, languages: LanguagePair) -> bool:
    """Whether a short source has an everyday word that the target language does not share."""
    import wordfreq

    words = _WORDS(without_spans(_HASHTAG.sub("", source)))
    if len(words) <= 3 and not any(word[0].islower() for word in words[1:]):
        return False
    codes = languages.source.code, languages.target.code
    if not set(codes) <= wordfreq.available_languages().keys() - {"zh", "ja", "ko"}:
        return True
    zipfs = ([wordfreq.zipf_frequency(word, code, "small") for code in codes] for word in words)
    return any(own >= 4.5 and own - other > 1 for own, other in zipfs)


class DegeneracyTest:
    def __init__(self, source: str, candidates: Sequence[str], languages: LanguagePair) -> None:
        self._source = _words(source)
        self._is_blank = not self._source and not any(map(str.isalnum, source))
        self._copies_count = bool(self._source) and languages.source != languages.target
        if self._copies_count and len(self._source) <= _LONGEST_NAME:
            # A name or a code is often its own translation; then most candidates say so.
            copies = sum(self._is_copy(_words(text)) for text in candidates)
            self._copies_count = 2 * copies <= len(candidates) or _is_prose(source, languages)

    def _is_copy(self, words: list[str]) -> bool:
        letters = " ".join(words), " ".join(self._source)
        return bool(
            Indel.normalized_similarity(words, self._source, score_cutoff=_NEAR_COPY - 1e-6)
            or Indel.normalized_similarity(*letters, score_cutoff=_NEAR_COPY_BY_LETTER)
        )

    def __call__(self, text: str) -> bool:
        words = _words(text)
        if not words and not self._is_blank and not any(map(str.isalnum, text)):
            return True
        if self._copies_count and self._is_copy(words):
            return True
        return _repeats(words) and not _repeats(self._source, slightly=True)


def unfit_among(texts: Sequence[str], source: str, languages: LanguagePair) -> dict[str, str]:
    """Texts that give way to the others, each with the reason. Never all of them."""
    limit = _TOO_LONG * size(source) + _SLACK
    unfit: dict[str, str] = {}

    def set_aside(bad: Sequence[str], reason: str) -> None:
        if len(bad) + len(unfit) < len(texts):
            unfit.update(dict.fromkeys(bad, reason))

    set_aside([t for t in texts if 3 * len(t) > limit and size(t) > limit], "many times too long")
    rest = [text for text in texts if text not in unfit]
    set_aside(_in_other_languages(rest, source, languages), "in another language")
    garbled = [t for t in texts if t not in unfit and "\ufffd" in t and "\ufffd" not in source]
    set_aside(garbled, "with the replacement character U+FFFD")
    return unfit


def _in_other_languages(texts: Sequence[str], source: str, languages: LanguagePair) -> list[str]:
    """Identifying a language is slow, so it is done only where the texts fall apart."""
    first, target = set(_words(texts[0])), languages.target

    def is_unlike_first(text: str) -> bool:
        own = set(_words(text))
        return 2 * len(own & first) < _ALIKE * (len(own) + len(first))

    if not (unlike := list(filter(is_unlike_first, texts[1:]))):
        return []
    names = {word for word in source.split()[1:] if word[0].isupper()}

    def language_of(text: str) -> str | None:
        return other_language(" ".join(w for w in text.split() if w not in names), target)

    suspects = texts if language_of(texts[0]) else unlike
    found = {text: code for text in suspects if (code := language_of(text))}
    # A passage in a third language may rightly be left as it is.
    quoted = found and other_language(source, languages.source)
    bad = [text for text, code in found.items() if code != quoted]
    is_rest_sound = 2 * len(bad) < len(texts) or any(is_likeliest(target, t) for t in texts)
    return bad if is_rest_sound else []
