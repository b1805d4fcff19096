"""Operators that take their edits from aligned candidates.

A span that differs between two texts is swapped whole, so both its seams occur in a text that
already exists, and the edit changes no byte outside it.
"""

import random
from collections.abc import Sequence

from ga_mt.search.loop import Individual
from ga_mt.search.stock import WordStock
from ga_mt.text.words import Difference, Words, differences, splice, split_words

_RUN_CHANCE = 0.3
"""That a swap goes on to take the next differing span too."""
_WORD_EDIT_CHANCE = 0.05
_WORD_EDIT_CHANCE_WITH_LEXICON = 0.3


class AlignedOperators:
    def __init__(self, candidates: Sequence[str], stock: WordStock) -> None:
        self._donors = [split_words(text) for text in dict.fromkeys(candidates)]
        self._stock = stock
        has_lexicon = stock.from_dictionary or stock.from_wordlist
        self._word_edit_chance = (
            _WORD_EDIT_CHANCE_WITH_LEXICON if has_lexicon else _WORD_EDIT_CHANCE
        )

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        return [Individual(split_words(text), text) for text in candidates[:size]]

    def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Exchange tails at a point where the parents align."""
        spans = differences(mother.genes, father.genes)
        if len(spans) < 2:
            return mother, father
        cut = random.choice(spans[1:])
        return (
            _individual(mother.genes[: cut.start] + father.genes[cut.other_start :]),
            _individual(father.genes[: cut.other_start] + mother.genes[cut.start :]),
        )

    def mutate(self, individual: Individual) -> Individual:
        words = individual.genes
        if random.random() < self._word_edit_chance:
            mutated = self._edit_word(words)
        else:
            mutated = self._swap_span(words)
        return _individual(mutated) if mutated else individual

    def _swap_span(self, words: Words) -> Words:
        donor = random.choice(self._donors)
        spans = differences(words, donor)
        if not spans:
            return words
        first = last = random.randrange(len(spans))
        while last + 1 < len(spans) and random.random() < _RUN_CHANCE:
            last += 1
        return _swap(words, donor, spans[first], spans[last])

    def _edit_word(self, words: Words) -> Words:
        at = random.randrange(len(words))
        kind = random.choice(("replace", "replace", "insert", "delete"))
        if kind == "delete":
            return splice(words, at, at + 1, "")
        if kind == "insert":
            at = random.randrange(len(words) + 1)
        return splice(words, at, at + (kind == "replace"), self._stock.draw_by_pool())


def _swap(words: Words, donor: Words, first: Difference, last: Difference) -> Words:
    return words[: first.start] + donor[first.other_start : last.other_end] + words[last.end :]


def _individual(words: Words) -> Individual:
    return Individual(words, "".join(words))
