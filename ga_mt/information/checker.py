"""Judge an edit by whether a language model finds the text less likely after it."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from ga_mt.information.masked import MaskedLanguageModel, Masking
from ga_mt.information.profile import SurprisalModel
from ga_mt.text.words import Difference, differences, split_words

_CONTEXT_WORDS = 2
_WINDOW_TOKENS = 32
_MARGIN_BITS = 1
_MARGIN_BITS_PER_TOKEN = 1 / 6
_CAUSAL_MARGIN_BITS = 1 / math.log(2)


class Checker:
    def __init__(self, model: SurprisalModel) -> None:
        self._model = model
        self.masked = model if isinstance(model, MaskedLanguageModel) else None
        """Only a masked model aligns words and fills gaps."""

    def offers(self, methods: Sequence[str]) -> list[bool]:
        return [hasattr(self._model, method) for method in methods]

    def accepts(self, edits: Sequence[tuple[str, str]]) -> list[bool]:
        """Judge each edit, which is given as the text before it and the text after it."""
        if self.masked:
            found = local_bits(self.masked, edits)
            return [all(_is_no_worse(*bits) for bits in places) for places in found]
        totals = [sum(p.bits) for p in self._model.profiles([t for edit in edits for t in edit])]
        pairs = zip(totals[::2], totals[1::2], strict=True)
        return [new - old <= _CAUSAL_MARGIN_BITS for old, new in pairs]


def _is_no_worse(old: Sequence[float], new: Sequence[float]) -> bool:
    """The sum alone would favour any deletion, and the mean any long, predictable phrase."""
    old_mean, new_mean = (sum(bits) / max(1, len(bits)) for bits in (old, new))
    return sum(new) - sum(old) <= _MARGIN_BITS and new_mean - old_mean <= _MARGIN_BITS_PER_TOKEN


def local_bits(
    model: MaskedLanguageModel, edits: Sequence[tuple[str, str]]
) -> list[list[tuple[list[float], list[float]]]]:
    """For each changed place, the surprisals of the tokens in and beside it, before and after."""
    asked, counts = [], []
    for before, after in edits:
        old, new = _Tokens(model, before), _Tokens(model, after)
        places = _widened(differences(old.words, new.words))
        counts.append(len(places))
        for start, end, other_start, other_end in places:
            asked += [old.masking(start, end), new.masking(other_start, other_end)]
    bits = iter(model.token_bits(asked, _WINDOW_TOKENS))
    return [[(next(bits), next(bits)) for _ in range(count)] for count in counts]


def _widened(spans: Sequence[Difference]) -> list[Difference]:
    places: list[Difference] = []
    for start, end, other_start, other_end in spans:
        start, other_start = start - _CONTEXT_WORDS, other_start - _CONTEXT_WORDS
        if places and start < places[-1].end:
            start, _, other_start, _ = places.pop()
        places.append(
            Difference(start, end + _CONTEXT_WORDS, other_start, other_end + _CONTEXT_WORDS)
        )
    return places


class _Tokens:
    def __init__(self, model: MaskedLanguageModel, text: str) -> None:
        self.words = split_words(text)
        encoded = model.model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        self._ids = encoded.input_ids
        word_ends = list(accumulate(map(len, self.words)))
        self._word_of = [bisect_left(word_ends, end) for _, end in encoded.offset_mapping]

    def masking(self, start: int, end: int) -> Masking:
        """Mask each token of these words in turn, together with the rest of its word."""
        word_of = self._word_of
        places = range(bisect_left(word_of, start), bisect_left(word_of, end))
        hidden = [range(at, bisect_right(word_of, word_of[at])) for at in places]
        return Masking(self._ids, hidden)
