"""Which of a multilingual model's tags stands for a language."""

from collections.abc import Iterable

import langcodes
from langcodes.data_dicts import MACROLANGUAGES

from ga_mt.errors import InputError
from ga_mt.languages import Language

# Varieties that people name by a region, and models by a code of their own.
_VARIETIES = {
    ("ar", "EG"): "arz",
    ("ar", "IQ"): "acm",
    ("ar", "JO"): "ajp",
    ("ar", "LB"): "apc",
    ("ar", "MA"): "ary",
    ("ar", "SY"): "apc",
    ("ar", "TN"): "aeb",
}
_SAME_SCRIPT = {"Hang": "Kore"}


def tag_for(language: Language, tags: Iterable[str]) -> str | None:
    """Tags may be spelled `deu_Latn`, `de_DE`, `>>deu<<` or `<2de>`."""
    ranked = [
        (distance, tag)
        for tag in tags
        if (distance := _distance(language, tag.strip("<>_").removeprefix("2"))) is not None
    ]
    return min(ranked)[1] if ranked else None


def _distance(wanted: Language, tag: str) -> tuple[int, int] | None:
    if tag.casefold() == wanted.tag.replace("-", "_").casefold():
        return 0, 0
    try:
        offered = Language.parse(tag)
    except InputError:
        return None
    if len({_SAME_SCRIPT.get(script, script) for script in (wanted.script, offered.script)}) > 1:
        return None
    if offered.code == _VARIETIES.get((wanted.code, wanted.region)):
        return 1, 0
    if offered.code == wanted.code:
        return 2, 0 if offered.region == wanted.region else 2 if offered.region else 1
    # A model may list one member of a macrolanguage: Southern Pashto for Pashto.
    is_member = MACROLANGUAGES.get(offered.code) == wanted.code
    if is_member or (wanted.code, offered.code) == ("nb", "no"):
        return 3, langcodes.tag_distance(wanted.code, offered.code)
    return None
