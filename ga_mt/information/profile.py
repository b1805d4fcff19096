"""A text's words with their surprisals, and what the two kinds of language model share."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import regex

from ga_mt.text.words import UNSPACED_SCRIPTS

_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]\p{{M}}*|[^\s{UNSPACED_SCRIPTS}]+")


@dataclass(frozen=True)
class Profile:
    words: list[str]
    bits: list[float]


def words_and_tokens(text: str, offsets: Sequence[tuple[int, int]]) -> list[tuple[str, range]]:
    """Each word with its tokens. Words that one token covers count as one."""
    spans = [match.span() for match in _WORD.finditer(text)]
    if not spans or not offsets:
        return []
    ends = [end for _, end in spans]
    # A token belongs to the word it starts in, or, if it starts in a space, to the next one.
    owners = [min(bisect_right(ends, start), len(spans) - 1) for start, _ in offsets]
    firsts = [at for at, owner in enumerate(owners) if at == 0 or owner != owners[at - 1]]
    starts = [0, *(spans[owners[first]][0] for first in firsts[1:]), len(text)]
    tokens = pairwise([*firsts, len(offsets)])
    return [
        (text[start:end].strip(), range(*own))
        for (start, end), own in zip(pairwise(starts), tokens, strict=True)
    ]


def documents_of(ids: Sequence[str]) -> list[range]:
    """The lines of each document: a run of lines with one id."""
    sizes = [len(list(run)) for _, run in groupby(ids)]
    return [range(*bounds) for bounds in pairwise([0, *accumulate(sizes)])]


def as_one_text(lines: Sequence[str]) -> str:
    return " ".join(filter(None, map(str.strip, lines)))


def split_by_line(whole: Profile, lines: Sequence[str]) -> list[Profile]:
    """Hand the words of `as_one_text(lines)` back to their lines."""
    profiles = [Profile([], []) for _ in lines]
    ends = list(accumulate(len("".join(line.split())) for line in lines))
    offset = 0
    for word, bits in zip(whole.words, whole.bits, strict=True):
        profile = profiles[bisect_right(ends, offset)]
        profile.words.append(word)
        profile.bits.append(bits)
        offset += len("".join(word.split()))
    return profiles
