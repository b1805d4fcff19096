"""Tell when a text is not written in its language's script."""

from functools import cache

import regex

from ga_mt.languages import LanguagePair
from ga_mt.text.protected import without_spans
from ga_mt.text.words import size

_UNICODE_SCRIPTS = {
    "Hans": r"\p{Han}",
    "Hant": r"\p{Han}",
    "Jpan": r"\p{Han}\p{Hiragana}\p{Katakana}",
    "Kore": r"\p{Han}\p{Hangul}",
}
_HAN = regex.compile(r"\p{Han}").findall
_SHORTEST_FOREIGN = 8
"""Fewer letters may be an abbreviation that the language has borrowed, such as OK."""


@cache
def _runs(script: str) -> "tuple[regex.Pattern[str], regex.Pattern[str]] | None":
    """Patterns for the runs of letters in a script, and for those in any other."""
    letters = _UNICODE_SCRIPTS.get(script, rf"\p{{Script={script}}}")
    try:
        others = rf"[\p{{L}}--[{letters}\p{{Common}}]]+"
        return regex.compile(f"[{letters}]+"), regex.compile(others, regex.V1)
    except regex.error:
        return None


@cache
def _chinese_script(character: str) -> str | None:
    """GB 2312 has the simplified characters, and Big5 the common traditional ones before 0xC7."""
    simplified, traditional = (character.encode(codec, "ignore") for codec in ("gb2312", "big5"))
    if simplified:
        return None if traditional else "Hans"
    return "Hant" if b"" < traditional < b"\xc7" else None


def is_in_another_script(text: str, source: str, languages: LanguagePair) -> bool:
    script = languages.target.script
    runs = _runs(script) if languages.target.has_one_script else None
    if runs is None or (script == "Latn" and text.isascii()):
        return False
    if script in ("Hans", "Hant"):
        found = list(filter(None, map(_chinese_script, _HAN(text))))
        if 2 * found.count(script) < len(found):
            return True
    if not runs[1].search(text):
        return False
    own, foreign = (pattern.findall(without_spans(text)) for pattern in runs)
    # A translation may carry over the source's Latin names, and what it quotes in a third script.
    native = languages.source.script != "Latn" and _runs(languages.source.script)
    foreign = [run for run in foreign if run not in source or (native and native[0].match(run))]
    return size("".join(foreign)) > max(_SHORTEST_FOREIGN, size("".join(own)))
