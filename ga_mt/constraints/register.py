"""Keep a paragraph to one form of address, one level of politeness and one speaker's gender.

The language's facts name the forms that exclude each other. The candidates show more of them, in
any language: forms that divide the candidates into two groups, and that recur within a candidate.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import permutations

import regex

from ga_mt.languages import Language, rules_for
from ga_mt.text.protected import without_spans
from ga_mt.text.words import split_words

OPPOSITES = (
    ("familiar address", "formal address"),
    ("plain style", "polite style"),
    ("male speaker", "female speaker"),
)
_MOST_CANDIDATES = 64


@cache
def _patterns(code: str) -> dict[str, regex.Pattern[str]]:
    rules = rules_for(code)
    patterns = {}
    for name in (*(name for pair in OPPOSITES for name in pair), "ambiguous address"):
        if pattern := getattr(rules, name.replace(" ", "_")):
            is_word = rules.uses_spaces and not name.endswith("style")
            patterns[name] = regex.compile(
                rf"(?ix)\b(?:{pattern})\b" if is_word else f"(?x){pattern}"
            )
    return patterns


@lru_cache(1024)
def register_marks(text: str, language: Language) -> Counter[str]:
    """How often a text shows each of the `OPPOSITES`."""
    bare = without_spans(text, "0")
    return Counter({name: len(p.findall(bare)) for name, p in _patterns(language.code).items()})


def _sides(text: str, language: Language) -> list[tuple[int, int]]:
    marks = register_marks(text, language)
    # German `Sie` that opens a sentence may mean `she`, so the text must pass in both readings.
    wider = marks["familiar address"], marks["formal address"] + marks["ambiguous address"]
    return [wider, *((marks[one], marks[other]) for one, other in OPPOSITES)]


def _fits(new: tuple[int, int], old: tuple[int, int]) -> bool:
    """A paragraph that has both sides, as a dialogue may, must not become more mixed."""
    if old[0] == old[1]:
        return min(new) <= old[0]
    return new[old.index(min(old))] <= min(old)


def _words(text: str) -> list[str]:
    """A Chinese or Japanese character is too small a unit to show a register."""
    words = (word.strip().lower() for word in split_words(text))
    return [word for word in words if word.isalpha() and len(word) > 1]


class Registers:
    """What goes together in the translations of one paragraph."""

    def __init__(self, candidates: Iterable[str], language: Language) -> None:
        self._language = language
        texts = list(map(_words, list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]))
        self._count = len(texts)
        self._endings = _rival_endings(texts)
        self._users: dict[str, int] = defaultdict(int)
        """Maps each form to the candidates that have it, as a bit mask."""
        repeats: Counter[str] = Counter()
        for at, words in enumerate(texts):
            for form, count in Counter(self._forms(words)).items():
                self._users[form] |= 1 << at
                repeats[form] += count > 1
        self._recurring = {f for f, n in repeats.items() if 2 * n > self._users[f].bit_count()}

    def _forms(self, words: list[str]) -> list[str]:
        return [*words, *(ending for word in words for ending in self._endings.get(word, ()))]

    def _excluded_by(self, paragraph: str) -> set[str]:
        """A form that stands only once on both sides is a mere choice of words."""
        own = set(self._forms(_words(paragraph)))
        fewest = max(2, self._count / 4)
        # Few candidates can divide by chance, so more evidence is needed where facts do the work.
        needed = 2 if _patterns(self._language.code) else 1
        common = {f: users for f, users in self._users.items() if users.bit_count() >= fewest}
        present = {(common[form], form in self._recurring) for form in own & common.keys()}
        return {
            form
            for form in common.keys() - own
            for users, recurs in present
            if not users & common[form]
            and recurs + (form in self._recurring) >= needed
            and (users | common[form]).bit_count() >= 0.9 * self._count
        }

    def of(self, paragraph: str) -> Callable[[str], bool]:
        """Return a test of whether a text, or any part of one, agrees with the paragraph."""
        sides, excluded = _sides(paragraph, self._language), self._excluded_by(paragraph)
        return lambda text: (
            all(map(_fits, _sides(text, self._language), sides))
            and (not excluded or excluded.isdisjoint(self._forms(_words(text))))
        )


def _rival_endings(texts: list[list[str]]) -> dict[str, set[str]]:
    """Map each word that other candidates end differently to its ending and theirs: `a/o`."""
    stems = defaultdict(set)
    for word in {word for words in texts for word in words}:
        for cut in range(max(3, len(word) - 2), len(word) + 1):
            stems[word[:cut]].add(word)
    endings = defaultdict(set)
    for stem, words in stems.items():
        for word, other in permutations(words, 2):
            own, rival = word[len(stem) :], other[len(stem) :]
            if own[:1] != rival[:1]:
                endings[word].add(f"{own}/{rival}")
    return endings
