"""What the candidates show about which words go together, in any language.

Where the candidates divide between "es" and "er", or between "rychlé" and "rychlý", something makes
them choose. So such a form may not follow a sentence with a word that only the other side has. Nor
may any two words that divide the candidates into the same two camps.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise, permutations, product

from rapidfuzz.distance import Prefix

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.parts import Passage
from ga_mt.languages import Language
from ga_mt.text.morphology import commonness, has_frequencies
from ga_mt.text.words import bare_words

_MOST_CANDIDATES = 64
_FORCED = 0.75
"""A choice between two forms is forced if this share of the candidates has one of them."""
_CAMPS = 0.8
"""Any two words exclude each other if they divide this share of the candidates between them."""
_REACH = 2
"""In sentences."""
_FUNCTION_WORD_ZIPF = 5.3


def _words(text: str) -> list[str]:
    return [word for word in bare_words(text.casefold()) if word[:1].isalpha()]


class Linkage:
    def __init__(
        self, base: str, sentences: Sequence[Passage], pool: Pool, language: Language
    ) -> None:
        self._sentences, self._base, self._language = sentences, base, language
        self._paragraph = pool.vote.paragraph
        self._texts = list(dict.fromkeys([base, *pool.donors]))[:_MOST_CANDIDATES]
        self._users, self._rivals = cache(self._find_users), cache(self._find_rivals)

    def supports(self, edited: Mapping[int, str]) -> bool:
        """`edited` maps the numbers of some sentences to their new texts."""

        def words(at: int) -> set[str]:
            own = _words(edited[at]) if at in edited else self._words_in(self._base, at)
            return self._users(at).keys() & own

        steps, count = range(1, _REACH + 1), len(self._sentences)
        pairs = {pair for n in edited for step in steps for pair in ((n - step, n), (n, n + step))}
        for earlier, at in ((a, b) for a, b in pairs if a >= 0 and b < count):
            forced = self._rivals(earlier)
            causes = (w for w in words(earlier) if w in forced or not self._is_function(w))
            users = {self._users(earlier)[word] for word in causes}
            forms = {(self._users(at)[word], self._rivals(at).get(word, 0)) for word in words(at)}
            for cause, (ours, theirs) in product(users, forms):
                if not cause & ours and (cause & theirs or self._are_camps(cause, ours)):
                    return False
        return True

    def _are_camps(self, first: int, second: int) -> bool:
        is_each_shared = min(first.bit_count(), second.bit_count()) > 1
        return is_each_shared and (first | second).bit_count() >= _CAMPS * len(self._texts)

    def _is_function(self, word: str) -> bool:
        if not has_frequencies(code := self._language.code):
            return len(word) <= 3
        return commonness(code, "small")(word) >= _FUNCTION_WORD_ZIPF

    def _are_forms(self, word: str, other: str) -> bool:
        """Whether two words look like forms of one word, or of one pronoun."""
        if self._is_function(word) and self._is_function(other):
            return not set(word).isdisjoint(other) or not self._language.uses_spaces
        return Prefix.similarity(word, other) >= max(3, len(word) - 2, len(other) - 2)

    def _words_in(self, text: str, at: int) -> list[str]:
        return _words(self._paragraph.piece(text, *self._sentences[at][:2]))

    def _find_users(self, at: int) -> dict[str, int]:
        """Map each word of a sentence to the candidates that have it there, as a bit mask."""
        users: dict[str, int] = defaultdict(int)
        for number, text in enumerate(self._texts):
            for word in self._words_in(text, at):
                users[word] |= 1 << number
        return dict(users)

    def _find_rivals(self, at: int) -> dict[str, int]:
        """Map each form that is a forced choice to the candidates that chose otherwise."""
        users, by_place = self._users(at), defaultdict(set)
        for text in self._texts:
            for before, word in pairwise(["", *self._words_in(text, at)]):
                by_place["after", before].add(word)
                # A noun's ending mostly follows from the word before it, but a pronoun does not.
                if before and self._is_function(before):
                    by_place["before", word].add(before)
        pairs = [
            (word, users[other])
            for words in by_place.values()
            for word, other in permutations(words, 2)
            if self._are_forms(word, other)
        ]
        # A word that some have here and the others a sentence earlier must not stand in both.
        earlier = self._users(at - 1) if at else {}
        pairs += [(word, others) for word, others in earlier.items() if word in users]
        rivals: dict[str, int] = defaultdict(int)
        for word, others in pairs:
            is_forced = (users[word] | others).bit_count() >= _FORCED * len(self._texts)
            if is_forced and not users[word] & others:
                rivals[word] |= others
        return rivals
