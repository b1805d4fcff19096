"""Read lists of target words, plain or Hunspell's, and find a translation's forms in them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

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


class Wordlist(NamedTuple):
    files: tuple[Path, ...]
    words: list[str]
    load_hunspell: Callable[[], Hunspell] | None = None
    """This is set if there are rules to make forms with. Parsing them is slow, so it is put off."""


def read_wordlist(path: str) -> Wordlist:
    stem = re.sub(r"\.(?:dic|aff)$", "", path)
    dic, aff = Path(f"{stem}.dic"), Path(f"{stem}.aff")
    if aff.is_file() and (stem != path or not Path(path).is_file()):
        load = cache(lambda: Hunspell.read(dic, aff))
        index = cached_index((dic, aff), "words", lambda: Index.of({"words": load().words()}))
        wordlist = Wordlist((dic, aff), index.get("words"), load)
    else:
        wordlist = Wordlist((Path(path),), _words(path, read_plain_text(path)))
    if not wordlist.words:
        raise InputError(f"{path}: the file holds no words")
    return wordlist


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
        self._indexes = [
            cached_index(each.files, f"forms {language}", partial(_forms_by_lemma, each, language))
            for each in wordlists
        ]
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


def _forms_by_lemma(wordlist: Wordlist, language: str) -> Index:
    lemma = lemmatiser(language)
    if wordlist.load_hunspell:
        pairs = _hunspell_forms(wordlist.load_hunspell(), language)
    else:
        pairs = ((lemma(word), word) for word in wordlist.words if " " not in word)
    table: defaultdict[str, list[str]] = defaultdict(list)
    for key, form in pairs:
        table[key].append(form)
    zipf = commonness(language)
    ranked = {key: sorted(dict.fromkeys(own), key=zipf, reverse=True) for key, own in table.items()}
    return Index.of({key: forms[:MOST_FORMS] for key, forms in ranked.items()})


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
