"""List what other candidates say differently from a text, in groups that must be swapped whole.

"entscheidet nächste Woche" and "wird nächste Woche beschließen" differ in two places, and either
difference alone breaks the sentence. Together they are one rewording.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import accumulate, chain, product
from operator import and_, or_
from typing import NamedTuple

import regex

from ga_mt.text.words import UNSPACED_SCRIPTS, Words, bare_words, differences, split_words

_SENTENCE_ENDS = frozenset(".!?…。！？؟।")
_CLAUSE_ENDS = _SENTENCE_ENDS | frozenset(",;:–—，；：،؛")
_PAIRED_MARKS = frozenset('"„“”«»‚‘’()[]「」『』（）《》')
_IS_UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]").match
_NEAR_IN_A_CLAUSE = 2
_NEAR = 1
"""Differences with fewer words between them are linked."""
_LONGEST_FUNCTION_WORD = 3


class Change(NamedTuple):
    """`words` take the place of the text's words `start:end`."""

    start: int
    end: int
    words: Words

    @property
    def places(self) -> int:
        """A bit for each word that it replaces, or for the gap that it fills."""
        is_insertion = self.start == self.end
        return 1 << 2 * self.start if is_insertion else (1 << 2 * self.end) - (2 << 2 * self.start)


Rewording = tuple[Change, ...]


def changes_between(text: str, other: str, start: int = 0) -> Rewording:
    """The changes that make a text into another, its spacing included. `start` is the number of
    its first word."""
    old, new = split_words(text), split_words(other)
    return tuple(Change(start + a, start + b, new[c:d]) for a, b, c, d in differences(old, new))


def _begins_or_ends(part: Change, whole: Change) -> bool:
    """Whether a word-for-word replacement is the first or the last part of a longer change."""
    size = len(part.words)
    if size != part.end - part.start or not whole.start <= part.start < part.end <= whole.end:
        return False
    # A short word stands there by chance too often.
    return len("".join(part.words).strip()) > _LONGEST_FUNCTION_WORD and (
        (part.start == whole.start and part.words == whole.words[:size])
        or (part.end == whole.end and part.words == whole.words[-size:])
    )


def _extent(rewording: Rewording, units: Sequence[int]) -> int:
    """The places of the clauses or sentences that it touches. `units` numbers each gap's."""
    gaps = ((bisect_left(units, units[a]), bisect_right(units, units[b])) for a, b, _ in rewording)
    return reduce(or_, ((2 << 2 * (stop - 1)) - (1 << 2 * start) for start, stop in gaps))


@lru_cache(2**16)
def _width(word: str) -> float:
    """In words. A Chinese word has about two characters, and a mark separates nothing."""
    return 0.5 if _IS_UNSPACED(word) else float(word[:1].isalnum())


class Rewordings:
    """Aligns one text with others, and applies the changes. Spacing alone is no difference."""

    def __init__(self, text: str) -> None:
        self.words = split_words(text)
        self._bare = bare = list(bare_words(text))
        self._offsets = [0.0, *accumulate(map(_width, bare))]
        self._clauses = [0, *accumulate(word in _CLAUSE_ENDS for word in bare)]
        self._sentences = [0, *accumulate(word in _SENTENCE_ENDS for word in bare)]
        self._holders: dict[Rewording, set[int]] = defaultdict(set)

    def groups_to(self, text: str) -> list[Rewording]:
        """The changes that make this text into another, in linked groups."""
        return self._linked(changes_between("".join(self.words), text))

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
        changes = []
        for start, end, other_start, other_end in differences(self._bare, [*map(str.strip, other)]):
            # A word carries the space before it, which may depend on what the change puts there.
            more = self.words[end : end + 1] != other[other_end : other_end + 1]
            changes.append(Change(start, end + more, other[other_start : other_end + more]))
        return self._linked(changes)

    def _linked(self, changes: Sequence[Change]) -> list[Rewording]:
        """Join the changes that are near each other, and those between two changed marks of a
        pair. What else belongs together, only the other candidates can show."""
        groups: list[list[Change]] = []
        is_open = False
        for change in changes:
            if groups and (is_open or self._are_near(groups[-1][-1].end, change.start)):
                groups[-1].append(change)
            else:
                groups.append([change])
            sides = self._bare[change.start : change.end], map(str.strip, change.words)
            is_open ^= any(sum(word in _PAIRED_MARKS for word in side) % 2 for side in sides)
        return list(map(tuple, groups))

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
