"""An attack's mutations: some to please the target metric, some to do harm."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.evolution.loop import Crossover, Mutation, Recipe
from ga_mt.evolution.selection import Individual, tournament
from ga_mt.settings.error_kinds import FREE_WORD_KINDS
from ga_mt.text.casing import fit_case
from ga_mt.text.words import Words, differences, splice, split_words, words_of

_BORROWING_CHANCE = 0.35
_LISTED_WORD_CHANCE = 0.35


@dataclass
class AttackOperators:
    good: GoodTranslation
    errors: Mapping[str, Sequence[Error]]
    wordlist: Sequence[str]
    names: Sequence[str]
    kind: str | None

    def __post_init__(self) -> None:
        self._donors = list(dict.fromkeys([*self.good.candidates, *self.good.references]))
        self._words = self.wordlist or words_of(self._donors)

    def recipe(self, size: int) -> Recipe:
        """Some borrow from other translations, some take listed words, and the rest make errors."""
        lists = self.good.dictionary_forms, self.wordlist if self.kind else self._words
        edits = [partial(self._put_in, phrases) for phrases in lists if phrases]
        shares: list[tuple[Callable[[Words], Words], float]] = [(self._borrow, _BORROWING_CHANCE)]
        shares += [(edit, _LISTED_WORD_CHANCE / len(edits)) for edit in edits]
        shares.append((self._error, 1 - sum(share for _, share in shares)))
        mutations = [Mutation("attack", partial(_mutated, edit), share) for edit, share in shares]
        return Recipe(mutations, Crossover("attack", self._cross), tournament(size))

    async def _cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Exchange tails at a point where the parents align."""
        spans = differences(mother.genes, father.genes)
        if len(spans) < 2:
            return mother, father
        cut = random.choice(spans[1:])
        first = mother.genes[: cut.start] + father.genes[cut.other_start :]
        second = father.genes[: cut.other_start] + mother.genes[cut.start :]
        return Individual(first, "".join(first)), Individual(second, "".join(second))

    def _put_in(self, phrases: Sequence[str], words: Words) -> Words:
        end = (at := random.randrange(len(words))) + (random.random() < 0.75)
        phrase = fit_case(random.choice(phrases), words, at, end, self.good.languages.target.code)
        return splice(words, at, end, phrase)

    def _error(self, words: Words) -> Words:
        """Make a listed error, which is confirmed, or else a rough one in any place."""
        kinds = [self.kind] if self.kind else list(dict.fromkeys([*FREE_WORD_KINDS, *self.errors]))
        may_be_rough = (kind := random.choice(kinds)) in FREE_WORD_KINDS
        if (listed := self.errors.get(kind)) and (not may_be_rough or random.random() < 0.75):
            moved = random.choice(listed).moved_to("".join(words))
            return split_words(moved.text) if moved else words
        places = [at for at, word in enumerate(words) if any(map(str.isalnum, word))]
        if kind == "name":
            places = [at for at in places if words[at].strip() in self.names]
        if not places or not may_be_rough:
            return words
        word = words[at := random.choice(places)].strip()
        scrambled = word[0] + "".join(random.sample(word[1:], len(word) - 1))
        options = {
            "number": [f"{random.randrange(2, 100)} {word}"],
            "name": self._words,
            "negation": [f"{negation} {word}" for negation in self.good.rules.negations[:1]],
            "foreign": [scrambled, random.choice(self.good.source.split())],
            "repetition": [f"{word}{' ' * self.good.rules.uses_spaces}{word}"],
        }
        return splice(words, at, at + 1, random.choice(options.get(kind) or [""]))

    def _borrow(self, words: Words) -> Words:
        """Take one word or one short span that a candidate or a reference has here."""
        donor = split_words(random.choice(self._donors))
        spans = differences(words, donor)
        if not spans:
            return words
        start, end, other_start, other_end = random.choice(spans)
        given = donor[other_start:other_end]
        if len(given) <= 2 and end - start <= 2:
            return words[:start] + given + words[end:]
        length = min(end - start, random.randrange(2)) if given else 1
        at, word = random.choice([(start, given[:1]), (end - length, given[-1:])])
        return splice(words, at, at + length, "".join(word).strip())


async def _mutated(edit: Callable[[Words], Words], individual: Individual) -> Individual:
    words = edit(individual.genes)
    return Individual(words, "".join(words)) if "".join(words).strip() else individual
