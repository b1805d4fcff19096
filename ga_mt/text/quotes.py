"""A language's own quotation marks."""

from collections.abc import Callable, Sequence
from functools import partial

import regex

from ga_mt.languages import LanguagePair
from ga_mt.text.words import split_words

# Languages with one convention, and no space inside the marks.
_BY_LANGUAGE = {
    **dict.fromkeys(("bg", "cs", "de", "et", "is", "lt", "sk"), "„“"),
    **dict.fromkeys(("hu", "pl", "ro"), "„”"),
    **dict.fromkeys(("be", "el", "ru", "uk"), "«»"),
}
_MARKS = frozenset('"„“”«»')
LOCAL_MARKS = " ".join(sorted({*"".join(_BY_LANGUAGE.values())}))
_AFTER_A_DIGIT = regex.compile(r'\d["”″]').search
_LEADS_A_QUOTATION = regex.compile(r"(?:^|\s|\S>)[(\[]?\Z").search


def requoter(
    source: str, candidates: Sequence[str], languages: LanguagePair
) -> Callable[[str], str] | None:
    """What gives a text the target's marks, if any candidate has them. One is evidence enough:
    systems often copy the source's marks, and translators seldom do."""
    marks = _BY_LANGUAGE.get(languages.target.code)
    if not (marks and any(marks[0] in text for text in candidates)):
        return None
    # Systems often turn two inch signs into what looks like a quotation.
    has_inches = _AFTER_A_DIGIT(source) and _with_marks(source, marks) == source
    return None if has_inches else partial(_with_marks, marks=marks)


def _with_marks(text: str, marks: str) -> str:
    """Unchanged unless the marks plainly open and close in turn: a lone one may mean inches, and
    nested ones have rules of their own. A mark in a tag or in code is no quotation mark."""
    if _MARKS.isdisjoint(text) or "`" in text:
        return text
    words = list(split_words(text))
    places = [at for at, word in enumerate(words) if word.strip() in _MARKS]
    if len(places) % 2:
        return text
    for opening, closing in zip(places[::2], places[1::2], strict=True):
        before, after = "".join(words[:opening]), "".join(words[closing + 1 :])[:1]
        opens = words[opening][0].isspace() or _LEADS_A_QUOTATION(before)
        is_tight = not (words[opening + 1][0].isspace() or words[closing][0].isspace())
        if not (opens and is_tight) or after.isalnum():
            return text
        for at, mark in zip((opening, closing), marks, strict=True):
            words[at] = words[at].replace(words[at].strip(), mark)
    return "".join(words)
