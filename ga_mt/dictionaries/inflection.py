"""The forms of a translation that the user's wordlists vouch for."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ga_mt.dictionaries.index import CachedIndex, Index
from ga_mt.dictionaries.wordlists import Wordlist
from ga_mt.text.morphology import HEAD_FIRST, commonness, known_lemmas, lemmatiser

MOST_FORMS = 24
# A longer ending on a form that the lemma data lacks is mostly a new word: `Fensterchen`.
_LONGEST_UNKNOWN_ENDING = 3


class Inflector:
    def __init__(self, wordlists: Sequence[Wordlist], words: Collection[str], language: str):
        self._indexes = [_forms_by_lemma(wordlist, language) for wordlist in wordlists]
        self._words, self._language = words, language
        self._known: dict[str, tuple[str, ...]] = {}

    def forms(self, phrase: str) -> tuple[str, ...]:
        """The phrase itself, and then its other forms, the commonest first."""
        if not self._indexes:
            return (phrase,)
        if phrase not in self._known:
            words = phrase.split(" ")
            at = 0 if self._language in HEAD_FIRST else len(words) - 1
            others = (
                " ".join([*words[:at], form, *words[at + 1 :]]) for form in self._of_word(words[at])
            )
            self._known[phrase] = tuple(dict.fromkeys((phrase, *others)))[:MOST_FORMS]
        return self._known[phrase]

    def _listed(self, lemma: str) -> list[str]:
        return [form for index in self._indexes for form in index.get(lemma)]

    def _of_word(self, word: str) -> list[str]:
        if (forms := self._listed(word)) or word in self._words:
            return forms
        # MUSE lowers its German nouns, and glossaries often capitalise every term.
        if word.islower():
            return self._listed(word.capitalize())
        return [form.capitalize() for form in self._listed(word.lower())] if word.istitle() else []


def _forms_by_lemma(wordlist: Wordlist, language: str) -> Index:
    cached = CachedIndex(wordlist.files, f"forms {language}")
    if index := cached.load():
        return index
    lemma = lemmatiser(language)
    if wordlist.load_hunspell:
        pairs = _hunspell_forms(wordlist.load_hunspell().families(), language)
    else:
        pairs = ((lemma(word), word) for word in wordlist.words if " " not in word)
    table: defaultdict[str, list[str]] = defaultdict(list)
    for key, form in pairs:
        table[key].append(form)
    zipf = commonness(language)
    for key, forms in table.items():
        if len(forms) > 1:
            table[key] = sorted(dict.fromkeys(forms), key=zipf, reverse=True)[:MOST_FORMS]
    return cached.save(Index.of(table))


def _hunspell_forms(
    families: Iterable[tuple[str, list[str]]], language: str
) -> Iterator[tuple[str, str]]:
    """Rules give the regular forms, and lemma data joins those listed apart, as `Züge` is."""
    known = known_lemmas(language)
    for stem, forms in families:
        lemma = known(stem)
        for form in forms:
            if form.endswith("-"):
                continue  # The first half of a compound.
            if found := known(form):
                yield found, form
            elif lemma is None:
                yield stem, form
            elif len(form) - len(stem) <= _LONGEST_UNKNOWN_ENDING:
                yield lemma, form
