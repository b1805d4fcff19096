"""Keep a document to one choice of term, name and form of address.

The choices are made before the search and attached to the segments, which thus stay independent.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from statistics import median_low

import numpy as np

from ga_mt.constraints.register import OPPOSITES, register_marks
from ga_mt.languages import Language, LanguagePair
from ga_mt.metrics.base import Scores
from ga_mt.segment import Candidate, ScoringContext, Segment, Variant
from ga_mt.text.content_words import content_words, lemmas_of, stems_of
from ga_mt.text.words import differences

Choice = tuple[Variant, ...]
Uses = Mapping[int, Sequence[set[str]]]
"""Maps a segment's place in its document to the variants that each of its candidates has."""
Counts = Sequence[int]
"""How often a text has each variant of one choice."""
Vote = Callable[[Sequence[Candidate]], tuple[ScoringContext, Scores]]
"""Gives the distinct candidates with their shares of the vote, and an estimate of their fitness."""

_REGISTERS = OPPOSITES[:2]
"""A document may well have speakers of both genders."""
_REGISTER_NAMES = tuple(name for pair in _REGISTERS for name in pair)
_MOST_CANDIDATES = 32
_COMPARED_WITH = 8
"""Each candidate is aligned with so many others, so that time is linear in their number."""
_LEAST_SHARE = 0.15
"""With less of a segment's vote for the document's variant, the systems have reason to switch."""
_MOST_PENALTIES = 3
_MOST_ROUNDS = 10


def choices_of(
    document: Sequence[Segment], languages: LanguagePair, vote: Vote, cost: float
) -> list[tuple[Choice, ...]]:
    """For each segment of one document, return the choices that concern it, each winner first."""
    choices = _Document(document, languages).choices()
    own: list[dict[int, Choice]] = [{} for _ in document]
    for number, places in enumerate(choices):
        for at, choice in places.items():
            own[at][number] = choice
    fitness: dict[int, Scores] = {}
    losses: list[dict[int, Scores]] = [{} for _ in choices]
    support = [Counter[int]() for _ in choices]
    for at, here in enumerate(own):
        if not here:
            continue
        references, fitness[at] = vote(document[at].candidates[:_MOST_CANDIDATES])
        count = Consistency(list(here.values()), languages.target).counts
        columns = zip(*map(count, references.references), strict=True)
        for (number, choice), rows in zip(here.items(), columns, strict=True):
            losses[number][at] = _bounded(cost, len(here)) * _losses(choice, rows, references)
            for counts, share in zip(rows, references.shares, strict=True):
                support[number].update(
                    {variant: share * bool(n) for variant, n in enumerate(counts)}
                )
    winners = _cheapest(fitness, losses, [votes.most_common(1)[0][0] for votes in support])
    return [
        tuple((c[winners[n]], *c[: winners[n]], *c[winners[n] + 1 :]) for n, c in here.items())
        for here in own
    ]


def _losses(choice: Choice, rows: Sequence[Counts], references: ScoringContext) -> Scores:
    """What each candidate loses, in a row for each variant that might win. A segment that would
    be free to switch pays in full, or the winner would be the variant that binds nobody."""
    found = np.zeros((len(choice), len(rows)))
    for winner in range(len(choice)):
        if any(sum(counts) > counts[winner] for counts in rows):
            loss = _loss(choice, winner, rows, references)
            found[winner] = list(map(loss, rows)) if loss else 1
    return found


def _cheapest(
    fitness: dict[int, Scores], losses: Sequence[Mapping[int, Scores]], winners: list[int]
) -> list[int]:
    """Change one winner at a time, while the sum over the segments' best candidates rises."""
    for winner, own in zip(winners, losses, strict=True):
        for at, loss in own.items():
            fitness[at] = fitness[at] - loss[winner]
    for _ in range(_MOST_ROUNDS):
        before = list(winners)
        for number, own in enumerate(losses):
            options = {at: fitness[at] + loss[winners[number]] - loss for at, loss in own.items()}
            # Rounding keeps the last bits, which vary by machine, from deciding a tie.
            totals = np.sum([each.max(axis=1) for each in options.values()], axis=0).round(6)
            if totals.max() > totals[winners[number]]:
                winners[number] = best = int(totals.argmax())
                fitness.update((at, each[best]) for at, each in options.items())
        if winners == before:
            break
    return winners


class _Document:
    def __init__(self, segments: Sequence[Segment], languages: LanguagePair) -> None:
        self._target = languages.target
        self._candidates = [segment.candidates[:_MOST_CANDIDATES] for segment in segments]
        self._words = [
            [content_words(c.text, self._target) for c in own] for own in self._candidates
        ]
        self._stems = lemmas_of((words for own in self._words for words in own), self._target)
        sources = [content_words(segment.source, languages.source) for segment in segments]
        stems = stems_of(sources)
        self._sources = [{stems[word] for word in words} for words in sources]

    def choices(self) -> list[dict[int, Choice]]:
        """Each choice maps the places of the segments that it concerns to its variants there."""
        return [*self._registers(), *self._terms()]

    def _registers(self) -> Iterator[dict[int, Choice]]:
        marks = [
            [register_marks(c.text, self._target, _REGISTER_NAMES) for c in own]
            for own in self._candidates
        ]
        for pair in _REGISTERS:
            uses = {at: [each.keys() & pair for each in own] for at, own in enumerate(marks)}
            places = [at for at in uses if any(uses[at])]
            found = {name for own in uses.values() for names in own for name in names}
            if len(places) > 1 and len(found) > 1 and self._is_kept(uses):
                yield dict.fromkeys(places, tuple(Variant(name, None) for name in pair))

    def _terms(self) -> Iterator[dict[int, Choice]]:
        stems = [[{self._stems[w] for w in words} for words in own] for own in self._words]
        for group, places in self._groups(stems):
            forms = {at: self._forms(at, group) for at in places}
            totals = Counter(form for own in forms.values() for form in own)
            names = {self._stems[form]: form for form, _ in reversed(totals.most_common())}
            yield {
                at: tuple(
                    Variant(names[stem], frozenset(f for f in own if self._stems[f] == stem))
                    for stem in sorted(names)
                )
                for at, own in forms.items()
            }

    def _forms(self, at: int, stems: set[str]) -> list[str]:
        return [word for words in self._words[at] for word in words if self._stems[word] in stems]

    def _groups(self, stems: Sequence[Sequence[set[str]]]) -> Iterator[tuple[set[str], list[int]]]:
        """Yield the stems that translate one recurring source word, and the segments with it. Two
        rivals that share no source word are a choice only where they replace each other."""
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
            if not self._is_kept(uses):
                continue
            if not anchors:
                yield set(pair), places
            else:
                known = groups[max(anchors)[1]]
                joined = set(pair).union(*(group for group in known if group.intersection(pair)))
                known[:] = [*(group for group in known if not group & joined), joined]
        for anchor, known in groups.items():
            for group in known:
                yield group, sorted({at for s in group for at in in_source[anchor] & in_target[s]})

    def _rivals(self, at: int, stems: Sequence[set[str]]) -> set[tuple[str, str]]:
        """The pairs of stems of which some candidates have one where others have the other."""
        texts = sorted({tuple(map(self._stems.__getitem__, words)) for words in self._words[at]})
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

    def _is_kept(self, uses: Uses) -> bool:
        """Whether more systems keep to one variant than switch. In an n-best list, each rank counts
        as a system."""
        by_system: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        for at, own in uses.items():
            ranks: Counter[str] = Counter()
            for candidate, variants in zip(self._candidates[at], own, strict=True):
                ranks[candidate.origin] += 1
                by_system[candidate.origin, ranks[candidate.origin]].update(variants)
        keeps = [max(own.values()) >= 0.8 * own.total() for own in by_system.values() if own]
        return 2 * sum(keeps) > len(keeps)


def _places(rows: Iterable[Iterable[str]]) -> dict[str, set[int]]:
    found = defaultdict(set)
    for at, row in enumerate(rows):
        for item in row:
            found[item].add(at)
    return found


def _loss(
    choice: Choice, winner: int, rows: Sequence[Counts], references: ScoringContext
) -> Callable[[Counts], float] | None:
    """How many penalties a text pays, or None if the segment is left alone. `rows` has
    the counts of each pseudo-reference."""
    votes = [vote for vote in zip(rows, references.shares, strict=True) if vote[0][winner]]
    # A lone text needs more of the vote, or it would win whatever else is wrong with it.
    has_support = sum(share for _, share in votes) >= _LEAST_SHARE * (2 if len(votes) == 1 else 1)
    if not has_support or all(sum(counts) == counts[winner] for counts in rows):
        return None
    if choice[0].forms is None:
        return lambda counts: float(sum(counts) > counts[winner] or not counts[winner])
    wanted = median_low(sum(counts) for counts, _ in votes)
    # Each rival costs, or a text that has one could take on more for nothing.
    return lambda counts: sum(counts) - counts[winner] or max(0, 1 - counts[winner] / wanted)


def _bounded(cost: float, choices: int) -> float:
    """The sum is bounded, so that the right words cannot make up for a bad translation."""
    return cost * min(1, _MOST_PENALTIES / choices)


class Consistency:
    """The variants that a segment's document has chosen, and what a text loses without them."""

    def __init__(self, choices: Sequence[Choice], language: Language) -> None:
        self._choices, self._language = choices, language
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        """Maps each form to the numbers of the choices and the variants that it stands for."""
        for at, choice in enumerate(choices):
            for number, variant in enumerate(choice):
                for form in variant.forms or ():
                    self._places[form].append((at, number))

    def counts(self, text: str) -> list[list[int]]:
        """How often a text has each variant of each choice, the chosen one first."""
        language, places = self._language, self._places
        counts = [[0] * len(choice) for choice in self._choices]
        for word in filter(places.__contains__, content_words(text, language) if places else ()):
            for at, number in places[word]:
                counts[at][number] += 1
        for at, choice in enumerate(self._choices):
            if choice[0].forms is None:
                marks = register_marks(text, language, _REGISTER_NAMES)
                counts[at] = [marks[variant.name] for variant in choice]
        return counts

    def penalty(self, references: ScoringContext, cost: float) -> Callable[[str], float] | None:
        """A text pays for a rival, and as much for lacking the winner, so that it gains nothing
        by leaving the word out."""
        rows = zip(*map(self.counts, references.references), strict=True) if self._choices else ()
        losses = {
            at: loss
            for at, counts in enumerate(rows)
            if (loss := _loss(self._choices[at], 0, counts, references))
        }
        if not losses:
            return None
        cost = _bounded(cost, len(losses))
        return lambda text: (
            cost
            * sum(losses[at](counts) for at, counts in enumerate(self.counts(text)) if at in losses)
        )

    def record(self, output: str) -> list[dict[str, list[str]]]:
        return (
            [
                {
                    "variants": [variant.name for variant in choice],
                    "used": [variant.name for variant, n in zip(choice, counts, strict=True) if n],
                }
                for choice, counts in zip(self._choices, self.counts(output), strict=True)
            ]
            if self._choices
            else []
        )
