"""What a search changed, and where the new words came from."""

import dataclasses
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from ga_mt.evolution.rewordings import Rewordings
from ga_mt.plugins import short_name
from ga_mt.segment import Candidate, Step
from ga_mt.text.words import Difference, bare_words, differences, split_words, word_offsets


@dataclass(frozen=True)
class Edit:
    """`output[start:end]` is `new`, where the text that it grew from has `old`."""

    start: int
    end: int
    old: str
    new: str
    group: int
    """Edits with the same number are one rewording, and stand or fall together."""

    def record(
        self, operator: str, origins: Sequence[str], effects: dict[str, float]
    ) -> dict[str, Any]:
        name = short_name(operator)
        return {**vars(self), "operator": name, "origins": list(origins), "effects": effects}


def edits_between(before: str, output: str) -> list[Edit]:
    """Each edit is in a group of its own."""
    old, new = split_words(before), split_words(output)
    offsets = word_offsets(new)
    return [
        Edit(
            offsets[span.other_start],
            offsets[span.other_end],
            "".join(old[span.start : span.end]),
            "".join(new[span.other_start : span.other_end]),
            group,
        )
        for group, span in enumerate(differences(old, new))
    ]


def linked_edits(before: str, output: str, made: Iterable[Sequence[tuple[str, str]]]) -> list[Edit]:
    """`made` has the old and new words of each rewording that the search is known to have made."""
    if before == output:
        return []
    edits = edits_between(before, output)
    unclaimed: dict[tuple[str, str], list[int]] = defaultdict(list)
    for at, edit in enumerate(edits):
        unclaimed[edit.old, edit.new].append(at)
    known = [[unclaimed[c].pop(0) for c in changes if unclaimed[c]] for changes in made]
    rewordings, words = Rewordings(before), split_words(output)
    links = [link for places in known for link in pairwise(places)]
    groups = rewordings.linked(words, differences(rewordings.words, words), links)
    number = {at: group for group, places in enumerate(groups) for at in places}
    return [dataclasses.replace(edit, group=number[at]) for at, edit in enumerate(edits)]


def undone(output: str, edits: Sequence[Edit], group: int) -> str:
    for edit in reversed(edits):
        if edit.group == group:
            output = output[: edit.start] + edit.old + output[edit.end :]
    return output


def credited(edit: Edit, steps: Sequence[Step]) -> str:
    """The operator that made an edit; of several, the one that did most of it."""
    exact = [step for step in steps if (edit.old, edit.new) in step.changes]
    if len({step.operator for step in exact or steps}) == 1:
        return (exact or steps)[0].operator
    old, new = _folded(edit.old), _folded(edit.new)

    def share(step: Step) -> int:
        removed, added = (_folded(" ".join(c[side] for c in step.changes)) for side in (0, 1))
        return len((new - old) & (added - removed)) + len((old - new) & (removed - added))

    return max(exact or steps, key=share).operator if steps else "repair"


def named_texts(candidates: Sequence[Candidate]) -> list[tuple[str, str]]:
    return [(c.origin or f"candidate {at + 1}", c.text) for at, c in enumerate(candidates)]


def _folded(text: str) -> set[str]:
    return set(map(str.casefold, bare_words(text)))


class Origins:
    """Credits an edit to the translations that have all of it, and of the edits linked to it. If
    none does, each of its words goes to the first tier of named wordlists that has the word."""

    def __init__(
        self,
        output: str,
        translations: Iterable[tuple[str, str]],
        tiers: Iterable[Iterable[tuple[str, str]]],
        otherwise: str,
    ) -> None:
        self._offsets = word_offsets(split_words(output))
        words = [(name, bare_words(text)) for name, text in translations]
        self._translations = [
            (name, own, differences(bare_words(output), own)) for name, own in words
        ]
        self._tiers, self._folded = [list(tier) for tier in tiers], cache(_folded)
        self._otherwise = otherwise

    def of(self, edit: Edit, edits: Sequence[Edit] = ()) -> list[str]:
        linked = [edit, *(other for other in edits if other.group == edit.group and other != edit)]
        names = [
            name
            for name, words, spans in self._translations
            if all(self._is_in(each, words, spans) for each in linked)
        ]
        by_word = (self._holders(word) for word in sorted(_folded(edit.new)))
        return list(dict.fromkeys(names or (name for found in by_word for name in found)))

    def _is_in(self, edit: Edit, words: Sequence[str], spans: Sequence[Difference]) -> bool:
        start, end = (bisect_left(self._offsets, offset) for offset in (edit.start, edit.end))
        at = bisect_left(spans, start, key=lambda span: span.end)
        if start == end:
            # A translation has a deletion only if the words on its two sides are neighbours there.
            return not any(span.start <= start for span in spans[at : at + 1])
        for span in spans[at : at + 2]:
            own = words[span.other_start : span.other_end]
            beside = own[-1:] if span.end == start else own[:1] if span.start == end else ()
            # One that keeps a replaced word beside the new ones has only a part of the edit.
            if (span.start < end and start < span.end) or set(beside) & set(bare_words(edit.old)):
                return False
        return True

    def _holders(self, word: str) -> list[str]:
        for tier in self._tiers:
            if names := [name for name, text in tier if word in self._folded(text)]:
                return names
        return [self._otherwise]
