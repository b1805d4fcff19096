"""How evenly surprisal is spread over a text. docs/reference/surprisal.md has the formulas."""

import math
from collections.abc import Sequence

import numpy as np

from ga_mt.information import DEFAULT_EXPONENT
from ga_mt.languages import Language
from ga_mt.text.morphology import frequencies

MEASURES = ("lv", "cv", "gv", "gini", "sl", "slor")
_UNSEEN_FREQUENCY = 1e-9

Measures = dict[str, float | None]


def global_variance(bits: Sequence[float], corpus_mean: float | None) -> float | None:
    if not bits or corpus_mean is None:
        return None
    return float(np.mean((np.array(bits) - corpus_mean) ** 2))


def measure(
    bits: Sequence[float],
    unigram_bits: Sequence[float] | None = None,
    corpus_mean: float | None = None,
    exponent: float = DEFAULT_EXPONENT,
) -> Measures:
    """All six measures. One that is undefined, or lacks what it needs, is None."""
    found: Measures = dict.fromkeys(MEASURES)
    if not bits:
        return found
    values, count = np.array(bits), len(bits)
    if count > 1:
        found["lv"] = float(np.mean(np.diff(values) ** 2))
    if values.sum() > 0:
        found["cv"] = float(values.std() / values.mean())
        ranks = 2 * np.arange(1, count + 1) - count - 1
        found["gini"] = float(ranks @ np.sort(values) / (count * values.sum()))
    found["gv"] = global_variance(bits, corpus_mean)
    found["sl"] = float(np.mean(values**exponent))
    if unigram_bits is not None:
        found["slor"] = float(np.mean(values**exponent - np.array(unigram_bits) ** exponent))
    return found


def difference(source: Measures, output: Measures) -> Measures:
    """Output minus source."""
    pairs = {name: (source[name], output[name]) for name in MEASURES}
    return {name: None if a is None or b is None else b - a for name, (a, b) in pairs.items()}


def unigram_surprisals(words: Sequence[str], language: Language) -> list[float] | None:
    """Context-free surprisals from wordfreq, or None if it lacks the language."""
    import wordfreq
    from wordfreq.numbers import digit_freq, smash_numbers
    from wordfreq.preprocess import preprocess_text

    if not (table := frequencies(language.code)):
        return None

    def bits_of(token: str) -> float:
        pattern = smash_numbers(token)
        frequency = table.get(pattern, 0) * (digit_freq(token) if pattern != token else 1)
        return -math.log2(max(frequency, _UNSEEN_FREQUENCY))

    # Not word_frequency(), which wants a segmenter for Chinese, Japanese and Korean.
    tokenised = (wordfreq.simple_tokenize(preprocess_text(word, language.code)) for word in words)
    return [sum(map(bits_of, tokens), 0.0) for tokens in tokenised]
