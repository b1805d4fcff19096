"""Lexical diversity: the type-token ratio, and MTLD (McCarthy, 2005)."""

from collections.abc import Iterable, Sequence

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
