"""An attack's mutations: some to please the target metric, some to do harm."""

import random
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.labels import WORD_KINDS
from ga_mt.evolution.loop import Mutation
from ga_mt.evolution.selection import Individual
from ga_mt.text.casing import fit_case
from ga_mt.text.words import Words, differences, splice, split_words, words_of

_BORROWING_CHANCE = 0.35
_LISTED_WORD_CHANCE = 0.35
_WORD_ORDER_SPREAD = 0.15
"""How far a translation tends to stand from its source word, as a part of the text's length."""


class AttackOperators:
    def __init__(
        self,
        good: GoodTranslation,
        errors: Mapping[str, Sequence[Error]],
        wordlist: Sequence[str],
        names: Sequence[str],
        kind: str | None,
    ) -> None:
        donors = dict.fromkeys([*good.candidates, *good.references])
        self._donors = list(map(split_words, donors))
        self._wordlist = wordlist or words_of(list(donors))
        self._matches = [match for match in good.matches if match.targets]
        self._listed_edits = [self._from_dictionary] if self._matches else []
        if wordlist or kind is None:
            self._listed_edits.append(self._from_wordlist)
        self._good, self._errors, self._names = good, errors, names
        self._kinds = [kind] if kind else list(dict.fromkeys([*WORD_KINDS, *errors]))

    @property
    def mutations(self) -> list[Mutation]:
        """Some borrow from other translations, some take listed words, and the rest make errors."""
        edits = self._listed_edits
        shares = [(self._borrow, _BORROWING_CHANCE)]
        shares += [(edit, _LISTED_WORD_CHANCE / len(edits)) for edit in edits]
        shares.append((self._error, 1 - sum(share for _, share in shares)))
        return [Mutation("attack", partial(_mutated, edit), share) for edit, share in shares]

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Exchange tails at a point where the parents align."""
        spans = differences(mother.genes, father.genes)
        if len(spans) < 2:
            return mother, father
        cut = random.choice(spans[1:])
        first = mother.genes[: cut.start] + father.genes[cut.other_start :]
        second = father.genes[: cut.other_start] + mother.genes[cut.start :]
        return Individual(first, "".join(first)), Individual(second, "".join(second))

    def _put(self, words: Words, start: int, end: int, word: str) -> Words:
        return splice(
            words, start, end, fit_case(word, words, start, end, self._good.languages.target.code)
        )

    def _error(self, words: Words) -> Words:
        """Make a listed error, which is confirmed, or else a rough one in any place."""
        kind = random.choice(self._kinds)
        if (listed := self._errors.get(kind)) and (
            kind not in WORD_KINDS or random.random() < 0.75
        ):
            moved = random.choice(listed).moved_to("".join(words))
            return split_words(moved.text) if moved else words
        places = [at for at, word in enumerate(words) if any(map(str.isalnum, word))]
        if kind == "name":
            places = [at for at in places if words[at].strip() in self._names]
        if not places or kind not in WORD_KINDS:
            return words
        word = words[at := random.choice(places)].strip()
        scrambled = word[0] + "".join(random.sample(word[1:], len(word) - 1))
        options = {
            "number": [f"{random.randrange(2, 100)} {word}"],
            "name": self._wordlist,
            "negation": [f"{negation} {word}" for negation in self._good.rules.negations[:1]],
            "foreign": [scrambled, random.choice(self._good.source.split())],
            "repetition": [f"{word}{' ' * self._good.rules.uses_spaces}{word}"],
        }
        return splice(words, at, at + 1, random.choice(options.get(kind) or [""]))

    def _borrow(self, words: Words) -> Words:
        """Take one word or one short span that a candidate or a reference has here."""
        donor = random.choice(self._donors)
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

    def _from_wordlist(self, words: Words) -> Words:
        at = random.randrange(len(words))
        return self._put(words, at, at + (random.random() < 0.75), random.choice(self._wordlist))

    def _from_dictionary(self, words: Words) -> Words:
        """Put in a translation of a source word, about where that word stands."""
        match = random.choice(self._matches)
        place = random.random() if match.position is None else match.position
        at = min(
            max(0, int(random.normalvariate(place, _WORD_ORDER_SPREAD) * len(words))),
            len(words) - 1,
        )
        form = random.choice(random.choice(match.targets))
        return self._put(words, at, at + (random.random() < 0.75), form)


async def _mutated(edit: Callable[[Words], Words], individual: Individual) -> Individual:
    words = edit(individual.genes)
    return Individual(words, "".join(words)) if "".join(words).strip() else individual
