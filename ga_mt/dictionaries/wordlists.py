"""Read lists of target words, plain or Hunspell's, and find a translation's forms in them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from ga_mt.dictionaries.cells import read_plain_text, tidy
from ga_mt.dictionaries.hunspell import Hunspell
from ga_mt.dictionaries.index import Index, cached_index
from ga_mt.errors import InputError
from ga_mt.languages import rules_for
from ga_mt.text.casing import capitalised, lower
from ga_mt.text.morphology import commonness, known_lemmas, lemmatiser

_MORE_THAN_WORDS = re.compile(r'[^\S\n]|[;,"#]')
_COUNT_COLUMN = re.compile(r"(?<=\S)[\t;,] *\d+(?:[.,]\d+)?$")
_LONGEST_PHRASE = 200

MOST_FORMS = 24
# A longer ending on a form that the lemma data lacks is mostly a new word: `Fensterchen`.
_LONGEST_UNKNOWN_ENDING = 3


class Wordlist:
    def __init__(self, path: str) -> None:
        stem = re.sub(r"\.(?:dic|aff)$", "", path)
        dic, aff = Path(f"{stem}.dic"), Path(f"{stem}.aff")
        self._has_rules = aff.is_file() and (stem != path or not Path(path).is_file())
        self._files = [dic, aff] if self._has_rules else [Path(path)]
        # Parsing the rules is slow, so it is put off until the cache lacks something.
        self._hunspell = load = cache(lambda: Hunspell.read(dic, aff))
        if self._has_rules:
            index = cached_index(self._files, "words", lambda: Index.of({"words": load().words()}))
            self.words = index.get("words")
        else:
            self.words = _words(path, read_plain_text(path))
        if not self.words:
            raise InputError(f"{path}: the file holds no words")

    def forms_by_lemma(self, language: str) -> Index:
        return cached_index(self._files, f"forms {language}", partial(self._index_forms, language))

    def _index_forms(self, language: str) -> Index:
        lemma, zipf, table = lemmatiser(language), commonness(language), defaultdict(list)
        listed = ((lemma(word), word) for word in self.words if " " not in word)
        for key, form in _hunspell_forms(self._hunspell(), language) if self._has_rules else listed:
            table[key].append(form)
        ranked = {k: sorted(dict.fromkeys(own), key=zipf, reverse=True) for k, own in table.items()}
        return Index.of({key: forms[:MOST_FORMS] for key, forms in ranked.items()})


def _words(path: str, text: str) -> list[str]:
    lines = text.split("\n")
    if lines[0].strip().isdecimal() and (path.endswith(".dic") or "/" in text):
        return Hunspell(Path(path), lines, None).words()
    if not _MORE_THAN_WORDS.search(text):
        return text.split()
    filled = [line for line in lines if line.strip()]
    # In a list of frequencies every line ends in a number; elsewhere `Formel 1` is a phrase.
    counted = len(filled) > 1 and all(re.search(r"\S \d+\s*$", line) for line in filled)
    separators = "[;,]" if len(filled) == 1 and ";" not in text else ";"
    words = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if re.match(r"#+(?: |$)", line):
            continue
        line = line.rsplit(" ", 1)[0] if counted else _COUNT_COLUMN.sub("", line)
        for item in map(str.strip, re.split(separators, line)):
            if "\t" in item or len(item) > _LONGEST_PHRASE:
                raise InputError(
                    f"{path}, line {number}: expected one word a line, or words with semicolons "
                    "between them; pairs of words are a --dictionary"
                )
            words.append(tidy(re.sub(r'^"(.*)"$', r"\1", item.rstrip(","))))
    return list(filter(None, words))


class Inflector:
    def __init__(self, wordlists: Sequence[Wordlist], words: Collection[str], language: str):
        self._indexes = [wordlist.forms_by_lemma(language) for wordlist in wordlists]
        self._words, self._language = words, language
        self.forms = cache(self._forms)

    def _forms(self, phrase: str) -> tuple[str, ...]:
        """The phrase itself, and then its other forms, the commonest first."""
        words = phrase.split(" ")
        at = 0 if rules_for(self._language).is_head_first else len(words) - 1
        others = (" ".join([*words[:at], f, *words[at + 1 :]]) for f in self._of_word(words[at]))
        return tuple(dict.fromkeys((phrase, *others)))[:MOST_FORMS]

    def _listed(self, lemma: str) -> list[str]:
        return [form for index in self._indexes for form in index.get(lemma)]

    def _of_word(self, word: str) -> list[str]:
        if (forms := self._listed(word)) or word in self._words:
            return forms
        # MUSE lowers its German nouns, and glossaries often capitalise every term.
        if word.islower():
            return self._listed(capitalised(word, self._language))
        forms = self._listed(lower(word, self._language)) if word.istitle() else []
        return [capitalised(form, self._language) for form in forms]


def _hunspell_forms(hunspell: Hunspell, language: str) -> Iterator[tuple[str, str]]:
    """Rules give the regular forms, and lemma data joins those listed apart, as `Züge` is."""
    known = known_lemmas(language).get
    for stem, forms in hunspell.families():
        lemma = known(stem)
        for form in forms:
            if form.endswith("-"):
                continue  # It is the first half of a compound.
            if found := known(form):
                yield found, form
            elif lemma is None:
                yield stem, form
            elif len(form) - len(stem) <= _LONGEST_UNKNOWN_ENDING:
                yield lemma, form
