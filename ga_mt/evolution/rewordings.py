"""List what other candidates say differently from a text, in groups that must be swapped whole.

"entscheidet nächste Woche" and "wird nächste Woche beschließen" differ in two places, and either
difference alone breaks the sentence. Together they are one rewording.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, reduce
from itertools import accumulate, chain, product
from operator import and_, or_
from typing import NamedTuple

import regex

from ga_mt.text.morphology import stem
from ga_mt.text.words import (
    UNSPACED_SCRIPTS,
    Difference,
    Words,
    bare_words,
    differences,
    split_words,
)

_SENTENCE_ENDS = frozenset(".!?…。！？؟।")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:–—，；：،؛")
_PAIRED_MARKS = frozenset('"„“”«»‚‘’()[]「」『』（）《》')
_IS_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]").match
_NEAR_IN_A_CLAUSE = 2
_NEAR = 1
"""Differences with fewer words between them are linked."""
_REACH = 20
_LONGEST_FUNCTION_WORD = 3


class Change(NamedTuple):
    """`words` take the place of the text's words `start:end`."""

    start: int
    end: int
    words: Words

    @property
    def places(self) -> int:
        """A bit for each word that it replaces, or for the gap that it fills."""
        return (
            _bits(self.start, self.end)
            if self.start == self.end
            else (1 << 2 * self.end) - (2 << 2 * self.start)
        )


Rewording = tuple[Change, ...]


def _bits(start: int, end: int) -> int:
    return (2 << 2 * end) - (1 << 2 * start)


def _begins_or_ends(part: Change, whole: Change) -> bool:
    """Whether a word-for-word replacement is the first or the last part of a longer change."""
    size = len(part.words)
    if size != part.end - part.start or not whole.start <= part.start < part.end <= whole.end:
        return False
    return _has_content(map(str.strip, part.words)) and (
        (part.start == whole.start and part.words == whole.words[:size])
        or (part.end == whole.end and part.words == whole.words[-size:])
    )


def _extent(rewording: Rewording, units: Sequence[int]) -> int:
    """The places of the clauses or sentences that it touches. `units` numbers each gap's."""
    extents = (
        _bits(bisect_left(units, units[c.start]), bisect_right(units, units[c.end]) - 1)
        for c in rewording
    )
    return reduce(or_, extents)


@lru_cache(2**16)
def _width(word: str) -> float:
    """In words. A Chinese word has about two characters, and a mark separates nothing."""
    return 0.5 if _IS_UNSPACED(word) else float(word[:1].isalnum())


def _stems(words: Sequence[str]) -> set[str]:
    """The first letters of each word, and each pair of Chinese characters."""
    found, before = set(), ""
    for word in words:
        if width := _width(word):
            found.add(stem(word))
        if width == 0.5 and before:
            found.add(before + word)
        before = word if width == 0.5 else ""
    return found


def _has_content(stems: Iterable[str]) -> bool:
    """Short words recur by chance, so they say little about what belongs together."""
    return any(len(s) > (1 if _width(s) == 0.5 else _LONGEST_FUNCTION_WORD) for s in stems)


class _Span(NamedTuple):
    start: int
    end: int
    removed: set[str]
    added: set[str]
    growth: int
    """In characters."""
    is_one_sided: bool
    """A pure insertion or deletion."""
    has_mark: bool


class Rewordings:
    """Aligns one text with others, and applies the changes. Spacing alone is no difference."""

    def __init__(self, text: str) -> None:
        self.words = split_words(text)
        self._bare = bare = list(bare_words(text))
        self._offsets = [0.0, *accumulate(map(_width, bare))]
        self._clauses = [0, *accumulate(word in _CLAUSE_ENDS for word in bare)]
        self._sentences = [0, *accumulate(word in _SENTENCE_ENDS for word in bare)]
        self._holders: dict[Rewording, set[int]] = defaultdict(set)
        self._span = cache(self._describe_span)

    @staticmethod
    def changes(text: str, other: str) -> Rewording:
        """The changes that make a text into another, its spacing included."""
        old, new = split_words(text), split_words(other)
        return tuple(Change(a, b, new[c:d]) for a, b, c, d in differences(old, new))

    def groups_to(self, text: str) -> list[Rewording]:
        """The changes that make this text into another, in linked groups."""
        other = split_words(text)
        spans = differences(self.words, other)
        changes = [Change(a, b, other[c:d]) for a, b, c, d in spans]
        return [tuple(changes[at] for at in group) for group in self._linked(other, spans)]

    def apply(self, changes: Iterable[Change], start: int = 0, end: int | None = None) -> str:
        """Write the words `start:end`, with the changes that begin among them."""
        pieces, at, end = list[str](), start, len(self.words) if end is None else end
        for change in sorted(changes):
            if start <= change.start < end or change.start == change.end == end:
                pieces += [*self.words[at : change.start], *change.words]
                at = change.end
        return "".join([*pieces, *self.words[at:end]])

    def describe(self, rewording: Rewording) -> list[tuple[str, str]]:
        """Each change's old and new words."""
        return [("".join(self.words[c.start : c.end]), "".join(c.words)) for c in rewording]

    def moves_an_end(self, rewording: Rewording) -> bool:
        """Whether it joins or splits sentences. Clauses then get lost or doubled too easily."""
        for start, end, words in rewording:
            old, new = self._bare[start:end], [word.strip() for word in words]
            # A change of the last mark alone, as from a full stop to a question mark, moves none.
            both_end = old and new and _SENTENCE_ENDS.issuperset([old[-1], new[-1]])
            if both_end or end == len(self.words):
                old, new = old[:-1], new[:-1]
            if not _SENTENCE_ENDS.isdisjoint(old + new):
                return True
        return False

    def offered_by(self, donors: Iterable[str]) -> list[Rewording]:
        """Each donor's linked changes, and each of its sentences whole.

        Every word of the new sentence must stand, in its place, in some donor that has the whole
        rewording. So a change takes along any other place that all its donors alter too.
        """
        grouped = [self.towards(split_words(donor)) for donor in dict.fromkeys(donors)]
        places = {g: reduce(or_, (c.places for c in g)) for groups in grouped for g in groups}
        holders: dict[Rewording, set[int]] = defaultdict(set)
        by_edge = defaultdict(list)
        for donor, group in ((at, group) for at, groups in enumerate(grouped) for group in groups):
            holders[group].add(donor)
            for change in group:
                by_edge[change.start].append((donor, change))
                by_edge[~change.end].append((donor, change))
        for (part, *others), held in holders.items():
            aligned = () if others else by_edge[part.start] + by_edge[~part.end]
            held.update(donor for donor, change in aligned if _begins_or_ends(part, change))
        touched = [reduce(or_, map(places.__getitem__, groups), 0) for groups in grouped]
        sentences = {group: _extent(group, self._sentences) for group in holders}
        for donor, groups in enumerate(grouped):
            for group, is_least in product(groups, (True, False)):
                whole, held, extent = [group], holders[group] if is_least else {donor}, 0
                for member in whole:
                    held, extent = held & holders[member], extent | sentences[member]
                    needed = reduce(and_, map(touched.__getitem__, held), extent)
                    whole += [g for g in groups if places[g] & needed and g not in whole]
                self._holders[tuple(sorted(chain.from_iterable(whole)))].add(donor)
        return list(self._holders)

    def donors_of(self, rewording: Rewording) -> set[int]:
        """The numbers of the donors that have it, among the distinct ones of `offered_by`."""
        return self._holders.get(rewording, set())

    def towards(self, other: Words) -> list[Rewording]:
        """The changes that make this text into another, apart from its spacing."""
        spans = differences(self._bare, list(map(str.strip, other)))
        changes = [self._change(span, other) for span in spans]
        return [tuple(changes[at] for at in group) for group in self._linked(other, spans)]

    def _change(self, span: Difference, other: Words) -> Change:
        start, end, other_start, other_end = span
        # A word carries the space before it, which may depend on what the change puts there.
        if self.words[end : end + 1] != other[other_end : other_end + 1]:
            end, other_end = end + 1, other_end + 1
        return Change(start, end, other[other_start:other_end])

    def _linked(self, other: Words, differing: Sequence[Difference]) -> list[list[int]]:
        """The differences' numbers, in groups."""
        if len(differing) < 2:
            return [[0]] if differing else []
        spans = [self._span(a, b, other[c:d]) for a, b, c, d in differing]
        group_of = [[at] for at in range(len(spans))]
        for first, second in self._links(spans):
            if group_of[first] is not group_of[second]:
                joined = sorted(group_of[first] + group_of[second])
                for at in joined:
                    group_of[at] = joined
        return [group for at, group in enumerate(group_of) if group[0] == at]

    def _describe_span(self, start: int, end: int, words: Words) -> _Span:
        old, new = self._bare[start:end], list(map(str.strip, words))
        removed, added = _stems(old), _stems(new)
        return _Span(
            start,
            end,
            removed - added,
            added - removed,
            sum(map(len, new)) - sum(map(len, old)),
            bool(removed) != bool(added),
            not _PAIRED_MARKS.isdisjoint(old + new),
        )

    def _links(self, spans: Sequence[_Span]) -> Iterable[tuple[int, int]]:
        clauses, sentences = self._clauses, self._sentences
        # Links reach no further than so many differences, which keeps a document's cost linear.
        for to, second in enumerate(spans):
            is_near = True
            for at in range(to - 1, max(0, to - _REACH) - 1, -1):
                first = spans[at]
                is_near = is_near and self._are_near(first.end, second.start)
                moved = first.removed & second.added | first.added & second.removed
                if (
                    is_near
                    or (first.has_mark and second.has_mark)
                    or (
                        moved
                        and (clauses[first.end] == clauses[second.start] or _has_content(moved))
                    )
                ):
                    yield at, to
        for at, span in enumerate(spans):
            if span.is_one_sided:
                # What is added here is probably said in other words where the text gets shorter.
                units = sentences if _has_content(span.added | span.removed) else clauses
                opposite = [
                    (max(span.start - other.end, other.start - span.end), to)
                    for to in range(max(0, at - _REACH), min(len(spans), at + _REACH))
                    if (other := spans[to]).growth * span.growth < 0
                    and units[min(span.end, other.end)] == units[max(span.start, other.start)]
                ]
                if opposite:
                    yield at, min(opposite)[1]

    def _are_near(self, end: int, start: int) -> bool:
        same_clause = self._clauses[end] == self._clauses[start]
        limit = _NEAR_IN_A_CLAUSE if same_clause else _NEAR
        return self._offsets[start] - self._offsets[end] < limit

    def conflict(self, first: Rewording, second: Rewording) -> bool:
        """Whether two rewordings may not be made together."""
        together = self.donors_of(first) & self.donors_of(second)
        for left, right in map(sorted, product(first, second)):
            if left.end >= right.start or self._are_near(left.end, right.start):
                return True
            if not together and self._clauses[left.end] == self._clauses[right.start]:
                return True
        return False

    def share_a_sentence(self, first: Rewording, second: Rewording) -> bool:
        return any(
            self._sentences[a.start] == self._sentences[b.start] for a in first for b in second
        )
