"""Keep a paragraph to one form of address, one level of politeness and one speaker's gender.

The language's facts name the forms that exclude each other. In other languages,
`evolution/linkage.py` learns them from the candidates.
"""

from collections import Counter
from functools import cache, lru_cache

import regex

from ga_mt.languages import Language, rules_for
from ga_mt.text.protected import without_spans

OPPOSITES = (
    ("familiar address", "formal address"),
    ("plain style", "polite style"),
    ("male speaker", "female speaker"),
)
REGISTERS = (*OPPOSITES[0], *OPPOSITES[1])
"""What a whole document keeps to. It may well have speakers of both genders."""
_NAMES = (*REGISTERS, *OPPOSITES[2], "ambiguous address")


@cache
def _patterns(code: str) -> dict[str, regex.Pattern[str]]:
    rules, found = rules_for(code), {}
    for name in _NAMES:
        if own := getattr(rules, name.replace(" ", "_")):
            is_word = rules.uses_spaces and not name.endswith("style")
            found[name] = regex.compile(rf"(?ix)\m(?:{own})\b" if is_word else f"(?x){own}")
    return found


@lru_cache(1024)
def register_marks(text: str, language: Language, names: tuple[str, ...] = _NAMES) -> Counter[str]:
    """How often a text shows each of the `OPPOSITES`, or of those that are named."""
    bare, patterns = without_spans(text, "0"), _patterns(language.code)
    return +Counter({name: len(patterns[name].findall(bare)) for name in names if name in patterns})


def register_words(text: str, language: Language, name: str) -> list[str]:
    pattern = _patterns(language.code).get(name)
    return [found[0] for found in pattern.finditer(text)] if pattern else []


def _sides(text: str, language: Language) -> list[tuple[int, int]]:
    marks = register_marks(text, language)
    # German `Sie` that opens a sentence may mean `she`, so the text must pass in both readings.
    wider = marks["familiar address"], marks["formal address"] + marks["ambiguous address"]
    return [wider, *((marks[one], marks[other]) for one, other in OPPOSITES)]


def _fits(new: tuple[int, int], old: tuple[int, int]) -> bool:
    """A paragraph that has both sides, as a dialogue may, must not become more mixed."""
    if old[0] == old[1]:
        return min(new) <= old[0]
    return new[old.index(min(old))] <= min(old)


def keeps_register(paragraph: str, text: str, language: Language) -> bool:
    """Whether a text, or any part of one, brings no form that conflicts with the paragraph."""
    return all(map(_fits, _sides(text, language), _sides(paragraph, language)))
