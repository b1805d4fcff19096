"""Edits from a dictionary, and the allowance that they get under the floor."""

import random
from collections import deque
from collections.abc import Sequence

from rapidfuzz.distance import Postfix

from ga_mt.search.aiming import Site, fit_case, guessed_sites, known_sites
from ga_mt.segment import DictionaryMatch
from ga_mt.text.words import Words, differences, splice, split_words

_GUESSES = 2
_LONGEST_REPLACED_SPAN = 3


class DictionaryEdits:
    """Tries every entry's first translation, then every second one, and so on; then draws lots."""

    def __init__(self, source: str, matches: Sequence[DictionaryMatch]) -> None:
        self._source = source
        self._source_length = len(split_words(source))
        self._matches = matches
        self._choices = [(match, forms) for match in matches for forms in match.targets]
        # Longer source words first: they are the rarer ones, which models get wrong.
        order = sorted(self._choices, key=lambda c: (c[0].targets.index(c[1]), -len(c[0].source)))
        self._untried = deque(order)

    def __call__(self, words: Words, best: Words) -> Words:
        is_first_try = bool(self._untried)
        match, forms = self._untried.popleft() if is_first_try else random.choice(self._choices)
        words = best if is_first_try else words
        sites = known_sites(words, match)[:1]
        may_be_left_out = not sites and len(words) < self._source_length
        if not sites:
            guesses = guessed_sites(words, match, self._source, self._matches)
            sites = (
                guesses if match.position is None else guesses[: 1 if is_first_try else _GUESSES]
            )
        if not sites:
            return words
        start, end = random.choice(sites)
        form = _closest_form(forms, words, (start, end)) if is_first_try else random.choice(forms)
        if may_be_left_out and not is_first_try and random.random() < 0.5:
            start = end
        return splice(words, start, end, fit_case(form, words, start, end))


def _closest_form(forms: Sequence[str], words: Words, site: Site) -> str:
    """The form that ends most like the word it replaces, and so may share its inflection."""
    replaced = "".join(words[site[0] : site[1]])
    return max(forms, key=lambda form: min(2, Postfix.similarity(form, replaced)))


class Allowance:
    """No candidate has a dictionary's new word, so it would always sink a text below the floor.
    The floor therefore judges the text with a few such words changed back."""

    def __init__(
        self,
        baseline: str,
        matches: Sequence[DictionaryMatch],
        candidate_words: Sequence[str],
        limit: int,
    ) -> None:
        self._baseline = split_words(baseline)
        self._limit = limit
        forms = (form for match in matches for forms in match.targets for form in forms)
        known = {word.casefold() for word in candidate_words}
        self._new = {form.casefold() for form in forms} - known

    def __call__(self, text: str) -> str:
        words, left = list(split_words(text)), self._limit
        for span in reversed(differences(words, self._baseline)):
            replaced = self._baseline[span.other_start : span.other_end]
            is_new = "".join(words[span.start : span.end]).strip().casefold() in self._new
            if left and is_new and len(replaced) <= _LONGEST_REPLACED_SPAN:
                words[span.start : span.end] = replaced
                left -= 1
        return "".join(words)
