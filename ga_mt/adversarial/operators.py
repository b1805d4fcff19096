"""An attack's mutations: some to please the target metric, some to do harm."""

import random
from collections.abc import Callable, Sequence
from functools import partial

from ga_mt.adversarial.labels import KINDS
from ga_mt.evolution.loop import Mutation
from ga_mt.evolution.selection import Individual
from ga_mt.languages import Language
from ga_mt.segment import DictionaryMatch
from ga_mt.text.casing import fit_case
from ga_mt.text.words import Words, differences, splice, split_words, words_of

_BORROWING_CHANCE = 0.35
_LISTED_WORD_CHANCE = 0.35
_WORD_ORDER_SPREAD = 0.15
"""How far a translation tends to stand from its source word, as a part of the text's length."""


class AttackOperators:
    def __init__(
        self,
        source: str,
        donors: Sequence[str],
        wordlist: Sequence[str],
        matches: Sequence[DictionaryMatch],
        names: Sequence[str],
        language: Language,
        kind: str | None,
    ) -> None:
        self._donors = [split_words(text) for text in dict.fromkeys(donors)]
        self._source_words = [word for word in words_of([source]) if word.isalpha()]
        self._wordlist = wordlist or words_of(donors)
        self._matches = [match for match in matches if match.targets]
        self._listed_edits = [self._from_dictionary] if self._matches else []
        if wordlist or kind is None:
            self._listed_edits.append(self._from_wordlist)
        self._names = names
        self._language, self._negations = language.code, language.rules.negations
        self._kind = kind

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
        return splice(words, start, end, fit_case(word, words, start, end, self._language))

    def _error(self, words: Words) -> Words:
        edited: Words = getattr(self, f"_{self._kind or random.choice(KINDS)}")(words)
        return edited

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

    def _number(self, words: Words) -> Words:
        at = _any(words, lambda word: any(map(str.isdecimal, word)))
        if at is None:
            at = random.randrange(len(words))
            return splice(words, at, at, str(random.randrange(2, 100)))
        word = words[at].strip()
        place = random.choice([n for n, letter in enumerate(word) if letter.isdecimal()])
        return splice(
            words, at, at + 1, word[:place] + random.choice("123456789") + word[place + 1 :]
        )

    def _name(self, words: Words) -> Words:
        at = _any(words, lambda word: word in self._names)
        return words if at is None else self._put(words, at, at + 1, random.choice(self._wordlist))

    def _negation(self, words: Words) -> Words:
        at = _any(words, lambda word: word.casefold() in self._negations)
        if at is not None:
            return splice(words, at, at + 1, "")
        at = random.randrange(len(words))
        return self._put(words, at, at, self._negations[0]) if self._negations else words

    def _omission(self, words: Words) -> Words:
        at = _any(words, str.isalnum)
        return words if at is None else splice(words, at, at + 1, "")

    def _foreign(self, words: Words) -> Words:
        at = _any(words, str.isalpha)
        if at is None:
            return words
        word = words[at].strip()
        if len(word) < 4 or random.random() < 0.5:
            return self._put(words, at, at + 1, random.choice(self._source_words or [word]))
        inner = random.sample(word[1:], len(word) - 1)
        return splice(words, at, at + 1, word[0] + "".join(inner))

    def _repetition(self, words: Words) -> Words:
        at = _any(words, str.isalnum)
        return words if at is None else splice(words, at + 1, at + 1, words[at].strip())


async def _mutated(edit: Callable[[Words], Words], individual: Individual) -> Individual:
    words = edit(individual.genes)
    return Individual(words, "".join(words)) if "".join(words).strip() else individual


def _any(words: Words, holds: Callable[[str], bool]) -> int | None:
    places = [at for at, word in enumerate(words) if holds(word.strip())]
    return random.choice(places) if places else None
