"""Whether a document's surprisal rises and falls in a pattern."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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
        "autocorrelation": [
            float(values[:-lag] @ values[lag:] / (values @ values)) for lag in lags
        ],
        "period": len(values) / (2 + int(power.argmax())),
        "p": float(min(1.0, len(power) * (1 - share) ** (len(power) - 1))),
    }
