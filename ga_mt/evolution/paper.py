"""The published operators (Jon and Bojar, 2023): blind cuts and random words."""

import math
import random
from collections.abc import Sequence
from itertools import cycle, islice

from deap import tools

from ga_mt.evolution.loop import Individual
from ga_mt.evolution.vocabulary import MutationVocabulary
from ga_mt.text.words import Words, join_words, split_words, with_space

_PADDING = 1.1
_INSERTION_CHANCE = 0.1
_DELETION_CHANCE = 0.1


class PaperOperators:
    def __init__(self, vocabulary: MutationVocabulary, *, uses_spaces: bool) -> None:
        self._vocabulary = vocabulary
        self._uses_spaces = uses_spaces

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        """Each word is followed by an empty gene, and all are padded to one length."""
        split = [split_words(text) for text in candidates]
        length = math.ceil(_PADDING * 2 * max(map(len, split)))
        founders = []
        for text, (first, *others) in zip(candidates, split, strict=True):
            # The first word needs a space too, in case another is put before it.
            words = [with_space(first) if self._uses_spaces else first, *others]
            genes = tuple(gene for word in words for gene in (word, ""))
            founders.append(Individual(genes + ("",) * (length - len(genes)), text))
        return list(islice(cycle(founders), size))

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        first, second = tools.cxOnePoint(list(mother.genes), list(father.genes))
        return _individual(tuple(first)), _individual(tuple(second))

    async def mutate(self, individual: Individual) -> Individual:
        genes = individual.genes
        at = _skip(len(genes))
        while at < len(genes):
            if genes[at] or random.random() < _INSERTION_CHANCE:
                genes = (*genes[:at], self._new_gene(), *genes[at + 1 :])
            at += 1 + _skip(len(genes))
        return individual if genes is individual.genes or not any(genes) else _individual(genes)

    def _new_gene(self) -> str:
        if random.random() < _DELETION_CHANCE:
            return ""
        word = self._vocabulary.draw_uniformly()
        return with_space(word) if self._uses_spaces else word


def _skip(length: int) -> int:
    """Genes until the next mutation, if each mutates with probability 1 / length."""
    return int(math.log(1 - random.random()) / math.log(1 - 1 / length))


def _individual(genes: Words) -> Individual:
    return Individual(genes, join_words(genes))
