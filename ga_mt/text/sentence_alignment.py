"""Align the sentences of translations with those of their source."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import carried_over, size, split_words, word_offsets

# A line, an HTML block and a JSON string each end a text of their own.
_SECTION_END = regex.compile(
    r"""(?i)\S(?=[^\S\n]*\n\s*\S)"""
    r"""|(?:</(?:p|div|li|h\d|t[dh]|title|blockquote)>|<br ?/?>)(?=\s*\S)"""
    r"""|(?<=[^\\])"[\]}]*,(?=\s*[\[{]*"[^"]*":)"""
)
_COSTS = {(1, 1): 0.0, (1, 2): 2.5, (2, 1): 2.5, (2, 2): 4.5, (1, 3): 4.5, (3, 1): 4.5}
"""The cost in nats of so many source sentences going with so many of the translation's."""
_VARIANCE = 3.0
"""Of a translation's length, for each character of its source."""
_BAND = 4
_LARGEST_DEVIATION = 2.5


class Paragraph:
    """A source, cut into the stretches at whose ends most of its translations can be cut too."""

    def __init__(self, source: str, texts: Sequence[str], languages: LanguagePair) -> None:
        self._source, self._languages = source, languages
        self.cuts = cache(self._cuts)
        self._ends, self._centre = [0, len(source)], ""
        if len(_sentence_ends(source, languages.source)) > 2:
            found = {text: _aligned_ends(source, text, languages) for text in sorted(set(texts))}
            counts = Counter(end for ends in found.values() for end in ends)
            shared = {end for end, count in counts.items() if 2 * count >= len(found)}
            self._centre = max(found, key=lambda t: sum(counts[e] for e in shared & {*found[t]}))
            self._ends = sorted(shared & {*found[self._centre]})

    def __len__(self) -> int:
        return len(self._ends) - 1

    def source_of(self, start: int, end: int) -> str:
        return self._source[self._ends[start] : self._ends[end]].strip()

    def stretches(self, text: str) -> list[tuple[int, int]]:
        """The first stretch of each run that the text cannot be cut in, and the one after it."""
        return list(pairwise(at for at, (_, is_sure) in enumerate(self.cuts(text)) if is_sure))

    def piece(self, text: str, start: int, end: int) -> str:
        """The text's translation of some stretches, with the white space before it."""
        cuts = self.cuts(text)
        return text[cuts[start][0] : cuts[end][0]]

    def _cuts(self, text: str) -> list[tuple[int, bool]]:
        """Where each stretch starts, and whether that is sure. It is sure only if the sentences'
        lengths and the words that the text shares with a central translation agree on it."""
        if len(self) == 1:
            return [(0, True), (len(text), True)]
        own, central = (
            _aligned_ends(self._source, t, self._languages) for t in (text, self._centre)
        )
        words, offsets = split_words(text), word_offsets(split_words(self._centre))
        places = [bisect_left(offsets, central[end]) for end in self._ends[1:-1]]
        carried = carried_over(places, split_words(self._centre), words)
        ends, cuts = _sentence_ends(text, self._languages.target), [(0, True)]
        offsets = word_offsets(words)
        for end, place in zip(self._ends[1:-1], carried, strict=True):
            guess = offsets[place]
            near = ends[max(0, (at := bisect_left(ends, guess)) - 1) : at + 1]
            is_sure = own.get(end) == min(near, key=lambda offset: abs(offset - guess))
            cuts.append((max(cuts[-1][0], own[end] if is_sure else guess), is_sure))
        return [*cuts, (len(text), True)]


def _section_ends(text: str) -> list[int]:
    ends = _SECTION_END.finditer(text) if "\n" in text or "<" in text or '":' in text else ()
    return [0, *(found.end() for found in ends), len(text)]


@lru_cache(128)
def _sentence_ends(text: str, language: Language) -> list[int]:
    return sorted({*_section_ends(text), *accumulate(map(len, split_sentences(text, language)))})


@lru_cache(128)
def _aligned_ends(source: str, text: str, languages: LanguagePair) -> dict[int, int]:
    """Map each of the source's sentence ends to the translation's, where lengths show that."""
    sections = [_section_ends(source), _section_ends(text)]
    if len(sections[0]) != len(sections[1]):
        sections = [[0, len(source)], [0, len(text)]]
    ends = _sentence_ends(source, languages.source), _sentence_ends(text, languages.target)
    ratio, found = size(text) / size(source), {0: 0}
    for bounds in zip(*map(pairwise, sections), strict=True):
        ours, theirs = (
            own[bisect_left(own, start) : bisect_left(own, end) + 1]
            for own, (start, end) in zip(ends, bounds, strict=True)
        )
        left = [0.0, *accumulate(size(source[a:b]) for a, b in pairwise(ours))]
        right = [0.0, *accumulate(size(text[a:b]) / ratio for a, b in pairwise(theirs))]
        found |= {ours[i]: theirs[j] for i, j in _gale_church(left, right)}
        found[ours[-1]] = theirs[-1]
    return found


def _gale_church(left: Sequence[float], right: Sequence[float]) -> list[tuple[int, int]]:
    """Pair the sentence ends of two texts by their cumulative lengths (Gale and Church, 1993).
    Only the ends between two groups of sentences whose lengths fit well are returned."""

    def deviation(start: tuple[int, int], end: tuple[int, int]) -> float:
        ours, theirs = left[end[0]] - left[start[0]], right[end[1]] - right[start[1]]
        return abs(ours - theirs) / math.sqrt(_VARIANCE * (ours + theirs) / 2 + 10)

    best: dict[tuple[int, int], tuple[float, tuple[int, int]]] = {(0, 0): (0.0, (0, 0))}
    for i in range(1, len(left)):
        middle = bisect_left(right, left[i] * right[-1] / left[-1])
        for j in range(max(1, middle - _BAND), min(len(right), middle + _BAND + 1)):
            least = math.inf
            for (ours, theirs), cost in _COSTS.items():
                start = i - ours, j - theirs
                # A deviation only adds to the cost, so most need not be computed.
                if start in best and (total := best[start][0] + cost) <= least:
                    option = total + deviation(start, (i, j)) ** 2 / 2, start
                    if least == math.inf or option < best[i, j]:
                        best[i, j], least = option, option[0]
    path = [(len(left) - 1, len(right) - 1)]
    while path[-1] != (0, 0) and path[-1] in best:
        path.append(best[path[-1]][1])
    return [
        end
        for after, end, before in zip(path, path[1:], path[2:], strict=False)
        if max(deviation(before, end), deviation(end, after)) <= _LARGEST_DEVIATION
    ]
