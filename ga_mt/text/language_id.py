"""Tell when a text is surely not in the language that it should be in."""

from functools import cache
from typing import Any

import langcodes
import regex

from ga_mt.languages import Language
from ga_mt.text.morphology import commonness, has_frequencies
from ga_mt.text.protected import without_spans

_FEWEST_LETTERS = 15
_LONGEST_SAMPLE = 2000
_LEAD = 20
"""In nats, of the likeliest language over the expected one."""
_LEAD_PER_LETTER = 0.25
_LEAD_TO_CONFIRM = 5
_FEWEST_WORDS = 4
_SPACED_WORDS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Arabic}]+").findall
_CLOSE = 20
"""CLDR's distance up to which a model cannot tell two languages apart: Croatian and Bosnian."""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)


def _sample(text: str) -> str:
    return without_spans(text[:_LONGEST_SAMPLE]).lower()


def is_likeliest(language: Language, text: str) -> bool:
    return bool(_identifier().classify(_sample(text))[0] == language.code)


def other_language(text: str, expected: Language) -> str | None:
    """The code of the text's language. None if it is the expected one, or if there is any doubt."""
    words = _sample(text)
    letters = sum(map(str.isalpha, words))
    if letters < _FEWEST_LETTERS or not _is_known(expected):
        return None
    logprobs = dict(_identifier().rank(words))
    found: str = max(logprobs, key=logprobs.__getitem__)
    lead = logprobs[found] - logprobs[expected.code]
    if lead < _LEAD_TO_CONFIRM or langcodes.tag_distance(found, expected.code) <= _CLOSE:
        return None
    is_sure = lead > max(_LEAD, _LEAD_PER_LETTER * letters)
    return found if is_sure or _words_confirm(words, found, expected.code) else None


def _words_confirm(text: str, found: str, expected: str) -> bool:
    """Short texts in related languages have much the same letter sequences, but not words."""
    words = _SPACED_WORDS(text)
    theirs, ours = commonness(found, "small"), commonness(expected, "small")
    if len(words) < _FEWEST_WORDS or not has_frequencies(expected):
        return False
    leads = [max(2, theirs(word)) - max(2, ours(word)) for word in words]
    return bool(min(leads) > -1 and 2 * sum(lead > 0.7 for lead in leads) > len(leads))


@cache
def _is_known(language: Language) -> bool:
    """The model knows each language in one script only, and Serbian is written in two."""
    usual = Language.parse(language.code).script
    in_usual_script = language.script == usual or language.code == "zh"
    return in_usual_script and language.code != "sr" and language.code in _identifier().nb_classes
