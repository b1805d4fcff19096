"""A word's lemma, from simplemma, and how common it is, from wordfreq."""

import math
from collections.abc import Callable
from functools import cache, lru_cache

_SIMPLEMMA_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "sh": "hbs", "no": "nb", "fil": "tl"}
_WORDFREQ_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}


def _supported_code(language: str) -> str | None:
    from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

    code = _SIMPLEMMA_CODES.get(language, language)
    return code if code in SUPPORTED_LANGUAGES else None


@cache
def lemmatiser(language: str) -> Callable[[str], str]:
    """Guesses by rule at words that it does not know. Without data, a word is its own lemma."""
    from simplemma import Lemmatizer

    code, model = _supported_code(language), Lemmatizer(cache_max_size=0)

    @lru_cache(maxsize=100_000)
    def lemma(word: str) -> str:
        inflects = word[0].isalpha() and len(word) <= 60
        return (model.lemmatize(word, code) or word) if code and inflects else word

    return lemma


def known_lemmas(language: str) -> Callable[[str], str | None]:
    """Never guesses, and gives None for a word that it does not know."""
    from simplemma.strategies import DEFAULT_DICTIONARY_FACTORY

    code = _supported_code(language)
    return DEFAULT_DICTIONARY_FACTORY.get_dictionary(code).get if code else lambda word: None


def commonness(language: str) -> Callable[[str], float]:
    """The Zipf value of a phrase's rarest word: about 7 for `the`, and 0 if unknown."""
    import wordfreq

    code = _WORDFREQ_CODES.get(language, language)
    # The bare table, since wordfreq's own look-up needs a segmenter for some languages.
    table = wordfreq.get_frequency_dict(code) if code in wordfreq.available_languages() else {}

    def zipf(phrase: str) -> float:
        return 9 + math.log10(min(table.get(word, 1e-9) for word in phrase.casefold().split()))

    return zipf
