"""Spans that a translation must carry over whole: URLs, tags, placeholders, code, numbers."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import regex

from ga_mt.text import icu

_IN_URL = r"""[^\s\\`<>"“”„«»‘’()\[\]\u3000-\u9fff\uff00-\uffef]"""
_NAME = r"[A-Za-z0-9_]"
_BEFORE_AT = r"(?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]+@"
_DOMAIN = r"\.(?:com|org|net|edu|gov|info|io|co|ly|me|be|eu|uk|de|fr|es|cz|pl|ru|ua|cn|jp)/"
_HOST = rf"(?<![A-Za-z0-9_-])[A-Za-z0-9][A-Za-z0-9.-]{{0,60}}{_DOMAIN}"
"""Without a scheme, only a usual domain and a path tell a URL from prose such as sq.ft/month."""
_READABLE = r"(?:alt|title|placeholder|aria-label)\s*=\s*"
"""People read the values of these attributes, so a tag is protected only around them."""
_ATTRIBUTES = r"""(?:\s+[\w:@.-]+(?:\s*=\s*(?:\\?"[^"<]*"|'[^'<]*'|[^\s"'<>]+))?){0,40}?"""
_OPENS_VALUE = rf"""\s+(?i:{_READABLE})(?:\\?"(?!\\?")|'(?!'))"""
_CLOSES_VALUE = "|".join(
    rf"\\?{mark}(?<=\s(?i:{_READABLE})\\?{mark}[^{mark}<]{{1,2000}}{mark})" for mark in "\"'"
)
_PATTERNS = {
    # Manual pages quote with `this', which opens no code.
    "code": rf"(?<!{_NAME}|`)`(?:[^`'\n]|'[^`'\n]{{0,80}}'){{1,300}}+`(?!{_NAME}|`)",
    "escape": r"\{\\[^{}\n]{1,80}\}|\\[a-z]{2,20}(?=\*?\{)|\\[\\nNrt]",
    "url": rf"(?:(?:https?|ftp)://|www\.|{_HOST})(?:{_IN_URL}|\({_IN_URL}*\))+(?<![.,;:!?'…])",
    "email": rf"{_BEFORE_AT}[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "handle": rf"(?<!{_NAME})@{_NAME}+(?:@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)?",
    "tag": (
        rf"(?:<[A-Za-z][\w:-]*|{_CLOSES_VALUE}){_ATTRIBUTES}{_OPENS_VALUE}"
        rf"|(?:{_CLOSES_VALUE}){_ATTRIBUTES}\s*/?>"
        r"|</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]{1,500})?\s*/?>"
    ),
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

_NUMBER = rf"{GROUPED_NUMBER}|\d+(?:[{NUMBER_MARKS}]\d+)*"
_KINDS = "|".join(f"(?P<{kind}>{p})" for kind, p in (_PATTERNS | {"number": _NUMBER}).items())
# The patterns are slow, so they are tried only in a text with a mark, and where a span may start.
_MARK = r"[`{\\@<&#\[$%\d]"
_HAS_MARK = re.compile(rf"{_MARK}|://|www\.|=|{_DOMAIN}").search
_SPANS = regex.compile(rf"(?={_MARK}|[hfw\"']|{_BEFORE_AT}|{_HOST})(?:{_KINDS})").finditer
_THOUSANDS_MARK = regex.compile(r"\D(?<=[1-9][\d,]*\D)(?=\d{3}(?!\d)|(?:\d\d,)+\d{3}(?!\d))")


class Span(NamedTuple):
    kind: str
    key: str
    """The text itself; for a number, a form that all its spellings share."""
    start: int
    end: int


@lru_cache(256)
def protected_spans(text: str) -> tuple[Span, ...]:
    return tuple(
        Span(kind, _number_key(found[0]) if kind == "number" else found[0], *found.span())
        for found in (_SPANS(icu.without_syntax(text)) if _HAS_MARK(text) else ())
        if (kind := str(found.lastgroup))
    )


def without_spans(text: str, filler: str = " ") -> str:
    bare, kept, at = icu.without_syntax(text), [], 0
    for span in protected_spans(text):
        kept.append(bare[at : span.start])
        at = span.end
    return filler.join([*kept, bare[at:]])


def has_words(text: str) -> bool:
    return any(map(str.isalpha, without_spans(text)))


def ascii_digits(number: str) -> str:
    return "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in number)


@lru_cache(1024)
def _number_key(number: str) -> str:
    """`1,000.50`, `1.000,5` and `1 000,50` are one number; `1.5` and `15` are two."""
    whole, *rest = regex.split(r"\D", _THOUSANDS_MARK.sub("", ascii_digits(number)))
    if len(rest) == 1:
        rest = list(filter(None, [rest[0].rstrip("0")]))
    return ".".join([whole.lstrip("0") or "0", *rest])
