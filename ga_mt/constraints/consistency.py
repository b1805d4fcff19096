"""Keep a document to one choice of term, name and form of address.

The choices are found before the run and attached to the segments, which thus stay independent.
"""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from statistics import median_low

from ga_mt.constraints.register import OPPOSITES, register_marks
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import ScoringContext, Segment, Variant
from ga_mt.text.content_words import content_words, stems_of
from ga_mt.text.words import differences

Choice = tuple[Variant, ...]
Uses = Mapping[int, Sequence[set[str]]]
"""Maps a segment's place in its document to the variants that each of its candidates has."""

_MOST_CANDIDATES = 32
_COMPARED_WITH = 4
"""Each candidate is aligned with so many others, so that time is linear in their number."""
_LEAST_SHARE = 0.15
"""With less of a segment's vote for the document's variant, the systems have reason to switch."""
_MOST_PENALTIES = 3


def with_choices(segments: Sequence[Segment], languages: LanguagePair) -> list[Segment]:
    documents = defaultdict(list)
    for at, segment in enumerate(segments):
        if segment.document and segment.candidates:
            documents[segment.document].append(at)
    found = list(segments)
    for places in (places for places in documents.values() if len(places) > 1):
        choices = _Document([segments[at] for at in places], languages).choices()
        for own, at in enumerate(places):
            found[at] = dataclasses.replace(segments[at], choices=tuple(choices[own]))
    return found


class _Document:
    def __init__(self, segments: Sequence[Segment], languages: LanguagePair) -> None:
        self._target = languages.target
        self._candidates = [segment.candidates[:_MOST_CANDIDATES] for segment in segments]
        self._words = [
            [content_words(c.text, self._target) for c in own] for own in self._candidates
        ]
        self._stems = stems_of(words for own in self._words for words in own)
        sources = [content_words(segment.source, languages.source) for segment in segments]
        stems = stems_of(sources)
        self._sources = [{stems[word] for word in words} for words in sources]

    def choices(self) -> dict[int, list[Choice]]:
        """Map each segment's place to the choices that concern it."""
        found = defaultdict(list)
        for at, choice in (*self._registers(), *self._terms()):
            found[at].append(choice)
        return found

    def _registers(self) -> Iterator[tuple[int, Choice]]:
        marks = [[+register_marks(c.text, self._target) for c in own] for own in self._candidates]
        for pair in OPPOSITES[:2]:  # A document may well have speakers of both genders.
            uses = {at: [each.keys() & pair for each in own] for at, own in enumerate(marks)}
            places, support = [at for at in uses if any(uses[at])], self._support(uses)
            if len(places) > 1 and support and self._is_kept(uses):
                choice = tuple(Variant(name, None, own) for name, own in support.items())
                yield from ((at, choice) for at in places)

    def _terms(self) -> Iterator[tuple[int, Choice]]:
        stems = [[{self._stems[w] for w in words} for words in own] for own in self._words]
        for group, places in self._groups(stems):
            support = self._support({at: [group & each for each in stems[at]] for at in places})
            forms = {at: self._forms(at, support) for at in places if support}
            totals = Counter(form for own in forms.values() for form in own)
            names = {self._stems[form]: form for form, _ in reversed(totals.most_common())}
            for at, own in forms.items():
                by_stem = {s: frozenset(f for f in own if self._stems[f] == s) for s in support}
                yield at, tuple(Variant(names[s], by_stem[s], support[s]) for s in support)

    def _forms(self, at: int, stems: Mapping[str, object]) -> list[str]:
        return [word for words in self._words[at] for word in words if self._stems[word] in stems]

    def _groups(self, stems: Sequence[Sequence[set[str]]]) -> Iterator[tuple[set[str], list[int]]]:
        """Yield the stems that translate one recurring source word, and the segments with it."""
        rivalries = defaultdict(list)
        for at, own in enumerate(stems):
            for pair in self._rivals(at, own):
                rivalries[pair].append(at)
        in_source, in_target = _places(self._sources), _places(set().union(*own) for own in stems)
        groups: dict[str, list[set[str]]] = defaultdict(list)
        for pair, places in sorted(item for item in rivalries.items() if len(item[1]) > 1):
            counts = Counter(stem for at in places for stem in self._sources[at])
            size = max(len(in_target[stem]) for stem in pair)
            # The source word is in these segments, and is about as frequent as its translation.
            anchors = [
                (count * min(size, n) / max(size, n), stem)
                for stem, count in counts.items()
                if count >= max(2, len(places) / 2) and (n := len(in_source[stem]))
            ]
            uses = {at: [each.intersection(pair) for each in stems[at]] for at in places}
            if anchors and self._is_kept(uses):
                known = groups[max(anchors)[1]]
                joined = set(pair).union(*(group for group in known if group.intersection(pair)))
                known[:] = [*(group for group in known if not group & joined), joined]
        for anchor, known in groups.items():
            for group in known:
                yield group, sorted({at for s in group for at in in_source[anchor] & in_target[s]})

    def _rivals(self, at: int, stems: Sequence[set[str]]) -> set[tuple[str, str]]:
        """The pairs of stems of which some candidates have one where others have the other."""
        texts = sorted({tuple(self._stems[word] for word in words) for words in self._words[at]})
        found: set[tuple[str, str]] = set()
        for step in range(1, min(_COMPARED_WITH, len(texts) // 2) + 1):
            for text, other in zip(texts, texts[step:] + texts[:step], strict=True):
                for a, b, c, d in differences(text, other):
                    if b - a == d - c <= 2:
                        found.update(zip(text[a:b], other[c:d], strict=True))
                    elif (b - a) * (d - c) == 2:
                        found.update(product(text[a:b], other[c:d]))
        users = _places(stems)
        return {
            (min(one, other), max(one, other))
            for one, other in found
            if 4 * len(users[one] & users[other]) <= len(users[one] | users[other])
            and users[one] - users[other]
            and users[other] - users[one]
        }

    def _by_system(self, uses: Uses) -> dict[tuple[str, int], Counter[str]]:
        """Count each system's segments with each variant. An n-best list has one for each rank."""
        found: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        for at, own in uses.items():
            ranks: Counter[str] = Counter()
            for candidate, variants in zip(self._candidates[at], own, strict=True):
                ranks[candidate.origin] += 1
                found[candidate.origin, ranks[candidate.origin]].update(variants)
        return found

    def _is_kept(self, uses: Uses) -> bool:
        """Whether more systems keep to one variant than switch."""
        counts = filter(None, self._by_system(uses).values())
        keeps = [max(own.values()) >= 0.8 * own.total() for own in counts]
        return 2 * sum(keeps) > len(keeps)

    def _support(self, uses: Uses) -> dict[str, tuple[tuple[str, int], ...]]:
        """Map each variant to its `Variant.support`. A lone variant is no choice."""
        support = defaultdict(list)
        for (system, _), counts in sorted(self._by_system(uses).items()):
            for variant, count in counts.items():
                support[variant].append((system, count))
        return {name: tuple(own) for name, own in sorted(support.items()) if len(support) > 1}


def _places(rows: Iterable[Iterable[str]]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for at, row in enumerate(rows):
        for item in row:
            found[item].add(at)
    return found


class Consistency:
    """The variants that a segment's document has chosen, and what a text loses without them."""

    def __init__(
        self,
        choices: Sequence[Choice],
        weights: Mapping[str, float],
        default: float,
        language: Language,
    ) -> None:
        """`weights` are the systems', the same for every segment. Any other has the `default`."""
        self._language = language

        def lack_of_support(variant: Variant) -> float:
            return -sum(weights.get(system, default) * count for system, count in variant.support)

        self._choices = [sorted(choice, key=lack_of_support) for choice in choices]

    def _counts(self, text: str) -> list[list[int]]:
        """How often a text has each variant of each choice, the chosen one first."""
        words = Counter(content_words(text, self._language))
        marks = register_marks(text, self._language)
        return [
            [marks[v.name] if v.forms is None else sum(words[f] for f in v.forms) for v in choice]
            for choice in self._choices
        ]

    def penalty(self, references: ScoringContext, cost: float) -> Callable[[str], float] | None:
        """A text pays for each chosen variant that it lacks, so dropping a word gains nothing."""
        rows = list(map(self._counts, references.references)) if self._choices else []
        wanted = {}
        for at in range(len(self._choices)):
            votes = [(row[at], share) for row, share in zip(rows, references.shares, strict=True)]
            is_contested = any(any(counts[1:]) for counts, _ in votes)
            shares = [share for counts, share in votes if counts[0]]
            # A lone text needs more of the vote, or it would win whatever else is wrong with it.
            if is_contested and sum(shares) >= _LEAST_SHARE * (2 if len(shares) == 1 else 1):
                wanted[at] = median_low(sum(counts) for counts, _ in votes if counts[0])
        if not wanted:
            return None
        # The sum is bounded, so that the right words cannot make up for a bad translation.
        cost *= min(1, _MOST_PENALTIES / len(wanted))

        def lacking(at: int, counts: Sequence[int]) -> float:
            if self._choices[at][0].forms is None:
                return not counts[0] or any(counts[1:])  # A mixed register is no improvement.
            return max(0, 1 - counts[0] / wanted[at])

        return lambda text: (
            cost
            * sum(
                lacking(at, counts) for at, counts in enumerate(self._counts(text)) if at in wanted
            )
        )

    def record(self, output: str) -> list[dict[str, list[str]]]:
        return (
            [
                {
                    "variants": [variant.name for variant in choice],
                    "used": [variant.name for variant, n in zip(choice, counts, strict=True) if n],
                }
                for choice, counts in zip(self._choices, self._counts(output), strict=True)
            ]
            if self._choices
            else []
        )
