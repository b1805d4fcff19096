"""A text's content words and their stems, in any language and with no model."""

import sys
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ga_mt.languages import Language
from ga_mt.text.chunks import ChunkCache
from ga_mt.text.morphology import commonness, known_lemmas
from ga_mt.text.protected import without_spans

_RUNS = regex.compile(
    r"(\p{Han}+)|([\p{Katakana}ー]+|[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+)", regex.V1
).findall
_IS_DENSE = regex.compile(r"[\p{Han}\p{Katakana}\p{Hangul}]").match
_HAS_NO_ACCENTS = regex.compile(r"[\p{Han}\p{Katakana}]").match
_ACCENT = regex.compile(r"\p{Mn}")
_FUNCTION_WORD_ZIPF = 5.6
_LONGEST_ENDING = 3


def content_words(text: str, language: Language) -> list[str]:
    """The words that are neither very short nor very common. Equal words share their memory."""
    return _by_chunk(language).found_in(without_spans(text).split())


@cache
def _by_chunk(language: Language) -> ChunkCache:
    def find(chunk: str) -> list[str]:
        runs = _RUNS(unicodedata.normalize("NFC", chunk))
        words = (word for han, other in runs for word in (_cut(han, language) if han else [other]))
        return [sys.intern(word) for word in words if _is_content(word, language.code)]

    return ChunkCache(find)


def _is_content(word: str, code: str) -> bool:
    shortest = 2 if _IS_DENSE(word) else 3 if word[0].isupper() else 4
    return len(word) >= shortest and commonness(code, "small")(word) < _FUNCTION_WORD_ZIPF


def _cut(run: str, language: Language) -> Iterator[str]:
    """Take the longest known word each time. Rare characters that are left over spell a name."""
    zipf, name, at = commonness(language.code, "small"), "", 0
    while at < len(run):
        word = next((run[at : at + n] for n in (4, 3, 2) if zipf(run[at : at + n]) > 1), run[at])
        at += len(word)
        if len(word) == 1 and zipf(word) < _FUNCTION_WORD_ZIPF:
            name += word
        else:
            yield from filter(None, [name, word])
            name = ""
    yield from filter(None, [name])


def lemmas_of(texts: Iterable[Iterable[str]], language: Language) -> dict[str, str]:
    """Map each word to its lemma. One that the dictionary lacks, such as a name, goes with the
    shortest known word of its stem, or else by its stem."""
    known, stems = known_lemmas(language.code), stems_of(texts)
    lemmas = {w: lemma.casefold() for w in stems if (lemma := known(w) or known(w.lower()))}
    by_stem = {stems[word]: lemma for word, lemma in reversed(lemmas.items())}
    return {word: lemmas.get(word) or by_stem.get(stem, stem) for word, stem in stems.items()}


def stems_of(texts: Iterable[Iterable[str]]) -> dict[str, str]:
    """Give one stem to the words that differ only in case, accents or a short ending."""
    by_prefix: dict[str, str] = {}
    stems = {}
    for word in sorted(sorted(set[str]().union(*texts)), key=len):
        prefixes = _prefixes(word)
        stem = stems[word] = next(filter(None, map(by_prefix.get, prefixes)), prefixes[0])
        for prefix in prefixes:
            by_prefix.setdefault(prefix, stem)
    return stems


def _prefixes(word: str) -> list[str]:
    """The word without case and accents, and then without ever longer endings."""
    if word.isascii():
        bare = word.lower()
    elif _HAS_NO_ACCENTS(word):
        bare = word
    else:
        bare = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))
    shortest = max(3 if len(bare) <= 5 else 4, len(bare) - _LONGEST_ENDING)
    return [bare, *[bare[:n] for n in range(len(bare) - 1, shortest - 1, -1)]]
