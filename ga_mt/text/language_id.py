"""Tell when a text is surely not in the language that it should be in."""

from functools import cache
from typing import Any

import langcodes

from ga_mt.languages import Language
from ga_mt.text.protected import without_spans

_FEWEST_LETTERS = 15
_LONGEST_SAMPLE = 2000
_LEAD = 20
"""In nats, of the likeliest language over the expected one."""
_LEAD_PER_LETTER = 0.25
_CLOSE = 20
"""CLDR's distance up to which a model cannot tell two languages apart: Croatian and Bosnian."""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)


def other_language(text: str, expected: Language) -> str | None:
    """The code of the text's language. None if it is the expected one, or if there is any doubt."""
    words = without_spans(text[:_LONGEST_SAMPLE]).lower()
    letters = sum(map(str.isalpha, words))
    if letters < _FEWEST_LETTERS or not _is_known(expected):
        return None
    logprobs = dict(_identifier().rank(words))
    found: str = max(logprobs, key=logprobs.__getitem__)
    is_sure = logprobs[found] - logprobs[expected.code] > max(_LEAD, _LEAD_PER_LETTER * letters)
    return found if is_sure and langcodes.tag_distance(found, expected.code) > _CLOSE else None


@cache
def _is_known(language: Language) -> bool:
    """The model knows each language in one script only, and Serbian is written in two."""
    usual = Language.parse(language.code).script
    in_usual_script = language.script == usual or language.code == "zh"
    return in_usual_script and language.code != "sr" and language.code in _identifier().nb_classes
