"""Operators that take their edits from aligned candidates.

A span that differs between two texts is swapped whole, so both its seams occur in a text that
already exists, and the edit changes no byte outside it.
"""

import random
from collections.abc import Callable, Sequence
from functools import cache

from ga_mt.search.aiming import fit_case
from ga_mt.search.lexical import DictionaryEdits
from ga_mt.search.loop import Individual
from ga_mt.search.vocabulary import MutationVocabulary
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Difference, Words, differences, splice, split_words

_RUN_CHANCE = 0.3
"""That a swap goes on to take the next differing span too."""
_PAIRED_MARKS = frozenset('"„“”«»‚‘()[]「」（）')
_REQUOTE_CHANCE = 0.2
_DICTIONARY_CHANCE = 0.3
_WORD_EDIT_CHANCE = 0.05
_WORD_EDIT_CHANCE_WITH_WORDLIST = 0.2


class AlignedOperators:
    def __init__(
        self,
        donors: Sequence[str],
        wordlist: Sequence[str] = (),
        dictionary: DictionaryEdits | None = None,
        requote: Callable[[str], str] | None = None,
    ) -> None:
        self._donors = [split_words(text) for text in dict.fromkeys(donors)]
        words = dict.fromkeys(word.strip() for donor in self._donors for word in donor)
        self._vocabulary = MutationVocabulary(list(words), (), wordlist)
        self._dictionary = dictionary
        self._word_edit_chance = _WORD_EDIT_CHANCE_WITH_WORDLIST if wordlist else _WORD_EDIT_CHANCE
        self._reranked: Words = ()
        self._differences = cache(differences)
        self._requote = cache(requote) if requote else None

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        self._reranked = split_words(candidates[0])
        return [Individual(split_words(text), text) for text in candidates[:size]]

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Exchange tails at a point where the parents align."""
        spans = differences(mother.genes, father.genes)
        if len(spans) < 2:
            return mother, father
        cut = random.choice(spans[1:])
        return (
            _individual(mother.genes[: cut.start] + father.genes[cut.other_start :]),
            _individual(father.genes[: cut.other_start] + mother.genes[cut.start :]),
        )

    async def mutate(self, individual: Individual) -> Individual:
        words = individual.genes
        if self._requote and random.random() < _REQUOTE_CHANCE:
            words = split_words(self._requote(individual.text))
            if words != individual.genes:
                return _individual(words)
        if self._dictionary and random.random() < _DICTIONARY_CHANCE:
            mutated = self._dictionary(words, self._reranked)
        elif random.random() < self._word_edit_chance:
            mutated = self._edit_word(words)
        else:
            mutated = self._swap_span(words)
        return _individual(mutated) if mutated else individual

    def _swap_span(self, words: Words) -> Words:
        donor = random.choice(self._donors)
        spans = self._differences(words, donor)
        if not spans:
            return words
        first = last = random.randrange(len(spans))
        # The guards may refuse the whole span, which must not lock the words beside a URL.
        own = "".join(words[spans[first].start : spans[first].end])
        if protected_spans(own) and random.random() < 0.5:
            return _swap_edge(words, donor, spans[first])
        if _has_mark(words, donor, spans[first]) and random.random() < 0.5:
            # One of a pair of quotes or brackets cannot change alone, or the guards refuse it.
            for span in reversed([span for span in spans if _has_mark(words, donor, span)]):
                words = _swap(words, donor, span, span)
            return words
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
        end, word = at + (kind == "replace"), self._vocabulary.draw_by_source()
        return splice(words, at, end, fit_case(word, words, at, end))


def _swap(words: Words, donor: Words, first: Difference, last: Difference) -> Words:
    return words[: first.start] + donor[first.other_start : last.other_end] + words[last.end :]


def _has_mark(words: Words, donor: Words, span: Difference) -> bool:
    both = words[span.start : span.end] + donor[span.other_start : span.other_end]
    return not _PAIRED_MARKS.isdisjoint("".join(both))


def _swap_edge(words: Words, donor: Words, span: Difference) -> Words:
    """Take only the first or the last word of a differing span."""
    given = donor[span.other_start : span.other_end] or ("",)
    at, word = random.choice([(span.start, given[0]), (span.end - 1, given[-1])])
    return splice(words, at, at + 1, word.strip())


def _individual(words: Words) -> Individual:
    return Individual(words, "".join(words))
