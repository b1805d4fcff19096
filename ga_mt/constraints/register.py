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
from ga_mt.text.words import bare_words

OPPOSITES = (
    ("familiar address", "formal address"),
    ("plain style", "polite style"),
    ("male speaker", "female speaker"),
)
REGISTERS = (*OPPOSITES[0], *OPPOSITES[1])
"""What a whole document keeps to. It may well have speakers of both genders."""
_NAMES = (*REGISTERS, *OPPOSITES[2], "ambiguous address")
_MOST_CANDIDATES = 64


@cache
def _patterns(code: str) -> dict[str, regex.Pattern[str]]:
    rules, found = rules_for(code), {}
    for name in _NAMES:
        if own := getattr(rules, name.replace(" ", "_")):
            is_word = rules.uses_spaces and not name.endswith("style")
            found[name] = regex.compile(rf"(?ix)\b(?:{own})\b" if is_word else f"(?x){own}")
    return found


@lru_cache(1024)
def register_marks(text: str, language: Language, names: tuple[str, ...] = _NAMES) -> Counter[str]:
    """How often a text shows each of the `OPPOSITES`, or of those that are named."""
    bare, patterns = without_spans(text, "0"), _patterns(language.code)
    return +Counter({name: len(patterns[name].findall(bare)) for name in names if name in patterns})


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
    return [word for word in map(str.lower, bare_words(text)) if word.isalpha() and len(word) > 1]


class Registers:
    """What goes together in the translations of one paragraph."""

    def __init__(self, candidates: Iterable[str], language: Language) -> None:
        self._language = language
        texts = list(map(_words, list(dict.fromkeys(candidates))[:_MOST_CANDIDATES]))
        self._count = len(texts)
        self._endings = _rival_endings(texts)
        by_form: dict[str, int] = defaultdict(int)  # The candidates that have it, as a bit mask.
        repeats: Counter[str] = Counter()
        for at, words in enumerate(texts):
            for form, count in Counter(self._forms(words)).items():
                by_form[form] |= 1 << at
                if count > 1:
                    repeats[form] += 1
        self._common: dict[tuple[int, bool], list[str]] = defaultdict(list)
        """The forms that enough candidates have, by those candidates and by whether they recur."""
        self._group: dict[str, tuple[int, bool]] = {}
        for form, users in by_form.items():
            if users.bit_count() >= max(2, self._count / 4):
                self._group[form] = users, 2 * repeats[form] > users.bit_count()
                self._common[self._group[form]].append(form)
        self._rivals = cache(self._find_rivals)

    def _forms(self, words: list[str]) -> list[str]:
        return [*words, *(ending for word in words for ending in self._endings.get(word, ()))]

    def _find_rivals(self, users: int, recurs: bool) -> list[str]:
        """A form that stands only once on both sides is a mere choice of words."""
        # Few candidates can divide by chance, so more evidence is needed where facts do the work.
        needed = 2 if _patterns(self._language.code) else 1
        return [
            form
            for (others, also_recurs), forms in (
                self._common.items() if recurs + 1 >= needed else ()
            )
            if not users & others
            and recurs + also_recurs >= needed
            and (users | others).bit_count() >= 0.9 * self._count
            for form in forms
        ]

    def _excluded_by(self, paragraph: str) -> set[str]:
        own = set(self._forms(_words(paragraph)))
        groups = {self._group[form] for form in own if form in self._group}
        return {form for group in groups for form in self._rivals(*group)} - own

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
        for word, other in permutations(words, 2) if len(words) > 1 else ():
            own, rival = word[len(stem) :], other[len(stem) :]
            if own[:1] != rival[:1]:
                endings[word].add(f"{own}/{rival}")
    return endings
