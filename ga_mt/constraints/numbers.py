"""Which of the source's numbers a translation has, in any spelling."""

import contextlib
from functools import lru_cache
from typing import NamedTuple

import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.numbers import Number, numbers_in, other_values

_MINUS = regex.compile(r"(?<![\w%.,)]\s?)[-−]\d|(?<=\p{L}\s)[-−]\d").search
_DIGIT = regex.compile(r"\d")
_LONGEST_SPELT_NUMBER = 12


class Found(NamedTuple):
    lacking: set[str]
    foreign: set[str]
    contradicted: set[str]
    """The lacking numbers whose digits the text gives another value, as 1948 does to 1984."""


class SourceNumbers:
    """Each counts once, by its value: a good translation may say a repeated one only once."""

    def __init__(self, source: str, languages: LanguagePair) -> None:
        self._language = languages.target
        self._numbers = numbers_in(source, languages.source)
        self._values = {number.value for number in self._numbers}
        self._unscaled = {n.digits: n.value for n in self._numbers if n.scale == 1}
        self._by_digits = {n.digits: n.value for n in self._numbers}
        self._has_minus = bool(self._numbers and _MINUS(source))
        self.in_text = lru_cache(256)(self._in_text)

    def _in_text(self, text: str) -> Found:
        lacking, foreign = set(self._values), []
        for number in numbers_in(text, self._language):
            if meant := self._meanings(number):
                lacking -= meant
            else:
                foreign.append(number)
        lowered = text.lower()
        lacking -= {v for v in lacking if any(w in lowered for w in _in_words(v, self._language))}
        garbled = set(map(_digits_and_shape, foreign))
        contradicted = {n.value for n in self._numbers if _digits_and_shape(n) in garbled} & lacking
        if contradicted != lacking:
            contradicted = set()  # The new number may stand for the other lacking one.
        if self._has_minus and not _MINUS(text):
            lacking.add("sign")
        return Found(lacking, {number.value for number in foreign}, contradicted)

    def _meanings(self, number: Number) -> set[str]:
        """The source's values that a number in a translation may stand for."""
        if number.value in self._values:
            return {number.value}
        regional = other_values(number.written, self._language)
        values = {number._replace(digits=digits).value for digits in regional} & self._values
        # A scale word on one side only may be one that CLDR lacks, so it proves nothing.
        alike = (self._by_digits if number.scale == 1 else self._unscaled).get(number.digits)
        return values | ({alike} if alike else set())


def _digits_and_shape(number: Number) -> tuple[str, str]:
    """Two digits in another order prove nothing: 21 may be 9 p.m. in a text that has a 12."""
    digits = sorted(number.written) if number.written[2:] else number.written
    return "".join(digits) or number.value, _DIGIT.sub("0", number.written)


@lru_cache(4096)
def _in_words(value: str, language: Language) -> list[str]:
    from num2words import num2words

    words = []
    if value.isdigit() and len(value) <= _LONGEST_SPELT_NUMBER:
        for form in ("cardinal", "ordinal"):
            with contextlib.suppress(Exception):  # It lacks many languages and forms, in many ways.
                words.append(num2words(int(value), lang=language.code, to=form).lower())
    return words
