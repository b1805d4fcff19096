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


def unknown_languages(
    languages: Sequence[Language], lines: Iterable[Sequence[Profile]], *, one_model: bool = True
) -> list[str]:
    """Each line has a profile in each language. Return the codes of the unknown ones.

    A model that knows a language predicts its words better than their frequencies alone do, and
    needs about as many bits for a text as for its translation. Bits per character would need a
    limit for each script.
    """
    sample = list(islice((line for line in lines if all(p.words for p in line)), _MOST_LINES))
    totals = [sum(sum(line[at].bits) for line in sample) for at in range(len(languages))]
    unknown, are_compared = [], one_model and len(set(languages)) > 1
    for at, (language, bits) in enumerate(zip(languages, totals, strict=True)):
        words = [word for line in sample for word in line[at].words]
        if len(words) >= _FEWEST_WORDS and (
            bits > sum(unigram_surprisals(words, language) or ()) > 0
            or (are_compared and bits > _MOST_TIMES_THE_BITS * min(totals) > 0)
        ):
            unknown.append(language.code)
    return list(dict.fromkeys(unknown))


def warn_of(unknown: list[str]) -> list[str]:
    if names := " or ".join(Language.parse(code).name for code in unknown):
        _LOG.warning("the language model knows little %s, so surprisal is rough; see --lm", names)
    return unknown
