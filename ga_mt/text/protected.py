"""Spans that a translation must carry over whole: URLs, tags, placeholders, code, numbers."""

import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

from ga_mt.text import icu

_IN_URL = r"""[^\s\\`<>"“”„«»‘’()\[\]\u3000-\u9fff\uff00-\uffef]"""
_NAME = r"[A-Za-z0-9_]"
_PATTERNS = {
    # Manual pages quote with `this', which opens no code.
    "code": rf"(?<!{_NAME}|`)`(?:[^`'\n]|'[^`'\n]{{0,80}}'){{1,300}}+`(?!{_NAME}|`)",
    "escape": r"\{\\[^{}\n]{1,80}\}|\\[a-z]{2,20}(?=\*?\{)|\\[\\nNrt]",
    "url": rf"(?:(?:https?|ftp)://|www\.)(?:{_IN_URL}|\({_IN_URL}*\))+(?<![.,;:!?'…])",
    "email": r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "handle": rf"(?<!{_NAME})@{_NAME}+(?:@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)?",
    "tag": r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]{1,500})?\s*/?>",
    "entity": r"&(?:[a-z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});",
    "placeholder": (
        r"\{\{[^{}]{1,60}\}\}|#[A-Z][A-Z0-9_]*#|\[[A-Z]+_[A-Z0-9_]+\]"
        # After a LaTeX command, braces may hold a word to translate.
        r"|[$%]?\{(?<!\\[a-z]{2,20}\*?\{)[\w.:,$-]{0,60}\}"
        r"|\{\w+, ?(?:number|date|time)\b[^{}]{0,40}\}"
        r"|(?<!\d)%(?:\d\$|\(\w+\))?(?:\.?\d+)?[sdif@](?![A-Za-z])"
    ),
}
VERBATIM = "|".join(_PATTERNS.values())
NUMBER_MARKS = ".,:'’٫٬،"
GROUPED_NUMBER = r"(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f]\d{3})+(?:[.,]\d+)?(?!\d)"

MAY_HOLD_VERBATIM = regex.compile(r"[@<{#%&\[`\\]|://|www\.").search
"""Most texts cannot, and patterns that leave those spans out are several times as fast."""

_NUMBER = regex.compile(rf"(?=\d)(?P<number>{GROUPED_NUMBER}|\d+(?:[{NUMBER_MARKS}]\d+)*)")
_SPAN = regex.compile(
    "|".join([*(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()), _NUMBER.pattern])
)
_THOUSANDS_MARK = regex.compile(r"\D(?<=[1-9][\d,]*\D)(?=\d{3}(?!\d)|(?:\d\d,)+\d{3}(?!\d))")


class Span(NamedTuple):
    kind: str
    key: str
    """The text itself; for a number, a form that all its spellings share."""
    start: int
    end: int


def _pattern_for(text: str) -> "regex.Pattern[str]":
    return _SPAN if MAY_HOLD_VERBATIM(text) else _NUMBER


def _without_syntax(text: str) -> str:
    """Blank out an ICU message's syntax, or a branch would pass for a placeholder."""
    if "{" not in text or not (places := icu.syntax_of(text).places):
        return text
    characters = list(text)
    for start, end in places:
        characters[start:end] = "|" * (end - start)
    return "".join(characters)


@lru_cache(256)
def protected_spans(text: str) -> tuple[Span, ...]:
    return tuple(
        Span(kind, _number_key(found[0]) if kind == "number" else found[0], *found.span())
        for found in _pattern_for(text).finditer(_without_syntax(text))
        if (kind := str(found.lastgroup))
    )


def without_spans(text: str, filler: str = " ") -> str:
    return _pattern_for(text).sub(filler, _without_syntax(text))


def has_words(text: str) -> bool:
    return any(map(str.isalpha, without_spans(text)))


def ascii_digits(number: str) -> str:
    return "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in number)


def _number_key(number: str) -> str:
    """`1,000.50`, `1.000,5` and `1 000,50` are one number; `1.5` and `15` are two."""
    whole, *rest = regex.split(r"\D", _THOUSANDS_MARK.sub("", ascii_digits(number)))
    if len(rest) == 1:
        rest = list(filter(None, [rest[0].rstrip("0")]))
    return ".".join([whole.lstrip("0") or "0", *rest])
