"""Tell when a text is surely not in the language, or in the script, that it should be in."""

from functools import cache
from typing import Any

import langcodes
import regex

from ga_mt.languages import Language, LanguagePair
from ga_mt.text.morphology import commonness, has_frequencies
from ga_mt.text.protected import without_spans
from ga_mt.text.words import size

_FEWEST_LETTERS = 15
_LONGEST_SAMPLE = 2000
_LEAD = 20
"""The likeliest language must lead the expected one by so many nats."""
_LEAD_PER_LETTER = 0.25
_LEAD_TO_CONFIRM = 5
_FEWEST_WORDS = 4
_SPACED_WORDS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Arabic}]+").findall
_CLOSE = 20
"""CLDR's distance up to which a model cannot tell two languages apart: Croatian and Bosnian."""

_UNICODE_SCRIPTS = {
    "Hans": r"\p{Han}",
    "Hant": r"\p{Han}",
    "Jpan": r"\p{Han}\p{Hiragana}\p{Katakana}",
    "Kore": r"\p{Hangul}",
}
_HAN = regex.compile(r"\p{Han}").findall
_SHORTEST_FOREIGN = 8
"""Fewer letters may be an abbreviation that the language has borrowed, such as OK."""


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    class SparseIdentifier(LanguageIdentifier):  # type: ignore[misc]
        def nb_classprobs(self, counts: Any) -> Any:
            """A text has few of the features. A product over all of them wakes the BLAS library's
            threads, which then keep every core busy with waiting."""
            present = counts.nonzero()[0]
            return (counts[present, None] * self.nb_ptc[present]).sum(axis=0) + self.nb_pc

    return SparseIdentifier.from_pickled_model(MODEL_FILE)


def _sample(text: str) -> str:
    return without_spans(text[:_LONGEST_SAMPLE]).lower()


def is_likeliest(language: Language, text: str) -> bool:
    return bool(_identifier().classify(_sample(text))[0] == language.code)


def other_language(text: str, expected: Language) -> str | None:
    """Return the code of the text's language, or None if it may be the expected one."""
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
    has_one_script = in_usual_script and not language.rules.has_two_scripts
    return has_one_script and language.code in _identifier().nb_classes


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


def _foreign_runs(text: str, source: str, languages: LanguagePair) -> list[str]:
    script = languages.target.script
    runs = _runs(script) if languages.target.has_one_script else None
    if runs is None or (script == "Latn" and text.isascii()) or not runs[1].search(text):
        return []
    # A translation may carry over the source's Latin names, and what it quotes in a third script.
    native = languages.source.script != "Latn" and _runs(languages.source.script)
    foreign = runs[1].findall(without_spans(text))
    return [run for run in foreign if run not in source or (native and native[0].match(run))]


def stray_words(text: str, source: str, languages: LanguagePair) -> list[str]:
    """The words in another script, but for Latin names, abbreviations and units."""
    words = (run for run in _foreign_runs(text, source, languages) if size(run) > 2)
    return [w for w in words if not w.isascii() or (w.islower() and w not in source.lower())]


def is_in_another_script(text: str, source: str, languages: LanguagePair) -> bool:
    script = languages.target.script
    if script in ("Hans", "Hant"):
        found = list(filter(None, map(_chinese_script, _HAN(text))))
        if 2 * found.count(script) < len(found):
            return True
    foreign, runs = size("".join(_foreign_runs(text, source, languages))), _runs(script)
    if not runs or foreign <= _SHORTEST_FOREIGN:
        return False
    return foreign > size("".join(runs[0].findall(without_spans(text))))
