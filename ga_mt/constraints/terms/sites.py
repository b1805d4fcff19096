"""Find the words of a translation that stand for some words of its source."""

from collections.abc import Sequence
from functools import cache, cached_property, partial

import regex

from ga_mt.inference.checker import CheckerClient
from ga_mt.languages import LanguagePair
from ga_mt.segment import Alignment, DictionaryMatch, Span
from ga_mt.text.casing import fold, lower
from ga_mt.text.morphology import LINKS, Morphology, morphology
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Words, bare_words, word_spans

_LONGEST_ENDING = 2
_SHORTEST_STEM = 4
_OWN_WORD_ZIPF = 3.5
"""A word that is so common, such as `Übersicht`, does not mean what its parts do."""
_PART = regex.compile(r"[^-‐‑'’]+")
_COPY_WEIGHT = 0.1
_ORDER_WEIGHT = 0.02
"""Only enough to tell two occurrences of one word apart."""
_ALIGNED_CHARACTERS = 500
"""Only so much to either side of a term is aligned, so that a long text fits the encoder."""
_OPENING = "- "


def overlap(a: Span, b: Span) -> bool:
    return a[0] < b[1] and b[0] < a[1]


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
    return [unit for unit in units if not words.is_function_word(text[slice(*unit)])]


def _tokens_in(tokens: Sequence[Span], span: Span) -> list[int]:
    return [at for at, (start, end) in enumerate(tokens) if min(end, span[1]) > max(start, span[0])]


class WordAlignment:
    """A source and a translation, with how alike their words are in a multilingual encoder."""

    def __init__(self, source: str, text: str, tokens: Alignment, languages: LanguagePair) -> None:
        self._source, self._text = source, text
        source_words, self._words = (morphology(side.code) for side in languages.sides)
        self._source_units, self._units = _units(source), _units(text)
        self._content = _content(source, self._source_units, source_words)
        self._similarity: list[list[float]] = tokens.similarity.tolist()
        self._rows = cache(partial(_tokens_in, tokens.source))
        self._columns = cache(partial(_tokens_in, tokens.text))
        self.likeness = cache(self._likeness)
        self._parts = [part for unit in self._units for part in self._smallest_parts(unit)]

    def _likeness(self, source: Span, target: Span) -> float:
        rows, columns = self._rows(source), self._columns(target)
        if not (rows and columns):
            return -1.0
        # A block has only a few cells, for which lists are faster than arrays.
        block = [[self._similarity[row][column] for column in columns] for row in rows]
        distance = abs(source[0] / len(self._source) - target[0] / len(self._text))
        a, b = _bare(self._source[slice(*source)]), _bare(self._text[slice(*target)])
        is_copy = _same_word(a, b) or _same_word(b, a)
        forth, back = sum(map(max, block)), sum(map(max, zip(*block, strict=True)))
        cosine = (forth / len(rows) + back / len(columns)) / 2
        return cosine + _COPY_WEIGHT * is_copy - _ORDER_WEIGHT * distance

    def source_of(self, target: Span) -> Span:
        return max(self._source_units, key=lambda unit: self.likeness(unit, target))

    def sole_source(self, target: Span) -> str | None:
        """The source's word for which a word stands, unless it translates another one too."""
        source = self.source_of(target)
        others = (partial(self.likeness, word) for word in self._content if word != source)
        shared = (overlap(max(self._parts, key=likeness), target) for likeness in others)
        return None if self.site(source) != target or any(shared) else self._source[slice(*source)]

    def _smallest_parts(self, unit: Span) -> list[Span]:
        start, end = unit
        word, zipf = self._text[start:end], self._words.zipf

        def rarer_part(at: int) -> float:
            return min(zipf(word[at:]), max(zipf(word[:at].removesuffix(link)) for link in LINKS))

        if zipf(word) >= _OWN_WORD_ZIPF or not (joints := self._words.joints(word)):
            return [unit]
        joint = start + max(joints, key=rarer_part)
        return self._smallest_parts((start, joint)) + self._smallest_parts((joint, end))

    @cached_property
    def _matched(self) -> dict[Span, Span]:
        """Match the parts of the text's words one to one with the source's words."""
        from scipy.optimize import linear_sum_assignment

        table = [[self.likeness(word, part) for word in self._source_units] for part in self._parts]
        pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
        return {self._parts[row]: self._source_units[column] for row, column in pairs}

    def site(self, term: Span, taken: Sequence[Span] = ()) -> Span | None:
        """The words, or the parts of a compound, that stand for this span of the source."""
        own = [unit for unit in self._source_units if overlap(term, unit)]
        own = [unit for unit in own if unit in self._content] or own
        free = [part for part in self._parts if not any(overlap(part, span) for span in taken)]
        free = _content(self._text, free, self._words) or free
        others = [unit for unit in self._content if unit not in own]
        if not (found := [part for part in free if self._matched.get(part) in own]):
            return None

        def is_own(part: Span, rivals: Sequence[Span] = others) -> bool:
            return max([*own, *rivals], key=lambda unit: self.likeness(unit, part)) in own

        best = max(found, key=lambda part: self.likeness(term, part))
        whole = next(unit for unit in self._units if overlap(unit, best))
        if whole == best and not is_own(best):
            return None
        spare = []
        if self._words.makes_compounds:
            # A compound keeps only the parts that translate the term's neighbours.
            gaps = {u: self._source[min(u[1], term[1]) : max(u[0], term[0])] for u in others}
            near = [unit for unit, gap in gaps.items() if len(gap.split()) <= 1]
            spare = [part for part in free if overlap(part, whole) and is_own(part, near)]
        elif all(self.source_of(p) == word for p, word in self._matched.items() if word in others):
            # All else is accounted for, so one word may have become several: "área de trabajo".
            spare = [part for part in free if part not in self._matched and is_own(part)]
        return self._joined(best, [*filter(is_own, found), *spare], free)

    def _joined(self, best: Span, wanted: Sequence[Span], free: Sequence[Span]) -> Span:
        """`best`, with the wanted parts that only function words part from it."""
        first = last = free.index(best)

        def adjoins(left: int, right: int) -> bool:
            between = self._text[free[left][1] : free[right][0]]
            return len(between.split()) <= 2 and bool(regex.fullmatch(r"[\p{L}\s'’-]*", between))

        while first > 0 and free[first - 1] in wanted and adjoins(first - 1, first):
            first -= 1
        while last + 1 < len(free) and free[last + 1] in wanted and adjoins(last, last + 1):
            last += 1
        return free[first][0], free[last][1]


def _around(text: str, middle: float) -> Span:
    spans = word_spans(text)
    near = [span for span in spans if abs(span[0] - middle * len(text)) <= _ALIGNED_CHARACTERS]
    return (near[0][0], near[-1][1]) if near and len(text) > _ALIGNED_CHARACTERS else (0, len(text))


async def aligned_near(
    model: CheckerClient, source: str, text: str, match: DictionaryMatch, languages: LanguagePair
) -> tuple[WordAlignment, Span, int]:
    """Align the text near a match. Also return the match's span there, and that part's offset."""
    (first, last), (start, end) = (_around(t, match.position or 0) for t in (source, text))
    (left, right), source, text = match.span_in(source), source[first:last], text[start:end]
    # An encoder pairs the words of a bare title by their capitals and their places, the first with
    # the first. So it reads each text between marks, and the source without needless capitals.
    small = lower(source, languages.source.code)
    is_kept = languages.source.rules.capitalises_nouns or len(small) != len(source)
    read = (_OPENING + t + " ." * (t[-1:] != ".") for t in (source if is_kept else small, text))
    found, shift = await model.align(*read), len(_OPENING)
    spans = ([(a - shift, b - shift) for a, b in side] for side in (found.source, found.text))
    # Some tokens are near to all others, which says nothing of what they translate.
    cosines = found.similarity
    usual = (cosines.mean(0, keepdims=True) + cosines.mean(1, keepdims=True)) / 2
    tokens = Alignment(next(spans), next(spans), cosines - usual + cosines.mean())
    return WordAlignment(source, text, tokens, languages), (left - first, right - first), start
