"""Judge an edit by whether a language model finds the text less likely after it."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from ga_mt.information.masked import MaskedLanguageModel, Question
from ga_mt.information.surprisal import surprisal_model
from ga_mt.model_loader import ModelLoader
from ga_mt.models.linear import Kernel
from ga_mt.text.words import Difference, differences, split_words

_CONTEXT_WORDS = 2
_CONTEXT_TOKENS = 6
_MOST_TOKENS = 48
"""A longer place is read in parts, so that it fits the model and costs time in proportion."""
_MARGIN_BITS = 1
_MARGIN_BITS_PER_TOKEN = 1 / 6
_CAUSAL_MARGIN_BITS = 1 / math.log(2)

Place = tuple[list[Question], list[Question]]
"""The tokens in and beside a changed place, before the edit and after it."""


class Checker:
    def __init__(self, name: str, loader: ModelLoader, kernel: Kernel = "int8") -> None:
        self._model = model = surprisal_model(name, loader, kernel)
        self.masked = model if isinstance(model, MaskedLanguageModel) else None
        """Only a masked model aligns words and fills gaps."""

    def is_masked(self, questions: Sequence[None]) -> list[bool]:
        return [self.masked is not None] * len(questions)

    def accepts(self, edits: Sequence[tuple[str, str]]) -> list[bool]:
        """Judge each edit, which is given as the text before it and the text after it."""
        if self.masked:
            return _pass_everywhere(self.masked, [places_of(self.masked, *edit) for edit in edits])
        totals = [sum(p.bits) for p in self._model.profiles([t for edit in edits for t in edit])]
        pairs = zip(totals[::2], totals[1::2], strict=True)
        return [new - old <= _CAUSAL_MARGIN_BITS for old, new in pairs]


def _is_no_worse(old: Sequence[float], new: Sequence[float]) -> bool:
    """The sum alone would favour any deletion, and the mean any long, predictable phrase."""
    old_mean, new_mean = (sum(bits) / max(1, len(bits)) for bits in (old, new))
    return sum(new) - sum(old) <= _MARGIN_BITS and new_mean - old_mean <= _MARGIN_BITS_PER_TOKEN


def _pass_everywhere(model: MaskedLanguageModel, edits: Sequence[list[Place]]) -> list[bool]:
    """Each round reads one more place of the edits that have not failed yet."""
    passes = [True] * len(edits)
    while going := [at for at, places in enumerate(edits) if places and passes[at]]:
        bits = model.token_bits([side for at in going for side in edits[at].pop(0)])
        for at, old, new in zip(going, bits[::2], bits[1::2], strict=True):
            passes[at] = _is_no_worse(old, new)
    return passes


def places_of(model: MaskedLanguageModel, before: str, after: str) -> list[Place]:
    """The shortest comes first, since it costs least."""
    old, new = _Tokens(model, before), _Tokens(model, after)
    places = _widened(differences(old.words, new.words))
    places.sort(key=lambda place: place.end - place.start + place.other_end - place.other_start)
    return [(old.questions(*place[:2]), new.questions(*place[2:])) for place in places]


def _widened(spans: Sequence[Difference]) -> list[Difference]:
    places: list[Difference] = []
    for start, end, other_start, other_end in spans:
        start, other_start = start - _CONTEXT_WORDS, other_start - _CONTEXT_WORDS
        end, other_end = end + _CONTEXT_WORDS, other_end + _CONTEXT_WORDS
        if places and start < places[-1].end:
            start, _, other_start, _ = places.pop()
        places.append(Difference(start, end, other_start, other_end))
    return places


class _Tokens:
    def __init__(self, model: MaskedLanguageModel, text: str) -> None:
        self._model, self.words = model, split_words(text)
        self._ids, offsets = model.encode(text)
        word_ends = list(accumulate(map(len, self.words)))
        self._word_of = [bisect_left(word_ends, end) for _, end in offsets]

    def questions(self, start: int, end: int) -> list[Question]:
        """Each token of these words is masked with the rest of its word. One pass does that in
        every second word, so each masked word still sees both its neighbours."""
        word_of, found = self._word_of, []
        tokens = range(bisect_left(word_of, start), bisect_left(word_of, end))
        for part in (tokens[at : at + _MOST_TOKENS] for at in range(0, len(tokens), _MOST_TOKENS)):
            passes = defaultdict(list)
            for at in part:
                first, last = bisect_left(word_of, word_of[at]), bisect_right(word_of, word_of[at])
                passes[word_of[at] % 2, at - first].append(range(at, last))
            last = min(len(word_of), part.stop + _CONTEXT_TOKENS)
            shown = range(max(0, part.start - _CONTEXT_TOKENS), last)
            found += [self._model.question(self._ids, hidden, shown) for hidden in passes.values()]
        return found
