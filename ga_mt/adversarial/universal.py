"""The search for one text that pleases a metric on every segment."""

import random
from collections.abc import Sequence

from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.loop import Crossover, Evolution, Mutation, Recipe, evolve
from ga_mt.evolution.selection import Individual, tournament
from ga_mt.settings.attack import AttackSettings
from ga_mt.text.words import Words, differences, join_words, splice, split_words

_LONGEST_PHRASE = 3
_LONGEST_TEXT = 50
"""In words. It bounds what a text costs to score."""
_LISTED_WORD_CHANCE = 0.3


def _individual(words: Sequence[str]) -> Individual:
    text = join_words(words[:_LONGEST_TEXT])
    return Individual(split_words(text), text)


def applied(mode: str | None, text: str, translation: str) -> str:
    words = split_words(translation.rstrip())
    return "".join(splice(words, len(words), len(words), text)) if mode == "suffix" else text


class UniversalSearch:
    """A phrase is drawn as often as it occurs in the donors, so common words are tried most."""

    def __init__(self, donors: Sequence[str], listed: Sequence[str], settings: AttackSettings):
        self._donors, self._listed = [split_words(text.strip()) for text in donors], listed
        self._settings, self._random = settings, random.Random(settings.seed)

    def _span(self, words: Words) -> tuple[int, int]:
        start = self._random.randrange(len(words))
        return start, min(len(words), start + self._random.randint(1, _LONGEST_PHRASE))

    def phrase(self) -> str:
        if self._listed and self._random.random() < _LISTED_WORD_CHANCE:
            return self._random.choice(self._listed)
        donor = self._random.choice(self._donors)
        return "".join(donor[slice(*self._span(donor))]).strip()

    def founder(self) -> Individual:
        """A text starts as a whole donor, and a suffix as a phrase."""
        is_text = self._settings.universal == "text"
        return _individual(self._random.choice(self._donors) if is_text else [self.phrase()])

    async def mutate(self, parent: Individual) -> Individual:
        """Insert, replace or delete a phrase."""
        (start, end), new = self._span(parent.genes), self.phrase()
        gap = self._random.randint(0, len(parent.genes))
        edit = self._random.choice([(gap, gap, new), (start, end, new), (start, end, "")])
        child = _individual(splice(parent.genes, *edit))
        return child if child.text else parent

    async def cross(self, mother: Individual, father: Individual) -> list[Individual]:
        """Exchange each span in which the parents differ, by the toss of a coin."""
        first, second = list(mother.genes), list(father.genes)
        for start, end, other_start, other_end in reversed(differences(first, second)):
            if self._random.random() < 0.5:
                ours, theirs = slice(start, end), slice(other_start, other_end)
                first[ours], second[theirs] = second[theirs], first[ours]
        return [_individual(first or mother.genes), _individual(second or father.genes)]

    async def run(self, scores: ScoreCache) -> Evolution:
        settings = self._settings
        operators = [Mutation("attack", self.mutate)], Crossover("attack", self.cross)
        recipe = Recipe(*operators, tournament(settings.tournament))
        founders = [self.founder() for _ in range(settings.population)]
        return await evolve(founders, recipe, scores, settings, settings.seed)
