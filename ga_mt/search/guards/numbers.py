"""Which of the source's numbers a translation has, in any spelling."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.numbers import Number, month_names, numbers_in, other_values, scaled
from ga_mt.text.protected import Span
from ga_mt.text.words import LETTER

# After these, a right translation may have other digits or none: "6 decades", "70 °F", "3rd party".
_CONVERTIBLE = regex.compile(
    r"""['’"′″尺斤里亩折成割]|(?<=24)/7|(?<=24/7)|"""
    r"""(?:st|nd|rd|th)\b|[\s-]?(?:°\s?F|(?:k|m|bn|f|ft|in|lbs?|oz|mph|mi)\b"""
    r"|lakh|crore|dozen|decade|centur|fortnight|week|mile|foot|feet|inch|yard|acre|pound|ounce"
    r"|stone|gallon|pint|degree|square)",
    regex.IGNORECASE,
).match
_AFTERNOON = regex.compile(r"\s?p\.?m\b", regex.IGNORECASE).match
_SCORE_OR_DATE = regex.compile(r"\d+:\d+|\d\d?\.\d\d?\.\d+").fullmatch
_YEAR = regex.compile(r"(?:19|20)\d\d").fullmatch
_LONGEST_SPELT_NUMBER = 12
_RANGE_GAP = 5


class Found(NamedTuple):
    kept: set[str]
    foreign: list[str]
    contradicted: set[str]
    """Those whose digits it has at another scale, as "70 billion" has those of 70亿."""


class SourceNumbers:
    """Each counts once, by its value: a good translation may say a repeated one only once."""

    def __init__(self, source: str, spans: Sequence[Span], languages: LanguagePair) -> None:
        self._language = languages.target
        numbers = numbers_in(source, spans, languages.source)
        self.values = list(dict.fromkeys(number.value for number in numbers))
        self._by_value = {number.value: number.value for number in numbers}
        self._by_digits: dict[str, list[Number]] = {}
        for number in numbers:
            self._by_digits.setdefault(number.digits, []).append(number)
            if _AFTERNOON(source, number.end):
                self._by_value.setdefault(_plus_twelve(number.value), number.value)
        self.convertible = {
            n.value for n in numbers if n.scale > 1 or n.value == "1" or _CONVERTIBLE(source, n.end)
        } | {first.value for first, _ in _ranges(numbers)}

    def in_text(self, text: str, spans: Sequence[Span]) -> Found:
        found = Found(set(), [], set())
        if not self.values:
            found.foreign.extend(span.key for span in spans if span.kind == "number")
            return found
        numbers = numbers_in(text, spans, self._language)
        shared = {first: second.scale for first, second in _ranges(numbers)}
        for number in numbers:
            if meant := next(filter(None, self._meanings(number, shared.get(number), text)), None):
                found.kept.update(meant)
            else:
                found.foreign.append(number.value)
                found.contradicted.update(n.value for n in self._by_digits.get(number.digits, ()))
        lacking = (value for value in self.values if value not in found.kept)
        lowered = text.lower()
        found.kept.update([v for v in lacking if _is_in_words(v, lowered, self._language)])
        return found

    def _meanings(self, number: Number, shared_scale: int | None, text: str) -> Iterator[list[str]]:
        """The source's values that each reading of a number stands for, likeliest reading first."""

        def known(*values: str) -> list[str]:
            return [self._by_value[value] for value in values if value in self._by_value]

        parts = regex.split(r"\D", number.written) if _SCORE_OR_DATE(number.written) else []
        yield known(number.value, *(str(int(part)) for part in parts))
        if shared_scale:
            yield known(scaled(number.digits, shared_scale))
        # A scale word that CLDR lacks, on either side, is no proof of a fault.
        alike = self._by_digits.get(number.digits, ())
        yield [ours.value for ours in alike if 1 in (ours.scale, number.scale)]
        if _AFTERNOON(text, number.end):
            yield known(_plus_twelve(number.value))
        if _YEAR(number.written):
            yield known(str(int(number.written[2:])))
        regional = other_values(number.written, self._language)
        yield known(*(scaled(digits, number.scale) for digits in sorted(regional)))


def _is_in_words(value: str, lowered: str, language: Language) -> bool:
    words, pattern = _in_words(value, language)
    return any(word in lowered for word in words) and bool(pattern.search(lowered))


def _ranges(numbers: Sequence[Number]) -> Iterator[tuple[Number, Number]]:
    """In "2 to 3 million", the scale word is for both."""
    for first, second in pairwise(numbers):
        is_near = second.start - first.end <= _RANGE_GAP and first.digits.count(".") < 2
        if is_near and first.scale == 1 < second.scale:
            yield first, second


@lru_cache(4096)
def _in_words(value: str, language: Language) -> tuple[list[str], "regex.Pattern[str]"]:
    """The number as a word or a month, and a pattern that has room for an ending."""
    from num2words import num2words

    words, months = [], []
    if value.isdigit() and len(value) <= _LONGEST_SPELT_NUMBER:
        months = month_names(int(value), language)
        for form in ("cardinal", "ordinal"):
            with contextlib.suppress(Exception):  # It lacks many languages and forms, in many ways.
                words.append(num2words(int(value), lang=language.code, to=form))
    words = [word.lower() for word in words]
    forms = [rf"{regex.escape(word)}{LETTER}{{0,2}}" for word in words]
    whole = "|".join([*forms, *map(regex.escape, months)])
    return words + months, regex.compile(rf"(?<!{LETTER})(?:{whole})(?!{LETTER})", regex.V1)


def _plus_twelve(time: str) -> str:
    hour, dot, minutes = time.partition(".")
    return f"{int(hour) + 12}{dot}{minutes}" if hour.isdigit() and len(hour) <= 2 else time
