"""Edits from a dictionary or a wordlist, and the allowance that they get under the floor."""

from collections.abc import Iterator, Sequence
from random import Random

from rapidfuzz.distance import Postfix

from ga_mt.constraints.terms.sites import known_sites
from ga_mt.segment import DictionaryMatch
from ga_mt.text.casing import fit_case
from ga_mt.text.words import Words, differences, splice, split_words

_LONGEST_REPLACED_SPAN = 3


def dictionary_edits(words: Words, matches: Sequence[DictionaryMatch]) -> Iterator[Words]:
    """Every entry's first translation, then every second one, and so on. It goes where the text has
    another of them, or else at the source word's position; the fitness judges that."""
    spots = [(at, at + 1) for at, word in enumerate(words) if word.strip().isalpha()]

    def nearest(position: float) -> list[tuple[int, int]]:
        return sorted(spots, key=lambda spot: abs((spot[0] + 0.5) / len(words) - position))

    sites = {m: known_sites(words, m) or nearest(m.position or 0) for m in matches if m.source}
    matches = list(sites)
    choices = [(match, forms) for match in matches if sites[match] for forms in match.targets]
    # Longer source words first: they are the rarer ones, which models get wrong.
    choices.sort(key=lambda choice: (choice[0].targets.index(choice[1]), -len(choice[0].source)))
    for match, forms in choices:
        site = sites[match][0]
        yield splice(words, *site, fit_case(_closest_form(forms, words, site), words, *site))


def wordlist_edits(words: Words, wordlist: Sequence[str], random: Random) -> Iterator[Words]:
    """Endless lots: a listed word in place of one of the text's, or before it."""
    while wordlist:
        start = random.randrange(len(words))
        end = start + (random.random() < 2 / 3)
        yield splice(words, start, end, fit_case(random.choice(wordlist), words, start, end))


def _closest_form(forms: Sequence[str], words: Words, site: tuple[int, int]) -> str:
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
