"""The published mutation (Jon and Bojar, 2023), and the chromosomes that it works on."""

import math
import random
from collections.abc import Sequence

from deap import tools

from ga_mt.evolution.context import Context
from ga_mt.evolution.selection import Individual
from ga_mt.text.words import Words, join_words, split_words, with_space, words_of

_PADDING = 1.1
_INSERTION_CHANCE = 0.1
_DELETION_CHANCE = 0.1


async def mutate(text: str, context: Context) -> str:
    genome = PaperGenome([text], context)
    return (await genome.mutate(genome.read(text))).text


class PaperGenome:
    """Each word is followed by an empty gene, and all chromosomes are padded to one length."""

    def __init__(self, founders: Sequence[str], context: Context) -> None:
        """A mutation draws on the words of the candidates, the dictionary and the wordlist."""
        self._length = math.ceil(_PADDING * 2 * max(len(split_words(text)) for text in founders))
        forms = dict.fromkeys(f for m in context.matches for each in m.targets for f in each)
        self._vocabularies = [*words_of(context.candidates), *forms], context.wordlist
        self._spaced = with_space if context.languages.target.uses_spaces else str

    def read(self, text: str, *_: object) -> Individual:
        """Unlike the aligned genome, this one needs no more than the text."""
        first, *others = split_words(text)
        # The first word needs a space too, in case another is put before it.
        genes = tuple(gene for word in (self._spaced(first), *others) for gene in (word, ""))
        return Individual(genes + ("",) * (self._length - len(genes)), text)

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        first, second = map(tuple, tools.cxOnePoint(list(mother.genes), list(father.genes)))
        return _decoded(first, mother), _decoded(second, father)

    async def mutate(self, individual: Individual) -> Individual:
        genes = individual.genes
        at = _skip(len(genes))
        while at < len(genes):
            if genes[at] or random.random() < _INSERTION_CHANCE:
                genes = (*genes[:at], self._new_gene(), *genes[at + 1 :])
            at += 1 + _skip(len(genes))
        return individual if genes is individual.genes else _decoded(genes, individual)

    def _new_gene(self) -> str:
        if random.random() < _DELETION_CHANCE:
            return ""
        # Every word is as likely as any other, so a long wordlist drowns the rest.
        own, listed = self._vocabularies
        at = random.randrange(len(own) + len(listed))
        return self._spaced(own[at] if at < len(own) else listed[at - len(own)])


def _skip(length: int) -> int:
    """The number of genes until the next mutation, if each mutates with probability 1 / length."""
    return int(math.log(1 - random.random()) / math.log(1 - 1 / length))


def _decoded(genes: Words, parent: Individual) -> Individual:
    return Individual(genes, join_words(genes)) if any(genes) else parent
