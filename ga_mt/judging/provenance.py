"""What a search changed, and where the new words came from."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from ga_mt.evolution.genome import Gene
from ga_mt.plugins import short_name
from ga_mt.segment import Candidate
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
        Edit(offsets[c], offsets[d], "".join(old[a:b]), "".join(new[c:d]), group)
        for group, (a, b, c, d) in enumerate(differences(old, new))
    ]


def edits_of(reranked: str, layers: Iterable[Sequence[Gene]]) -> dict[Edit, str]:
    """Map the edits that the output's genes make to their operators. Where a later gene changes the
    words of an earlier one, the edit is the later one's."""
    text, operators = reranked, list[str]()
    # Each character has its place in the reranked text, or the complement of its gene's number.
    owners, removed_by = list(range(len(text))), dict[int, int]()
    for genes in filter(None, layers):
        offsets = word_offsets(split_words(text))
        changes = [(c, at) for at, gene in enumerate(genes, len(operators)) for c in gene.changes]
        operators += [gene.operator for gene in genes]
        for change, number in sorted(changes, reverse=True):
            start, end, new = offsets[change.start], offsets[change.end], "".join(change.words)
            removed_by.update(dict.fromkeys(owners[start:end], number))
            text, owners[start:end] = text[:start] + new + text[end:], [~number] * len(new)
    kept = [(-1, -1), *((at, old) for at, old in enumerate(owners) if old >= 0)]
    edits, groups = {}, dict[int, int]()
    for (a, c), (b, d) in pairwise([*kept, (len(text), len(reranked))]):
        if (old := reranked[c + 1 : d]) != (new := text[a + 1 : b]):
            number = max(
                [*(~n for n in owners[a + 1 : b]), *map(removed_by.__getitem__, range(c + 1, d))]
            )
            group = groups.setdefault(number, len(groups))
            edits[Edit(a + 1, b, old, new, group)] = operators[number]
    return edits


def undone(output: str, edits: Sequence[Edit], group: int) -> str:
    for edit in reversed(edits):
        if edit.group == group:
            output = output[: edit.start] + edit.old + output[edit.end :]
    return output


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
