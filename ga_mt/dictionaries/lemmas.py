"""The dictionary form of a word."""

from collections.abc import Callable
from functools import cache, lru_cache

_SIMPLEMMA_CODES = {"bs": "hbs", "hr": "hbs", "sr": "hbs", "sh": "hbs", "no": "nb", "fil": "tl"}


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
