"""Cut sources and headwords into the same units, so that the two can be compared."""

import unicodedata
from typing import NamedTuple

import regex

from ga_mt.text.words import LETTER, UNSPACED_SCRIPTS

_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
# A hyphen counts as a space: `night-train` is `night train`, and `AI-based` holds `AI`.
_TOKEN = regex.compile(
    rf"{LETTER}+(?:(?:['’\u00ad]|(?<=\d)[.,](?=\d)){LETTER}+)*|(?![-‐‑\s{_INVISIBLE}])\X", regex.V1
)
_NOT_PROSE = regex.compile(
    r"(?:https?://|www\.)[!-~]+|(?<![\w.+-])[\w.+-]*@\w[\w.-]*|</?[A-Za-z][^<>]*>|\{\w+\}",
    regex.ASCII,
)
_PLAIN = str.maketrans({"’": "'"} | dict.fromkeys(_INVISIBLE))
_ACRONYM = regex.compile(r"(\p{Lu}{2,4})(?:'?s)?").fullmatch
_IS_UNSPACED = regex.compile(rf"[{UNSPACED_SCRIPTS}]").match


class Token(NamedTuple):
    text: str
    """Normalised, in its own case. Empty for a URL, an address, a tag or a placeholder."""
    start: int
    end: int

    @property
    def is_word(self) -> bool:
        return any(character.isalpha() for character in self.text)

    @property
    def is_unspaced(self) -> bool:
        return bool(_IS_UNSPACED(self.text))


def _normalised(text: str) -> str:
    if text.isascii():
        return text
    return "".join(unicodedata.normalize("NFKC", text.translate(_PLAIN)).split()) or text


def words_of(phrase: str) -> list[str]:
    if phrase.isascii() and phrase.replace(" ", "").isalpha():
        return phrase.split()
    return [_normalised(word) for word in _TOKEN.findall(phrase)]


def tokens_of(source: str) -> list[Token]:
    tokens: list[Token] = []
    start = 0
    for skipped in (*_NOT_PROSE.finditer(source), None):
        words = _TOKEN.finditer(source, start, skipped.start() if skipped else len(source))
        tokens += (Token(_normalised(word[0]), *word.span()) for word in words)
        if skipped:
            tokens.append(Token("", *skipped.span()))
            start = skipped.end()
    return tokens


def fold(word: str) -> str:
    # The Turkish İ folds to an i and a loose dot.
    return word.casefold().replace("i\u0307", "i")


def acronym_in(word: str) -> str | None:
    """`API` for `API`, `APIs` or `API's`."""
    found = _ACRONYM(word)
    return found[1] if found else None
