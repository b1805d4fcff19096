"""Split a text into sentences that join back into the same bytes."""

import re
from functools import cache, lru_cache
from itertools import pairwise

import regex

from ga_mt.languages import Language
from ga_mt.text.protected import protected_spans

_CLOSERS = r"""["'”“’»«)\]」』）]*"""
_STOPS = ".!?…؟۔।॥።։။។"
_END = regex.compile(
    rf"(?<![{_STOPS}])[{_STOPS}]++{_CLOSERS}(?=\s+[^\s\p{{Ll}}])"
    r"|(?<![。！？])[。！？]++[”’」』）]*+(?=\s*\S)|\S(?=[^\S\n]*\n\s*\S)"
)
_MARKS = re.compile(f"[{_STOPS}。！？]").finditer
_WORD_BEFORE = regex.compile(r"(?r)[\w.]*")
# Thai has no full stop, and ends a sentence with a space.
_BREAK = (
    rf"[{_STOPS}:](?<![{_STOPS}:].)[{_STOPS}:]*+{_CLOSERS}+(?:\s|$)"
    r"|[。！？：\n()（）\[\]|→—]|\s[-–/=>]+\s|(?<=[ก-๛]) (?=[ก-๛])"
)
_AT_BREAKS, _AT_COMMAS = re.compile(_BREAK).split, re.compile(rf"{_BREAK}|[,;]\s|[，、；،؛፣]").split


@lru_cache(256)
def statements(text: str) -> list[str]:
    """The bare sentences, lines, labels and asides: what a translator seldom joins or splits."""
    return [part.strip() for part in _AT_BREAKS(text) if any(map(str.isalpha, part))]


@lru_cache(256)
def clauses(text: str) -> list[str]:
    return [part.strip() for part in _AT_COMMAS(text) if any(map(str.isalpha, part))]


def has_more_clauses(text: str, other: str) -> bool:
    return any(len(split(text)) > len(split(other)) for split in (statements, clauses))


@cache
def _abbreviations(code: str) -> frozenset[str]:
    from sacremoses.corpus import NonbreakingPrefixes

    prefixes = NonbreakingPrefixes()
    listed = prefixes.words(code if code in prefixes.available_langs else "en")
    return frozenset(entry for entry in listed if "#NUMERIC_ONLY#" not in entry)


def _is_abbreviation(text: str, dot: int, language: Language) -> bool:
    found = _WORD_BEFORE.match(text, max(0, dot - 30), dot)
    word = found[0] if found else ""
    if word.isdigit():
        return len(word) <= 2 and language.rules.has_dotted_ordinals
    is_initial = len(word) == 1 or ("." in word and len(word.rpartition(".")[2]) == 1)
    before_number = word in ("No", "Nr", "Art", "pp") and text[dot + 2 : dot + 3].isdigit()
    return is_initial or before_number or word in _abbreviations(language.code)


def split_sentences(text: str, language: Language) -> list[str]:
    """Each sentence carries the white space before it. When in doubt, there is no cut."""
    inside_spans = {at for s in protected_spans(text) for at in range(s.start + 1, s.end)}
    cuts = [0]
    # In one line, only a mark can end a sentence, and marks are far quicker to find.
    at_marks = filter(None, (_END.match(text, mark.start()) for mark in _MARKS(text)))
    for end in _END.finditer(text) if "\n" in text else at_marks:
        at_line_end = text[end.end() : end.end() + 20].lstrip(" \t").startswith("\n")
        is_dot = end[0] == "." and not at_line_end
        if end.end() in inside_spans or (is_dot and _is_abbreviation(text, end.start(), language)):
            continue
        if any(map(str.isalpha, text[cuts[-1] : end.end()])):  # A list's "1." is no sentence.
            cuts.append(end.end())
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]
