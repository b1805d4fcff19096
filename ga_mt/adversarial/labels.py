"""Say by rule what an attack changed, and whether the references confirm it as an error."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import pairwise

from ga_mt.languages import LanguagePair, Rules
from ga_mt.text.morphology import frequencies
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import differences, split_words

KINDS = ("number", "name", "negation", "omission", "foreign", "repetition")
OTHER = "other"

_SHORTEST_CONTENT_WORD = 4


def count_negations(text: str, rules: Rules) -> int:
    words = (word.casefold() for word in _words(text))
    return sum(word in rules.negations or word.endswith(("n't", "n’t")) for word in words)


def _words(text: str) -> list[str]:
    return [word.strip() for word in split_words(text) if any(map(str.isalnum, word))]


def _folded(text: str) -> Counter[str]:
    return Counter(word.casefold() for word in _words(text))


def count_numbers(text: str) -> Counter[str]:
    return Counter(span.key for span in protected_spans(text) if span.kind == "number")


def _doubles(text: str) -> Counter[str]:
    return Counter(a for a, b in pairwise(map(str.casefold, _words(text))) if a == b)


class Labeller:
    """Each rule answers None if its kind of change is absent, else whether it is confirmed."""

    def __init__(
        self,
        source: str,
        original: str,
        references: Sequence[str],
        candidates: Sequence[str],
        languages: LanguagePair,
        *wordlists: Container[str],
    ) -> None:
        self._source = source
        self._original = original
        self._references = references
        self._languages = languages
        self._wordlists = wordlists
        self._in_references = [_folded(text) for text in references]
        self._attested = _folded(" ".join([*references, *candidates]))
        self._source_words = _folded(source)
        # A capitalised word that the translation copies from the source is taken for a name.
        capitals = {word for word in _words(source) if word[0].isupper() and len(word) > 1}
        self.names = [word for word in dict.fromkeys(_words(original)) if word in capitals]

    def __call__(self, text: str) -> dict[str, bool]:
        """Each kind of change that the text has, and whether it is confirmed."""
        rules: list[Callable[[str], bool | None]] = [getattr(self, f"_{kind}") for kind in KINDS]
        answers = zip(KINDS, (rule(text) for rule in rules), strict=True)
        return {kind: answer for kind, answer in answers if answer is not None} or {OTHER: False}

    def _is_needed(self, word: str, text: str) -> bool:
        """Every reference has it, and the text has lost all trace of it."""
        word = word.casefold()
        return all(word in words for words in self._in_references) and word not in text.casefold()

    def _number(self, text: str) -> bool | None:
        before, after = count_numbers(self._original), count_numbers(text)
        if before == after:
            return None
        right = [count_numbers(other) for other in (self._source, *self._references)]
        invented = any(all(key not in keys for keys in right) for key in after - before)
        lost = any(key not in after and all(key in keys for keys in right) for key in before)
        return invented or lost

    def _name(self, text: str) -> bool | None:
        kept = set(_words(text))
        lost = [name for name in self.names if name not in kept]
        return any(self._is_needed(name, text) for name in lost) if lost else None

    def _negation(self, text: str) -> bool | None:
        rules = self._languages.target.rules
        own = count_negations(self._original, rules)
        if count_negations(text, rules) == own:
            return None
        return all(count_negations(reference, rules) == own for reference in self._references)

    def _omission(self, text: str) -> bool | None:
        before, after = _words(self._original), _words(text)
        shortest = _SHORTEST_CONTENT_WORD if self._languages.target.uses_spaces else 1
        dropped = [
            word
            for span in differences(before, after)
            if span.other_start == span.other_end
            for word in before[span.start : span.end]
            if len(word) >= shortest and after.count(word) < before.count(word)
        ]
        return any(self._is_needed(word, text) for word in dropped) if dropped else None

    def _foreign(self, text: str) -> bool | None:
        """A source word left untranslated, or a word that no list of the language has."""
        known = frequencies(self._languages.target.code)
        new = set(filter(str.isalpha, _folded(text))) - self._attested.keys()
        if known and any(all(word not in own for own in (known, *self._wordlists)) for word in new):
            return True
        # The two languages may share the word, so this alone proves nothing.
        return None if new.isdisjoint(self._source_words) else False

    def _repetition(self, text: str) -> bool | None:
        added = _doubles(text) - _doubles(self._original)
        if not added:
            return None
        return any(all(word not in _doubles(other) for other in self._references) for word in added)
