"""A language's own quotation marks."""

from collections.abc import Callable, Sequence

import regex

from ga_mt.languages import LanguagePair
from ga_mt.text.json_text import parsed_json
from ga_mt.text.protected import without_spans
from ga_mt.text.words import split_words

_MARKS = frozenset('"„“”«»')
LOCAL_MARKS = "« » ‘ ‚ “ ” „"
_AFTER_A_DIGIT = regex.compile(r'\d["”″]').search
_LEADS_A_QUOTATION = regex.compile(r"(?:^|\s|\S>)[(\[]?\Z").search
_CODE_BLOCK = regex.compile(r"```|<(?:code|pre|script|style|kbd|samp)\b").search
_QUOTED_SYNTAX = regex.compile(
    r"""(?mx) =\s*" | "\s*[;}\]]\s*$ | [{\[]\s*" | "[,;\t]" | ^\s*"[^"]*"\s*[:=] | \]\([^)]*"
    | \s--?\w+\ " | ^[\s-]*[a-z_][\w.\[\]-]*:?\ ".*",?\s*$"""
).search
_INNER = regex.compile(r"(?<=[\s„(])['‘‚]([^\s'‘’‚„“](?:[^'‘’‚„“]|\b['’]\b)*+)(?<!\s)['’‘](?!\w)")
_QUOTATION = regex.compile(r"„[^„“]*“")
_COMMA_AFTER = regex.compile(r"“, (\p{Ll}+)").findall
_COMMA_MISPLACED = regex.compile(r"(?:,|(?<=[?!]))“ (\p{Ll}+)")


def requoter(
    source: str, candidates: Sequence[str], languages: LanguagePair
) -> Callable[[str], str] | None:
    """Return a function that gives a text the target's marks, if any candidate has them. One is
    evidence enough: systems often copy the source's marks, and translators seldom do."""
    rules = languages.target.rules
    marks = rules.quotation_marks
    local = [text for text in candidates if marks and marks[0] in text]
    if not (marks and local) or parsed_json(source) is not None or _has_code(source):
        return None
    # Systems often turn two inch signs into what looks like a quotation.
    if _AFTER_A_DIGIT(source) and _with_marks(source, marks) == source:
        return None
    has_inner = any(found[0][0] == "‚" for text in local for found in _INNER.finditer(text))
    # German puts a comma between a quotation and "fragte sie", but not before "und ging".
    with_commas = local if rules.has_comma_after_quotation else []
    after_comma = {word for text in with_commas for word in _COMMA_AFTER(text)}

    def requote(text: str) -> str:
        text = text if _MARKS.isdisjoint(text) or _has_code(text) else _with_marks(text, marks)
        if has_inner:
            text = _QUOTATION.sub(lambda quotation: _INNER.sub(r"‚\1‘", quotation[0]), text)
        return _COMMA_MISPLACED.sub(lambda m: f"“, {m[1]}" if m[1] in after_comma else m[0], text)

    return requote


def _has_code(text: str) -> bool:
    """In a program, a command, a table or a settings file, a quotation mark is syntax."""
    return bool(_CODE_BLOCK(text) or _QUOTED_SYNTAX(without_spans(text, "0")))


def _with_marks(text: str, marks: str) -> str:
    """Leave the text alone unless its marks plainly open and close in turn: a lone one may mean
    inches. A mark inside a tag or inline code is part of that word, and so never changes."""
    words = list(split_words(text))
    places = [at for at, word in enumerate(words) if word.strip() in _MARKS]
    if len(places) % 2:
        return text
    for opening, closing in zip(places[::2], places[1::2], strict=True):
        before = "".join(words[max(0, opening - 3) : opening])
        after = "".join(words[closing + 1 : closing + 2])
        opens = words[opening][0].isspace() or _LEADS_A_QUOTATION(before)
        is_tight = not (words[opening + 1][0].isspace() or words[closing][0].isspace())
        if not (opens and is_tight) or after[:1].isalnum():
            return text
        for at, mark in zip((opening, closing), marks, strict=True):
            words[at] = words[at].replace(words[at].strip(), mark)
    return "".join(words)
