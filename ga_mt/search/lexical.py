"""Edits from a dictionary or a wordlist, and the allowance that they get under the floor."""

from collections.abc import Iterator, Sequence
from functools import cache
from random import Random

from rapidfuzz.distance import Postfix

from ga_mt.search.aiming import Site, fit_case, guessed_sites, known_sites
from ga_mt.segment import DictionaryMatch
from ga_mt.text.words import Words, differences, splice, split_words

_GUESSES = 2
_LONGEST_REPLACED_SPAN = 3


def dictionary_edits(
    words: Words, source: str, matches: Sequence[DictionaryMatch], random: Random
) -> Iterator[Words]:
    """Every entry's first translation, then every second one, and so on; then endless lots."""
    choices = [(match, forms) for match in matches for forms in match.targets]
    is_short = len(words) < len(split_words(source))

    @cache
    def sites(match: DictionaryMatch) -> tuple[list[Site], bool]:
        """Where the entry may go, and whether the text may have left it out."""
        if known := known_sites(words, match):
            return known[:1], False
        guesses = guessed_sites(words, match, source, matches)
        return guesses if match.position is None else guesses[:_GUESSES], is_short

    def put(form: str, start: int, end: int) -> Words:
        return splice(words, start, end, fit_case(form, words, start, end))

    # Longer source words first: they are the rarer ones, which models get wrong.
    for match, forms in sorted(
        choices, key=lambda c: (c[0].targets.index(c[1]), -len(c[0].source))
    ):
        if places := sites(match)[0]:
            site = random.choice(places) if match.position is None else places[0]
            yield put(_closest_form(forms, words, site), *site)
    while choices := [choice for choice in choices if sites(choice[0])[0]]:
        match, forms = random.choice(choices)
        places, may_be_left_out = sites(match)
        start, end = random.choice(places)
        yield put(
            random.choice(forms), end if may_be_left_out and random.random() < 0.5 else start, end
        )


def wordlist_edits(words: Words, wordlist: Sequence[str], random: Random) -> Iterator[Words]:
    """Endless lots: a listed word in place of one of the text's, or before it."""
    while wordlist:
        start = random.randrange(len(words))
        end = start + (random.random() < 2 / 3)
        yield splice(words, start, end, fit_case(random.choice(wordlist), words, start, end))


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
