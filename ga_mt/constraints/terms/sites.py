"""Find the words of a translation that stand for some words of its source."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate, product

import regex

from ga_mt.segment import Alignment, DictionaryMatch, Span
from ga_mt.text.casing import fold
from ga_mt.text.morphology import LINKS, Morphology
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Words, bare_words, split_words

_LONGEST_ENDING = 2
_SHORTEST_STEM = 4
_COMMON_ZIPF = 5.8
_OWN_WORD_ZIPF = 3.5
"""A word that is so common, such as `Übersicht`, does not mean what its parts do."""
_PART = regex.compile(r"[^-‐‑'’]+")
_COPY_WEIGHT = 0.1
_ORDER_WEIGHT = 0.02
"""Only enough to tell two occurrences of one word apart."""


def word_spans(text: str) -> list[Span]:
    """Of each word of `split_words`, without its spaces."""
    words = split_words(text)
    ends = accumulate(map(len, words))
    return [
        (end - len(word.lstrip()), end - len(word) + len(word.rstrip()))
        for word, end in zip(words, ends, strict=True)
    ]


def overlap(a: Span, b: Span) -> bool:
    return a[0] < b[1] and b[0] < a[1]


def source_span(match: DictionaryMatch, source: str) -> Span:
    start = round((match.position or 0) * len(source) - len(match.source) / 2)
    return start, start + len(match.source)


def is_function_word(word: str, words: Morphology) -> bool:
    return words.zipf(word) >= _COMMON_ZIPF and not (len(word) > 3 and word[0].isupper())


def _bare(word: str) -> str:
    """A source's word may stand in a Turkish text, so a capital I may be either letter."""
    return fold(word.strip()).replace("ı", "i")


def _same_word(word: str, form: str) -> bool:
    """Equal, or equal but for a short ending."""
    longest = _LONGEST_ENDING * (len(form) >= _SHORTEST_STEM)
    return word.startswith(form) and len(word) - len(form) <= longest


def known_sites(words: Words, match: DictionaryMatch, *, any_ending: bool = False) -> list[Span]:
    """The words that are one of the match's translations, or its source words untranslated."""
    bare, text = [*map(_bare, words)], _bare("".join(words))
    phrases = map(_bare, [*(form for forms in match.targets for form in forms), match.source])
    sites = {
        (start, start + len(phrase)): None
        for phrase in (bare_words(p) for p in phrases if p and p in text)
        for start in range(len(bare) - len(phrase) + 1)
        if all(map(str.startswith if any_ending else _same_word, bare[start:], phrase))
    }
    position = match.position or 0.0
    return sorted(sites, key=lambda site: (site[0] - site[1], abs(site[0] / len(words) - position)))


def _units(text: str) -> list[Span]:
    """Words and the parts of hyphenated ones, but nothing that must stay as it is."""
    return [
        part.span()
        for start, end in word_spans(text)
        if not protected_spans(text[start:end])
        for part in _PART.finditer(text, start, end)
        if part[0][0].isalpha()
    ]


def _content(text: str, units: Sequence[Span], words: Morphology) -> list[Span]:
    return [unit for unit in units if not is_function_word(text[slice(*unit)], words)]


def _tokens_in(tokens: Sequence[Span], span: Span) -> list[int]:
    return [at for at, (start, end) in enumerate(tokens) if min(end, span[1]) > max(start, span[0])]


class WordAlignment:
    """A source and a translation, with how alike their words are in a multilingual encoder."""

    def __init__(
        self, source: str, text: str, tokens: Alignment, languages: tuple[Morphology, Morphology]
    ) -> None:
        self._source, self._text = source, text
        source_words, self._words = languages
        self._source_units, self._units = _units(source), _units(text)
        self._content = _content(source, self._source_units, source_words)
        self._similarity: list[list[float]] = tokens.similarity.tolist()
        self._rows = cache(partial(_tokens_in, tokens.source))
        self._columns = cache(partial(_tokens_in, tokens.text))
        self.likeness = cache(self._likeness)
        self._parts = cache(self._splits)

    def _likeness(self, source: Span, target: Span) -> float:
        rows, columns = self._rows(source), self._columns(target)
        if not (rows and columns):
            return -1.0
        # A block has only a few cells, for which lists are faster than arrays.
        block = [[self._similarity[row][column] for column in columns] for row in rows]
        distance = abs(source[0] / len(self._source) - target[0] / len(self._text))
        a, b = _bare(self.source_text(source)), _bare(self._text[slice(*target)])
        is_copy = _same_word(a, b) or _same_word(b, a)
        forth, back = sum(map(max, block)), sum(map(max, zip(*block, strict=True)))
        cosine = (forth / len(rows) + back / len(columns)) / 2
        return cosine + _COPY_WEIGHT * is_copy - _ORDER_WEIGHT * distance

    def source_of(self, target: Span) -> Span:
        return max(self._source_units, key=lambda unit: self.likeness(unit, target))

    def source_text(self, span: Span) -> str:
        return self._source[slice(*span)]

    def is_shared(self, target: Span, source: Span) -> bool:
        """Whether the word also translates another of the source's words, as a compound does."""
        others = (unit for unit in self._content if unit != source)
        return any(self._counterpart(unit, self._units) == target for unit in others)

    def _splits(self, unit: Span) -> list[tuple[Span, Span]]:
        start, end = unit
        word, zipf = self._text[start:end], self._words.zipf
        if zipf(word) >= _OWN_WORD_ZIPF:
            return []

        def rarer_part(at: int) -> float:
            return min(zipf(word[at:]), max(zipf(word[:at].removesuffix(link)) for link in LINKS))

        joints = sorted(self._words.joints(word), key=rarer_part, reverse=True)[:4]
        return [((start, start + at), (start + at, end)) for at in joints]

    def _smallest_parts(self, unit: Span) -> list[Span]:
        halves = next(iter(self._parts(unit)), ())
        return [part for half in halves for part in self._smallest_parts(half)] or [unit]

    def confirmed(self, term: Span, site: Span) -> Span | None:
        """Match source words one to one with the parts of the text's words. Return the site if it
        is the term's and no neighbour's, with any end of its compound that is the term's too."""
        from scipy.optimize import linear_sum_assignment

        words = self._source_units
        parts = [part for unit in self._units for part in self._smallest_parts(unit)]
        table = [[self.likeness(word, part) for part in parts] for word in words]
        rows, columns = linear_sum_assignment(table, maximize=True)
        pairs = [(words[row], parts[column]) for row, column in zip(rows, columns, strict=True)]
        theirs = [
            part
            for word, part in pairs
            if word in self._content and not overlap(word, term) and self._is_near(word, term)
        ]
        is_own = any(overlap(word, term) and overlap(part, site) for word, part in pairs)
        if not is_own or any(overlap(part, site) for part in theirs):
            return None
        whole = [unit for unit in self._units if overlap(unit, site)]
        head, tail = (whole[0][0], site[0]), (site[1], whole[-1][1])
        keeps_head, keeps_tail = (
            any(overlap(part, end) for part in theirs) or not overlap(self.source_of(end), term)
            for end in (head, tail)
        )
        return head[keeps_head], tail[not keeps_tail]

    def _is_near(self, word: Span, term: Span) -> bool:
        return len(self._source[min(word[1], term[1]) : max(word[0], term[0])].split()) <= 1

    def _counterpart(self, source: Span, units: Sequence[Span]) -> Span:
        def score(unit: Span) -> float:
            parts = [unit, *(part for pair in self._parts(unit) for part in pair)]
            return max(self.likeness(source, part) for part in parts)

        return max(units, key=score)

    def site(self, term: Span, taken: Sequence[Span] = ()) -> Span | None:
        """The words, or the part of a compound, that are this span's nearest, and whose it is."""
        own = [unit for unit in self._source_units if overlap(term, unit)]
        own = [unit for unit in own if unit in self._content] or own
        free = [u for u in self._units if not any(overlap(u, span) for span in taken)]
        free = _content(self._text, free, self._words) or free
        if not (own and free):
            return None
        others = [unit for unit in self._content if unit not in own]
        claimed = {unit: self._counterpart(unit, free) for unit in others}

        def is_own(span: Span) -> bool:
            return max([*own, *others], key=lambda unit: self.likeness(unit, span)) in own

        # A word that is another source word's, and no compound, is not the term's as well.
        theirs = {
            unit
            for word, unit in claimed.items()
            if self.source_of(unit) == word and not self._parts(unit)
        }
        open_units = [unit for unit in free if unit not in theirs] or free
        found = sorted({self._counterpart(unit, open_units) for unit in own})
        best = max(found, key=lambda unit: self.likeness(term, unit))
        found = [unit for unit in found if unit == best or is_own(unit)]
        # Words that the source word has become together: "área de trabajo" for "workspace".
        spare = [u for u in free if u not in claimed.values() and u not in found and is_own(u)]
        if any(self.source_of(counterpart) != unit for unit, counterpart in claimed.items()):
            spare = []  # One of them may translate the word that has found no counterpart.
        start, end = self._joined(best, found, spare, free)
        # A compound may hold the translation of a neighbouring source word too.
        sharing = [
            unit
            for unit, counterpart in claimed.items()
            if self._is_near(unit, term)
            and (counterpart == best or self.source_of(counterpart) != unit)
        ]

        def is_in(word: Span, part: Span) -> bool:
            return overlap(part, self._counterpart(word, self._smallest_parts(best)))

        if (start, end) == best and (part := self._own_part(best, own, sharing)):
            while smaller := self._own_part(part, own, [u for u in sharing if is_in(u, part)]):
                part = smaller
            return part
        return (start, end) if is_own(best) else None

    def _own_part(self, unit: Span, own: Sequence[Span], sharing: Sequence[Span]) -> Span | None:
        term = own[0][0], own[-1][1]
        gains: dict[Span, float] = {}
        for pair, other in product(self._parts(unit), sharing):
            for mine, theirs in (pair, pair[::-1]):
                straight = self.likeness(term, mine) + self.likeness(other, theirs)
                crossed = self.likeness(term, theirs) + self.likeness(other, mine)
                rival = max(self.likeness(word, theirs) for word in own)
                if straight > crossed and self.likeness(other, theirs) > rival:
                    gains[mine] = max(straight, gains.get(mine, straight))
        return max(gains, key=gains.__getitem__, default=None)

    def _joined(
        self, best: Span, found: Sequence[Span], spare: Sequence[Span], free: Sequence[Span]
    ) -> Span:
        """`best`, with the found words that only function words part from it."""
        first = last = free.index(best)
        wanted = [*found, *(() if self._words.makes_compounds else spare)]

        def adjoins(left: int, right: int) -> bool:
            between = self._text[free[left][1] : free[right][0]]
            return len(between.split()) <= 2 and bool(regex.fullmatch(r"[\p{L}\s'’-]*", between))

        while first > 0 and free[first - 1] in wanted and adjoins(first - 1, first):
            first -= 1
        while last + 1 < len(free) and free[last + 1] in wanted and adjoins(last, last + 1):
            last += 1
        return free[first][0], free[last][1]
