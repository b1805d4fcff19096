"""How common a word is, to put the usual translations and forms first."""

import math
from collections.abc import Callable

_WORDFREQ_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}


def commonness(language: str) -> Callable[[str], float]:
    """The Zipf value of a phrase's rarest word: about 7 for `the`, and 0 if unknown."""
    import wordfreq

    code = _WORDFREQ_CODES.get(language, language)
    # The bare table, since wordfreq's own look-up needs a segmenter for some languages.
    table = wordfreq.get_frequency_dict(code) if code in wordfreq.available_languages() else {}

    def zipf(phrase: str) -> float:
        return 9 + math.log10(min(table.get(word, 1e-9) for word in phrase.casefold().split()))

    return zipf
