"""Japanese grammar: particles and endings are written in hiragana, with no space before them."""

from collections.abc import Container, Sequence

import regex

from ga_mt.languages.rules import Placings, Rules
from ga_mt.text.words import Phrase, Words, word_offsets

_HAS_HIRAGANA = regex.compile(r"\p{Hiragana}").search
_IS_KATAKANA = regex.compile(r"[\p{Katakana}ー]{2}").fullmatch
_IS_KANJI = regex.compile(r"\p{Han}{2}").fullmatch


class Japanese(Rules):
    def whole_words(self, words: Words, edges: Container[int]) -> Words:
        joined = [*words[:1]]
        for word, at in zip(words[1:], word_offsets(words)[1:], strict=False):
            pair = joined[-1][-1] + word[0]
            goes_on = at not in edges and (_IS_KATAKANA(pair) or _IS_KANJI(pair))
            joined.append(joined.pop() + word if goes_on else word)
        return tuple(joined)

    def with_ending(self, phrase: str, old: Phrase, stems: Sequence[str]) -> Placings:
        edges = old.before[-1:] + old.phrase[0], old.phrase[-1] + old.after[:1]
        has_ending = old.phrase not in stems and _HAS_HIRAGANA(old.phrase)
        return [] if has_ending or any(map(_IS_KATAKANA, edges)) else [(old, phrase)]
