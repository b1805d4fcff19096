"""Split a text into words that join back into the same bytes.

A word carries the white space before it, so `"".join(split_words(text)) == text`. A URL,
a handle, a tag, a placeholder or a number is one word, so no edit can cut it.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence, Set
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from ga_mt.text.chunks import ChunkCache
from ga_mt.text.protected import GROUPED_NUMBER, NUMBER_MARKS, VERBATIM

Words = tuple[str, ...]

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{UNSPACED_SCRIPTS}]]"
# A Thai or Lao syllable is not cut from its leading or trailing vowel.
_CLUSTER = r"[เ-ไເ-ໄ]?(?=\S)\X[ะาๅະາ]*"
_JOINT = rf"[-'’\u200c\u200d\xad]|(?<=\d)[{NUMBER_MARKS}](?=\d)"
_PLAIN = rf"{GROUPED_NUMBER}|#?{LETTER}+(?:(?:{_JOINT}){LETTER}+)*|{_CLUSTER}"
_WORDS = regex.compile(rf"\s*(?:{VERBATIM}|{_PLAIN})(?:\s+\Z)?|\s+", regex.V1).findall
_IS_ONE_WORD = re.compile(r" ?[A-Za-zÀ-ÖØ-öø-ɏЀ-џ]+").fullmatch
_WORDS_BY_CHUNK = ChunkCache(lambda chunk: [chunk] if _IS_ONE_WORD(chunk) else _WORDS(chunk))
_CHUNKS = re.compile(r"\s*\S+(?:(?<=\d)\s\d{3}\S*)*(?:\s+\Z)?|\s+").findall
"""A number such as 1 000 stays in one chunk."""
_IS_LETTER = regex.compile(LETTER, regex.V1).match
is_unspaced = regex.compile(rf"[{UNSPACED_SCRIPTS}\u3000-\u303f\uff00-\uffef]").match
_DENSE = regex.compile(r"[\p{Han}\p{Hangul}]").findall
_MAY_BE_DENSE = re.compile("[\u1100-\u11ff\u2e80-\U0003ffff]").search
_LONGEST_BY_SUBSEQUENCE = 4000
"""In words. The longest common subsequence takes quadratic memory, and Levenshtein's does not."""
_CLOSING = frozenset(".,;:!?)]}%…")
_OPENING = frozenset("([{„‚¿¡")


class Phrase(NamedTuple):
    """Some words where they stand in a text."""

    before: str
    phrase: str
    after: str

    @property
    def text(self) -> str:
        return "".join(self)

    @property
    def span(self) -> tuple[int, int]:
        return len(self.before), len(self.before) + len(self.phrase)

    @property
    def opens_a_compound(self) -> bool:
        return would_fuse(self.phrase, self.after) or self.after.startswith("-")

    @classmethod
    def at(cls, text: str, start: int, end: int) -> "Phrase":
        return cls(text[:start], text[start:end], text[end:])


class Difference(NamedTuple):
    """Words `start:end` of one text stand where another has `other_start:other_end`."""

    start: int
    end: int
    other_start: int
    other_end: int


@lru_cache(256)  # Guards, alignment and provenance all split the same few candidates.
def split_words(text: str) -> Words:
    if "`" in text or "<" in text or "{" in text:  # These open spans that may hold spaces.
        return tuple(_WORDS(text))
    return tuple(_WORDS_BY_CHUNK.found_in(_CHUNKS(text)))


def word_offsets(words: Sequence[str]) -> list[int]:
    """Where each word starts in their text, and where the last one ends."""
    return [0, *accumulate(map(len, words))]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends, without its white space."""
    pairs = zip(words := split_words(text), word_offsets(words), strict=False)
    return [(at + len(_leading_space(word)), at + len(word.rstrip())) for word, at in pairs]


@lru_cache(256)
def bare_words(text: str) -> Words:
    """The words without their white space."""
    return tuple(map(str.strip, split_words(text)))


@lru_cache(256)
def size(text: str) -> int:
    """A length that is comparable between scripts: a Chinese character says about three letters."""
    return len(text) + (2 * len(_DENSE(text)) if not text.isascii() and _MAY_BE_DENSE(text) else 0)


def dice(first: Set[object], second: Set[object]) -> float:
    """How much two sets of words or n-grams share, from 0 to 1."""
    return 2 * len(first & second) / (len(first) + len(second)) if first or second else 1.0


def differences(words: Sequence[str], other: Sequence[str]) -> list[Difference]:
    """The spans that differ, in order, between the words that the texts share."""
    if len(words) > _LONGEST_BY_SUBSEQUENCE:
        edits = Levenshtein.editops(words, other, score_hint=len(words) // 100)
    else:
        edits = Indel.editops(words, other)
    found = []
    start = other_start = 0
    for a, b, length in edits.as_matching_blocks():
        if a != start or b != other_start:
            found.append(Difference(start, a, other_start, b))
        start, other_start = a + length, b + length
    return found


def carried_over(cuts: Sequence[int], words: Sequence[str], other: Sequence[str]) -> list[int]:
    """Find the places between another text's words that match some places between these."""
    spans, found = differences(words, other), []
    starts = [span.start for span in spans]
    for cut in cuts:
        if (before := bisect_left(starts, cut) - 1) < 0:
            found.append(cut)
            continue
        start, end, other_start, other_end = spans[before]
        inside = other_start + (other_end - other_start) * (cut - start) // max(1, end - start)
        found.append(other_end + cut - end if cut >= end else inside)
    return found


def words_of(texts: Sequence[str]) -> list[str]:
    """The distinct bare words, in an order that no hash decides."""
    return list(dict.fromkeys(word.strip() for text in texts for word in split_words(text)))


def would_fuse(left: str, right: str) -> bool:
    """Whether two words would read as one when joined."""
    return bool(_IS_LETTER(right[:1]) and _IS_LETTER(left[-1:])) and left[-2:-1] != "\\"


def _gap(left: str, right: str) -> str:
    if left[-1] in _OPENING or right[0] in _CLOSING:
        return ""
    return "" if is_unspaced(left[-1]) or is_unspaced(right[0]) else " "


def _leading_space(word: str) -> str:
    return word[: len(word) - len(word.lstrip())]


def splice(words: Words, start: int, end: int, phrase: str) -> Words:
    """Put a bare phrase, or nothing, in place of `words[start:end]`.

    Only the spaces at the span's two edges can change with it.
    """
    before, after = "".join(words[:start]), "".join(words[end:])
    rest = after.lstrip()
    space_before = _leading_space(words[start]) if start < len(words) else ""
    space_after = _leading_space(after)
    if not phrase:
        gap = space_after if space_before else ""
        if before and rest and not gap and (would_fuse(before, rest) or space_after):
            gap = _gap(before, rest) if before[-1] in _CLOSING or would_fuse(before, rest) else ""
        return split_words(before + gap + rest)
    inserting = start == end
    if before and (inserting or phrase[0] in _CLOSING or would_fuse(before, phrase)):
        space_before = _gap(before, phrase) and (space_before or " ")
    if rest and not space_after and (inserting or would_fuse(phrase, rest)):
        space_after = _gap(phrase, rest)
    return split_words(before + space_before + phrase + space_after + rest)


def with_space(word: str) -> str:
    """Give a bare word the space that it needs after another, in a language with spaces."""
    return word if word[0] in _CLOSING else f" {word}"


def join_words(words: Sequence[str]) -> str:
    """Join words from anywhere, some of them empty, without fusing two into one."""
    text = ""
    for word in filter(None, words):
        text += f" {word}" if word[0] != " " and text and would_fuse(text, word) else word
    return text.strip()
