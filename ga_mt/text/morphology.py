"""A word's lemma and forms, from simplemma, and how common it is, from wordfreq."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache, cached_property, lru_cache, partial

import regex

from ga_mt.languages import rules_for
from ga_mt.text.casing import capitalised, fold, lower

_SHORTEST_PART = 4
_SHORT_HEAD_ZIPF = 4.5
_FUNCTION_WORD_ZIPF = 5.8
_ACCENT = regex.compile(r"(?![\u3099\u309a])\p{Mn}")

LINKS = ("", "s", "n", "en", "es", "e")
"""What may stand between the parts of a compound."""


@lru_cache(2**15)
def stem(word: str, letters: int | None = 5) -> str:
    """Return a word's first letters, or all of them, without case and accents, in any language."""
    if not word.isascii():
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())).replace("ı", "i")
    return word.lower()[:letters]


def _supported_code(language: str) -> str | None:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = rules_for(language).simplemma_code or language
    return code if code in SUPPORTED_LANGUAGES else None


@cache
def lemmatiser(language: str) -> Callable[[str], str]:
    """The function guesses by rule at unknown words. Without data, a word is its own lemma."""
    from simplemma import Lemmatizer

    code, model = _supported_code(language), Lemmatizer(cache_max_size=100_000)

    def lemma(word: str) -> str:
        inflects = word[0].isalpha() and len(word) <= 60
        return (model.lemmatize(word, code) or word) if code and inflects else word

    return lemma


@cache
def known_lemmas(language: str) -> Mapping[str, str]:
    """Map each listed form to its lemma. Unlike the `lemmatiser`, it never guesses."""
    from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

    code = _supported_code(language)
    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(code) if code else {}


def has_frequencies(language: str) -> bool:
    return bool(frequencies(language, "small"))


@cache
def frequencies(language: str, wordlist: str = "best") -> dict[str, float]:
    """The table is read directly, since wordfreq's look-up needs a segmenter for some languages."""
    import wordfreq

    code = rules_for(language).wordfreq_code or language
    is_known = code in wordfreq.available_languages()
    return wordfreq.get_frequency_dict(code, wordlist) if is_known else {}


@cache
def commonness(language: str, wordlist: str = "best") -> Callable[[str], float]:
    """The Zipf value of a phrase's rarest word: about 7 for `the`, and 0 if unknown."""
    table = frequencies(language, wordlist)

    def zipf(phrase: str) -> float:
        words = lower(phrase, language).casefold().split()
        return 9 + math.log10(min(table.get(word, 1e-9) for word in words))

    return zipf


class Morphology:
    """What the data says of one language's words. Without data, no word is known."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.has_data = _supported_code(language) is not None
        self.rules = rules_for(language)
        self.makes_compounds = self.rules.makes_compounds
        self.fold = lru_cache(10_000)(partial(fold, language=language))
        self.forms = lru_cache(10_000)(self._forms)

    def lemma(self, word: str) -> str | None:
        known, small = known_lemmas(self.language).get, lower(word, self.language)
        return known(word) or known(small) or known(capitalised(small, self.language))

    def zipf(self, word: str) -> float:
        return commonness(self.language)(word)

    def is_function_word(self, word: str) -> bool:
        return self.zipf(word) >= _FUNCTION_WORD_ZIPF and not (len(word) > 3 and word[0].isupper())

    def is_inflected(self, word: str) -> bool:
        head = word[self._head_at(word) :]
        return self.fold(self.lemma(head) or head) != self.fold(head)

    def is_plural(self, phrase: str) -> bool:
        """Any inflected form counts, unless its ending shows it to be a verb."""
        last = "".join(phrase.split()[-1:])
        return bool(last) and not last.endswith(self.rules.verb_endings) and self.is_inflected(last)

    def is_modifier(self, part: str) -> bool:
        """Whether it could open a compound, as `Arbeits` does."""
        stems = {part.removesuffix(link) for link in LINKS} | {f"{part}e", f"{part}en"}
        return len(part) > 2 and any(len(s) >= _SHORTEST_PART and self.lemma(s) for s in stems)

    def joints(self, word: str) -> list[int]:
        """Return the places where a compound's last part may begin, the likeliest first."""
        if not self.makes_compounds or len(word) > 60:
            return []
        found: list[int] = []
        # A modifier may be a compound too, so a part may begin where any earlier one ends.
        ends = [0]
        for at in range(_SHORTEST_PART, len(word) - 2):
            if any(self.is_modifier(word[end:at]) for end in ends):
                ends.append(at)
                head = word[at:]
                if self.lemma(head) and (len(head) > 3 or self.zipf(head) >= _SHORT_HEAD_ZIPF):
                    found.append(at)
        return sorted(found, key=lambda at: -self.zipf(word[at:]))

    def _head_at(self, word: str) -> int:
        """An unknown compound inflects as its last part does."""
        at = word.rfind("-") + 1
        if self.lemma(word[at:]) or not self.makes_compounds:
            return at
        places = range(at + 3, min(len(word), 60) - _SHORTEST_PART + 1)
        return next((place for place in places if self.lemma(word[place:])), at)

    @cached_property
    def _table(self) -> bytes:
        """The table has a line for each lemma and form. A dict would take far more memory."""
        table = bytearray()
        for form, lemma in known_lemmas(self.language).items():
            table += f"\n{lemma}\t{form}".encode()
        return bytes(table)

    def _forms(self, word: str) -> list[str]:
        """Return the word, and then the other forms of its lemma, the commonest first."""
        at = self._head_at(word)
        head = word[at:]
        is_noun_part = at and word[0].isupper() and self.rules.capitalises_nouns
        lemma = self.lemma(head.capitalize() if is_noun_part else head)
        if not lemma:
            return [word]
        lines = re.findall(b"\n%s\t(.*)" % re.escape(lemma.encode()), self._table)
        listed = sorted({lemma, *(line.decode() for line in lines)})
        listed = [f for f in listed if f.isalpha() and f[0].isupper() == lemma[0].isupper()]
        case = partial(capitalised if head[0].isupper() else lower, language=self.language)
        listed.sort(key=self.zipf, reverse=True)
        return list(dict.fromkeys([word, *(word[:at] + case(f[0]) + f[1:] for f in listed)]))


morphology = cache(Morphology)
