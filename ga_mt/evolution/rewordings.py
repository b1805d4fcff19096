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
from rapidfuzz.distance import Indel

from ga_mt.text.protected import protected_spans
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
_STEM = 5
_LONGEST_FUNCTION_WORD = 3


class Change(NamedTuple):
    """`words` take the place of the text's words `start:end`."""

    start: int
    end: int
    words: Words

    @property
    def places(self) -> int:
        """A bit for each word that it covers, and for each gap beside or between them."""
        return _bits(self.start, self.end)


Rewording = tuple[Change, ...]


def _bits(start: int, end: int) -> int:
    return (2 << 2 * end) - (1 << 2 * start)


def _begins_or_ends(part: Change, whole: Change) -> bool:
    """Whether a word-for-word replacement is the first or the last part of a longer change."""
    size = len(part.words)
    if size != part.end - part.start or not whole.start <= part.start < part.end <= whole.end:
        return False
    if not all(_has_content([word.strip()]) for word in part.words):
        return False
    return (part.start == whole.start and part.words == whole.words[:size]) or (
        part.end == whole.end and part.words == whole.words[-size:]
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
            found.add(word[:_STEM].casefold())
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
        has_spans = protected_spans(text)
        self._protected = [at for at, w in enumerate(bare) if has_spans and protected_spans(w)]
        self._holders: dict[Rewording, set[int]] = defaultdict(set)
        self._span = cache(self._describe_span)
        self.by_text: dict[str, Rewording] = {}
        """Maps the result of each offered rewording to that rewording."""

    def changes_to(self, text: str) -> Rewording:
        """The changes that make this text into another, its spacing included."""
        other = split_words(text)
        return tuple(Change(a, b, other[c:d]) for a, b, c, d in differences(self.words, other))

    def apply(self, changes: Iterable[Change]) -> str:
        words = list(self.words)
        for start, end, given in sorted(changes, reverse=True):
            words[start:end] = given
        return "".join(words)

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

    def only_adds(self, rewording: Rewording) -> bool:
        """Whether it brings in a content word, and takes no word out."""
        old = _stems([word for c in rewording for word in self._bare[c.start : c.end]])
        new = _stems([word.strip() for c in rewording for word in c.words])
        return _has_content(new - old) and not old - new

    def offered_by(self, donors: Iterable[str]) -> list[Rewording]:
        """Each donor's linked changes, and each of its sentences whole.

        If every donor that makes a change also alters some other place in the clause, nothing
        shows that the change can stand alone, so it takes that alteration along. That reaches to
        the whole sentence if only one donor makes the change, or if no other alters that place.
        """
        grouped = [self.towards(self._with_spans(donor)) for donor in dict.fromkeys(donors)]
        places = {g: reduce(or_, (c.places for c in g)) for groups in grouped for g in groups}
        holders: dict[Rewording, set[int]] = defaultdict(set)
        for donor, groups in enumerate(grouped):
            for group in groups:
                holders[group].add(donor)
        by_edge = defaultdict(list)
        for donor, groups in enumerate(grouped):
            for change in (change for group in groups for change in group):
                by_edge["start", change.start].append((donor, change))
                by_edge["end", change.end].append((donor, change))
        for (part, *others), held in holders.items():
            aligned = () if others else by_edge["start", part.start] + by_edge["end", part.end]
            held.update(donor for donor, change in aligned if _begins_or_ends(part, change))
        touched = [reduce(or_, map(places.__getitem__, groups), 0) for groups in grouped]
        sentences = {group: _extent(group, self._sentences) for group in holders}
        needed = {}
        for group, held in holders.items():
            by_all = reduce(and_, (touched[donor] for donor in held), sentences[group])
            if len(held) > 1:
                by_others = reduce(or_, (t for at, t in enumerate(touched) if at not in held), 0)
                by_all &= _extent(group, self._clauses) | ~by_others
            needed[group] = by_all
        for donor, groups in enumerate(grouped):
            placed = [(group, places[group]) for group in groups]
            for group, needs in product(groups, (needed, sentences)):
                whole = [group]
                for member in whole:
                    wanted = needs[member]
                    whole += [g for g, own in placed if own & wanted and g not in whole]
                self._holders[tuple(sorted(chain.from_iterable(whole)))].add(donor)
        self.by_text = {self.apply(rewording): rewording for rewording in self._holders}
        return list(self._holders)

    def donors_of(self, rewording: Rewording) -> set[int]:
        """The numbers of the donors that have it, among the distinct ones of `offered_by`."""
        return self._holders.get(rewording, set())

    def _with_spans(self, donor: str) -> Words:
        """The donor with this text's URLs, numbers and the like where it has mangled or lost them.
        The guards refuse such a loss, which must not lock the words on either side."""
        other = split_words(donor)
        lost = [at for at in self._protected if self._bare[at] not in donor]
        spans = differences(self._bare, [word.strip() for word in other]) if lost else []
        for start, end, other_start, other_end in reversed(spans):
            inside = [at for at in lost if start <= at < end]
            if len(inside) != 1 or end - start == 1:
                continue
            word = self.words[at := inside[0]]
            first, last = other_start + at - start, other_end - (end - at - 1)
            in_place = "".join(other[first:last])
            is_dropped = first == last and not word.strip()[0].isdigit()
            if is_dropped or (first < last and Indel.normalized_similarity(word, in_place) > 0.7):
                after = (w.replace("  ", " ") for w in other[last : last + 1])
                other = (*other[:first], word, *after, *other[last + 1 :])
        return other

    def towards(self, other: Words) -> list[Rewording]:
        """The changes that make this text into another, apart from its spacing."""
        spans = differences(self._bare, list(map(str.strip, other)))
        changes = [self._change(span, other) for span in spans]
        return [tuple(changes[at] for at in group) for group in self.linked(other, spans)]

    def _change(self, span: Difference, other: Words) -> Change:
        start, end, other_start, other_end = span
        # A word carries the space before it, which may depend on what the change puts there.
        if self.words[end : end + 1] != other[other_end : other_end + 1]:
            end, other_end = end + 1, other_end + 1
        return Change(start, end, other[other_start:other_end])

    def linked(
        self, other: Words, differing: Sequence[Difference], known: Sequence[tuple[int, int]] = ()
    ) -> list[list[int]]:
        """The differences' numbers, in groups. `known` pairs are linked in any case."""
        if len(differing) < 2:
            return [[0]] if differing else []
        spans = [self._span(a, b, other[c:d]) for a, b, c, d in differing]
        group_of = [[at] for at in range(len(spans))]
        for first, second in (*known, *self._links(spans)):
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
        # Two donors' additions to one sentence may be two ways to say the same thing.
        both_add = not together and self.only_adds(first) and self.only_adds(second)
        units = self._sentences if both_add else self._clauses
        for one in first:
            for other in second:
                left, right = sorted((one, other))
                if left.end >= right.start or self._are_near(left.end, right.start):
                    return True
                if not together and units[left.end] == units[right.start]:
                    return True
        return False
