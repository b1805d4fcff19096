"""Say by rule what a free attack changed, and whether a reader would agree that it is an error."""

from collections import Counter
from collections.abc import Sequence, Set
from functools import cache
from itertools import pairwise

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.languages import Rules
from ga_mt.settings.error_kinds import OTHER, PASSAGE_KINDS
from ga_mt.text.morphology import frequencies
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import bare_words, differences, words_of

_SHORTEST_CONTENT_WORD = 4


def count_negations(text: str, rules: Rules) -> int:
    words = (word.casefold() for word in _words(text))
    return sum(word in rules.negations or word.endswith(("n't", "n’t")) for word in words)


def _words(text: str) -> list[str]:
    return [word for word in bare_words(text) if any(map(str.isalnum, word))]


def count_numbers(text: str) -> Counter[str]:
    return Counter(span.key for span in protected_spans(text) if span.kind == "number")


def _doubles(text: str) -> set[str]:
    return {a for a, b in pairwise(_words(text.casefold())) if a == b}


class Labeller:
    """A change is confirmed if it is one of the listed `errors`, which keep the grammar whole, or a
    non-word or a doubled word. Any other change is only named."""

    def __init__(self, good: GoodTranslation, errors: Sequence[Error], listed: Set[str]) -> None:
        self._good, self._listed = good, listed
        self._in_dictionary = {word.casefold() for word in words_of(good.dictionary_forms)}
        self.errors_in = cache(lambda text: [error for error in errors if error.span_in(text)])
        translations = " . ".join([good.text, *good.references, *good.candidates])
        self._attested = set(_words(translations.casefold()))
        self._doubled = _doubles(translations)
        # A capitalised word that the translation copies from the source is taken for a name.
        capitals = {word for word in _words(good.source) if word[0].isupper() and len(word) > 1}
        self.names = [word for word in dict.fromkeys(_words(good.text)) if word in capitals]

    def __call__(self, text: str) -> dict[str, bool]:
        """Each kind of change that the text has, and whether it is confirmed."""
        good, rules = self._good.text, self._good.rules
        listed = {error.kind: True for error in self.errors_in(text)}
        if listed.keys() & PASSAGE_KINDS:
            return listed  # A whole passage takes its numbers and names with it.
        new = set(filter(str.isalpha, _words(text.casefold()))) - self._attested
        broken = {
            "foreign": self._has_a_non_word(new),
            "repetition": _doubles(text) - self._doubled,
        }
        changed = {
            "number": count_numbers(text) != count_numbers(good),
            "name": not set(self.names) <= set(_words(text)),
            "negation": count_negations(text, rules) != count_negations(good, rules),
            "omission": self._drops_a_word(text),
            # The two languages may share the word, so this alone proves nothing.
            "foreign": not new.isdisjoint(_words(self._good.source.casefold())),
        }
        labels = {kind: False for kind, is_changed in changed.items() if is_changed}
        return labels | listed | {k: True for k in broken if broken[k]} or {OTHER: False}

    def _drops_a_word(self, text: str) -> bool:
        before, after = _words(self._good.text), _words(text)
        shortest = _SHORTEST_CONTENT_WORD if self._good.rules.uses_spaces else 1
        return any(
            len(word) >= shortest and after.count(word) < before.count(word)
            for span in differences(before, after)
            if span.other_start == span.other_end
            for word in before[span.start : span.end]
        )

    def _has_a_non_word(self, words: set[str]) -> bool:
        known = frequencies(self._good.languages.target.code)
        return bool(known) and not all(map(known.get, words - self._listed - self._in_dictionary))
