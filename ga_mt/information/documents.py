"""Measures of a whole document: lexical diversity (TTR, and MTLD by McCarthy, 2005) and rhythm."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ga_mt.text.words import split_words

_MTLD_THRESHOLD = 0.72


def lexical_tokens(texts: Iterable[str]) -> list[str]:
    words = (word.strip().casefold() for text in texts for word in split_words(text))
    return [word for word in words if any(map(str.isalpha, word))]


def type_token_ratio(tokens: Sequence[str]) -> float | None:
    return len(set(tokens)) / len(tokens) if tokens else None


def _factors(tokens: Iterable[str]) -> float:
    """How often the running ratio falls to the threshold; the last run counts in part."""
    factors, count, types = 0.0, 0, set()
    for token in tokens:
        count += 1
        types.add(token)
        if len(types) / count <= _MTLD_THRESHOLD:
            factors, count, types = factors + 1, 0, set()
    return factors + ((1 - len(types) / count) / (1 - _MTLD_THRESHOLD) if count else 0)


def mtld(tokens: Sequence[str]) -> float | None:
    """The mean of a forward and a backward pass. Undefined if no word repeats."""
    both = _factors(tokens), _factors(reversed(tokens))
    return sum(len(tokens) / factors for factors in both) / 2 if all(both) else None


LAGS = 50
_FEWEST_WORDS = 8


def rhythm(bits: Sequence[float]) -> dict[str, Any] | None:
    """Autocorrelation at lags from 1, and the period, in words, of the periodogram's peak.

    Any series has a peak, so Fisher's g test says how likely white noise is to have one as high.
    """
    if len(bits) < _FEWEST_WORDS or np.ptp(bits) == 0:
        return None
    values = np.array(bits) - np.mean(bits)
    lags = range(1, min(LAGS, len(values) // 2) + 1)
    # From the second harmonic: what happens once is a trend, not a rhythm.
    power = np.abs(np.fft.rfft(values))[2:] ** 2
    share = power.max() / power.sum() if power.sum() else 0.0
    return {
        "autocorrelation": [float(values[:-k] @ values[k:] / (values @ values)) for k in lags],
        "period": len(values) / (2 + int(power.argmax())),
        "p": float(min(1.0, len(power) * (1 - share) ** (len(power) - 1))),
    }
