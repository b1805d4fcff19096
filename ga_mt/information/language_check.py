"""Tell from its surprisals whether a model knows a text's language."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice

from ga_mt.information.profile import Profile
from ga_mt.information.uniformity import unigram_surprisals
from ga_mt.languages import Language

_LOG = logging.getLogger("ga_mt")
_FEWEST_WORDS = 30
_MOST_LINES = 500
_MOST_TIMES_THE_BITS = 1.5


def warn_of_unknown_languages(
    languages: Sequence[Language], lines: Iterable[Sequence[Profile]], *, one_model: bool = True
) -> list[str]:
    """Each line has a profile in each language. Return the codes of the unknown ones.

    A model that knows a language predicts its words better than their frequencies alone do, and
    needs about as many bits for a text as for its translation. Bits per character would need a
    limit for each script.
    """
    sample = list(islice((line for line in lines if all(p.words for p in line)), _MOST_LINES))
    totals = [sum(sum(line[at].bits) for line in sample) for at in range(len(languages))]
    reasons = {}
    for at, (language, bits) in enumerate(zip(languages, totals, strict=True)):
        words = [word for line in sample for word in line[at].words]
        if len(words) < _FEWEST_WORDS:
            continue
        unigrams, least = sum(unigram_surprisals(words, language) or ()), min(totals)
        if bits > unigrams > 0:
            evidence = f"{bits / len(words):.1f} bits a word, where word frequencies alone need "
            reasons[language] = f"{evidence}{unigrams / len(words):.1f}"
        elif one_model and len(set(languages)) > 1 and bits > _MOST_TIMES_THE_BITS * least > 0:
            reasons[language] = f"{bits / least:.1f} times the bits of the other language"
    if reasons:
        _LOG.warning(
            "the language model knows little %s, so its surprisals there are rough; see --lm",
            " or ".join(f"{language.name} ({reason})" for language, reason in reasons.items()),
        )
    return [language.code for language in reasons]
