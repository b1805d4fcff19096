"""The values that a written number can have in a language, by CLDR's data."""

import unicodedata
from decimal import Decimal
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import regex

from ga_mt.languages import Language
from ga_mt.text.protected import ascii_digits, protected_spans

if TYPE_CHECKING:
    from babel import Locale

_MAY_BE_GROUPED = regex.compile(r"\D\d{3}(?!\d)").search
_HAN_SCALE = regex.compile(r"\s?(\p{Han})").match
_ENDS_UNSPACED = regex.compile(r"[\p{Han}\p{Hangul}\p{Thai}]$").search
_LONGEST_NUMBER = 25


class Number(NamedTuple):
    written: str
    digits: str
    """The value of its digits alone, in the form of a `Span`'s key."""
    scale: int
    """What the words after the digits multiply them by."""
    start: int
    end: int

    @property
    def value(self) -> str:
        return self.digits if self.scale == 1 else _key(Decimal(self.digits) * self.scale)


def _key(value: Decimal) -> str:
    return f"{value.normalize():f}"


@cache
def _locale(code: str, script: str | None = None, territory: str | None = None) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale(code, territory, script)
    except UnknownLocaleError:
        return _locale(code, None, territory) if script else None


def _parse(written: str, locale: "Locale | None") -> str | None:
    from babel.numbers import NumberFormatError, parse_decimal

    for system in dict.fromkeys(["latn", *locale.number_symbols]) if locale else ():
        if system == "latn" or not written.isascii():
            try:
                return _key(parse_decimal(written, locale, strict=True, numbering_system=system))
            except (NumberFormatError, KeyError):
                continue
    return None


@lru_cache(4096)
def other_values(written: str, language: Language) -> frozenset[str]:
    """Of its digits, in any country: `1,500` is 1.5 in Spain and 1500 in Mexico."""
    from babel.core import get_global
    from babel.languages import get_official_languages

    if not _MAY_BE_GROUPED(written):
        return frozenset()
    everywhere = get_global("territory_languages")
    countries = (c for c in everywhere if language.code in get_official_languages(c, de_facto=True))
    locales = (_locale(language.code, language.script, country) for country in (None, *countries))
    return frozenset(filter(None, (_parse(written, locale) for locale in locales)))


@cache
def _scale_words(language: Language) -> tuple["regex.Pattern[str]", list[int]]:
    """A group for each word, with room for an ending. "K" or "M" could as well be a unit."""
    locale, scales = _locale(language.code, language.script), dict[str, int]()
    for by_plural in locale.compact_decimal_formats.values() if locale else ():
        for size, format in (item for forms in by_plural.values() for item in forms.items()):
            zeros = format.pattern.count("0")
            word = format.pattern.partition(";")[0].rpartition("0")[2].replace("'", "")
            word = word.strip(". \xa0\u200f").casefold()
            if zeros and len(word.split()) == 1 and (len(word) > 2 or _ENDS_UNSPACED(word)):
                scales.setdefault(word, int(size) // 10 ** (zeros - 1))
    words = sorted(scales, key=len, reverse=True)
    groups = "|".join(f"({_with_ending(word)})" for word in words) or "(?!)"
    return regex.compile(rf"[\s-]?(?:{groups})", regex.IGNORECASE), [scales[w] for w in words]


def _with_ending(word: str) -> str:
    if _ENDS_UNSPACED(word):
        return regex.escape(word)
    ending = r"\w{0,3}" * (len(word) > 5)
    return rf"{regex.escape(word)}{'?' * (len(word) > 7)}{ending}(?!\w)"


def _scale_at(text: str, at: int, language: Language) -> tuple[int, int]:
    """The product of the scale words there, as in 千万 or "mil millones", and where they end."""
    pattern, scales = _scale_words(language)
    total = 1
    for _ in range(2):
        found = _HAN_SCALE(text, at)
        scale = int(unicodedata.numeric(found[1], 0)) if found else 0
        if scale < 100 and (found := pattern.match(text, at)):
            scale = scales[(found.lastindex or 1) - 1]
        if not found or scale < max(100, total):
            break
        total, at = total * scale, found.end()
    return total, at


def numbers_in(text: str, language: Language) -> list[Number]:
    numbers: list[Number] = []
    for span in (span for span in protected_spans(text) if span.kind == "number"):
        written, digits = ascii_digits(text[span.start : span.end]), span.key
        if len(written) > _LONGEST_NUMBER:
            numbers.append(Number("", digits, 1, span.start, span.end))
            continue
        if _MAY_BE_GROUPED(written):
            digits = _parse(written, _locale(language.code, language.script)) or digits
        scale, end = _scale_at(text, span.end, language) if digits.count(".") < 2 else (1, span.end)
        number = Number(written, digits, scale, span.start, end)
        if numbers and _continues(numbers[-1], number, text):
            first = numbers.pop()
            total = (Decimal(first.value) + Decimal(number.value)) / first.scale
            number = Number("", _key(total), first.scale, first.start, end)
        numbers.append(number)
    return numbers


def _continues(first: Number, second: Number, text: str) -> bool:
    """3億5000万 is one number."""
    is_next = first.scale > 1 and text[first.end : second.start] in ("", " ")
    if not (is_next and _ENDS_UNSPACED(text[first.end - 1]) and second.digits.count(".") < 2):
        return False
    return 100 <= Decimal(second.value) < first.scale


def plural_form(number: str, language: Language) -> str:
    """CLDR's name for the form that a noun takes after a number's last digits."""
    locale = _locale(language.code, language.script)
    return locale.plural_form(int(regex.findall(r"\d+", number)[-1][-6:])) if locale else ""


@cache
def calendar_names(language: Language) -> list[list[str]]:
    """The months and the weekdays, in each form that the language's dates have."""
    locale = _locale(language.code, language.script)
    tables = (locale.months, locale.days) if locale else ()
    return [
        list(table[use]["wide"].values()) for table in tables for use in ("format", "stand-alone")
    ]
