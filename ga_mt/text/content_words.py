"""A text's words and their stems, in any language and with no model."""

import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import regex

from ga_mt.languages import Language
from ga_mt.text.chunks import ChunkCache
from ga_mt.text.morphology import commonness, known_lemmas, stem
from ga_mt.text.protected import without_spans

_RUNS = regex.compile(
    r"(\p{Han}+)|([\p{Katakana}ー]+|[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+)", regex.V1
).findall
_IS_DENSE = regex.compile(r"[\p{Han}\p{Katakana}\p{Hangul}]").match
_IS_HANGUL = regex.compile(r"\p{Hangul}").match
_PIECES = regex.compile(r"(?=(\p{Han}{2}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4}))").findall
_JOINS_PARTICLES_IN_FRONT = regex.compile(r"[\p{Arabic}\p{Hebrew}]{5}").match
_FUNCTION_WORD_ZIPF = 5.6


def plain_words(text: str, language: Language) -> list[str]:
    """The runs of letters outside markup. Equal words share their memory."""
    return _by_chunk(language).found_in(without_spans(text).split())


@cache
def _by_chunk(language: Language) -> ChunkCache:
    def find(chunk: str) -> list[str]:
        runs = _RUNS(unicodedata.normalize("NFC", chunk))
        words = (word for han, other in runs for word in (_cut(han, language) if han else [other]))
        return list(map(sys.intern, words))

    return ChunkCache(find)


@lru_cache(2**14)
def is_content(word: str, language: Language) -> bool:
    """Whether a word is neither very short nor very common."""
    shortest = 2 if _IS_DENSE(word) or word[0].isupper() else 4
    return len(word) >= shortest and commonness(language.code, "small")(word) < _FUNCTION_WORD_ZIPF


def possible_terms(text: str, language: Language) -> set[str]:
    """What may be a term in a source. Without spaces, it may begin at any character."""
    zipf = commonness(language.code, "small")
    words = [word for word in plain_words(text, language) if len(word) > 2 or _IS_DENSE(word)]
    return {word for word in [*words, *_PIECES(text)] if zipf(word) < 6}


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


def lemmas_of(words: Iterable[str], language: Language) -> dict[str, str]:
    """Map each word to its lemma. One that the dictionary lacks, such as a name, goes with the
    shortest known word of its stem, or else by its stem."""
    known, stems = known_lemmas(language.code).get, stems_of(words)
    lemmas = {w: lemma.casefold() for w in stems if (lemma := known(w) or known(w.lower()))}
    by_stem = {stems[word]: lemma for word, lemma in reversed(lemmas.items())}
    return {word: lemmas.get(word) or by_stem.get(own, own) for word, own in stems.items()}


def stems_of(words: Iterable[str]) -> dict[str, str]:
    """Give one stem to the words that differ only in case, accents or an ending. A long ending or
    a particle counts if it follows two stems that other words share."""
    bare = {w: w if _IS_DENSE(w) else stem(w, None) for w in sorted(sorted(set(words)), key=len)}
    cuts = [(word[:n], word[n:]) for word in set(bare.values()) for n in _stem_lengths(word)]
    heads = Counter(head for head, _ in cuts)
    endings = Counter(ending for head, ending in cuts if heads[head] > 1)
    by_head: dict[str, str] = {}
    stems = {}
    for word, own in bare.items():
        short = 1 if _IS_HANGUL(word) else 0 if _IS_DENSE(word) else 3
        found = [
            own[:n] for n in _stem_lengths(own) if len(own) - n <= short or endings[own[n:]] > 1
        ]
        fronted = [own[1:]] if _JOINS_PARTICLES_IN_FRONT(own) else []
        stems[word] = next(filter(None, map(by_head.get, found + fronted)), own)
        for head in found:
            by_head.setdefault(head, stems[word])
    return stems


def _stem_lengths(word: str) -> range:
    shortest = 2 if _IS_DENSE(word) else 3 if len(word) <= 5 else 4
    return range(len(word), max(min(shortest, len(word)), len(word) - 4) - 1, -1)
