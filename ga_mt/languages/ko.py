"""Korean grammar: the particles that follow a noun, some in a form that depends on its end."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import regex

from ga_mt.languages.rules import Placings, Rules
from ga_mt.text.words import Phrase

_CLOSERS = regex.compile(r"(?:[\p{Pe}\p{Pf}\"'*`]|</\w+>|\([^()]*\))*")
_AFTER_A_CONSONANT = {
    "를": "을",
    "는": "은",
    "와": "과",
    "가": "이",
    "로": "으로",
    "예요": "이에요",
    "였": "이었",
}
_AFTER_A_CONSONANT |= {short: f"이{short}" for short in "나랑라란며든다고"}
_AFTER_A_VOWEL = {long: short for short, long in _AFTER_A_CONSONANT.items()}
_VARYING = regex.compile(r"\L<forms>", forms=[*_AFTER_A_CONSONANT, *_AFTER_A_VOWEL])
_NOUNS, _ENDINGS = ("N", "SL", "SN", "SY", "XPN", "XR"), ("J", "VCP", "XS")
_FINALS, _RIEUL = 28, 8


@cache
def _tagger() -> Any:
    import mecab_ko  # type: ignore[import-untyped]

    return mecab_ko.Tagger()


def _morphemes(word: str) -> list[list[str]]:
    """Return each morpheme with its part of speech."""
    return [line.split("\t") for line in _tagger().parse(word).splitlines()[:-1]]


def _is_noun(word: str) -> bool:
    first, tag = _morphemes(word)[0]
    return tag.startswith("NNG") and not _VARYING.fullmatch(first)


def _ending_of(old: Phrase) -> str | None:
    """Return what follows the nouns of the last word, or None if it is a word of another kind."""
    word = old.phrase.split()[-1]
    # A sentence's last mark helps to tell a verb from a noun.
    for morpheme, tag in _morphemes(word + old.after[:1]):
        if word and not tag.startswith(_NOUNS):
            return word if tag.startswith(_ENDINGS) else None
        word = word[len(morpheme) :]
    return ""


class Korean(Rules):
    def with_ending(self, phrase: str, old: Phrase, stems: Sequence[str]) -> Placings:
        known = [len(s) for s in stems if old.phrase.casefold().startswith(s.casefold())]
        ending = old.phrase[max(known) :] if known else _ending_of(old)
        # A verb is listed with an ending of its own, after which no other can stand.
        if ending is None or (ending and phrase.endswith("하다")):
            return []
        stem, after = old.phrase.removesuffix(ending), ending + old.after
        gap = next(_CLOSERS.finditer(after)).end()
        found = _VARYING.match(after, gap)
        # The next noun of a compound may begin like a particle, as 이름 does.
        if found and not _is_noun(after[gap:].split()[0]):
            if not "가" <= phrase[-1] <= "힣":
                return []  # The spelling does not show how the word ends in speech.
            final, short = (ord(phrase[-1]) - ord("가")) % _FINALS, found[0]
            short = _AFTER_A_VOWEL.get(short, short)
            is_short = not final or (final == _RIEUL and short == "로")
            particle = short if is_short else _AFTER_A_CONSONANT[short]
            after = after[:gap] + particle + after[found.end() :]
        return [(Phrase(old.before, stem, after), phrase)]
