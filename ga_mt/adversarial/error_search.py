"""Search for the error that a metric penalises least, and for rewordings that make up for it."""

import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.evolution.aligned import Check
from ga_mt.evolution.loop import Individual, evolve
from ga_mt.evolution.rewordings import Rewording, Rewordings
from ga_mt.settings import Settings
from ga_mt.text.words import split_words

Gains = Callable[[list[str]], Awaitable[list[float]]]
"""How much better than the good translation a metric finds each text, on a scale of 0 to 1."""

_NEW_PLACE_CHANCE = 0.25
_MOST_CHECKED = 3
_MOST_REWORDINGS = 3
_MOST_OFFERED = 16


class ErrorOperators:
    """An individual's genes are a place and a wording. No child repeats a text that was tried."""

    def __init__(self, errors: Sequence[Error]) -> None:
        self.by_text = {error.text: error for error in errors}
        self._untried: dict[object, list[Error]] = defaultdict(list)
        for error in errors:
            self._untried[error.place].append(error)

    def _take(self, error: Error) -> Individual:
        if error in (same_place := self._untried[error.place]):
            same_place.remove(error)
        return Individual((error.place, error.new), error.text)

    def populate(self, candidates: Sequence[str], size: int) -> list[Individual]:
        return [self._take(self.by_text[text]) for text in candidates][:size]

    async def cross(self, mother: Individual, father: Individual) -> tuple[Individual, Individual]:
        """Each wording in the other's place, where it is on offer there."""

        def child(own: Individual, other: Individual) -> Individual:
            offered = (e for e in self._untried[own.genes[0]] if e.new == other.genes[1])
            return next(map(self._take, offered), own)

        return child(mother, father), child(father, mother)

    async def mutate(self, individual: Individual) -> Individual:
        options = self._untried[individual.genes[0]]
        if not options or random.random() < _NEW_PLACE_CHANCE:
            options = random.choice([own for own in self._untried.values() if own] or [[]])
        return self._take(random.choice(options)) if options else individual


async def least_penalised(
    errors: Sequence[Error], gains: Gains, budget: int, settings: Settings, seed: int
) -> list[tuple[float, Error]]:
    """The errors that were tried, with their gains, the highest first. `errors` are of one kind,
    in random order. With no generations, the first ones are simply tried."""
    operators = ErrorOperators(errors)
    tried: dict[str, float] = {}

    async def evaluate(texts: list[str]) -> list[float]:
        found = await gains(texts)
        tried.update(zip(texts, found, strict=True))
        return found

    # The place matters most, so the search begins with one error in each.
    spread = list({error.place: error for error in reversed(errors)}.values())
    first = spread[: max(1, budget // 2)] if settings.generations else errors[:budget]
    await evaluate([error.text for error in first])
    own = settings.model_copy(update={"budget": min(budget, len(errors))})
    await evolve(dict(tried), operators, evaluate, own, seed)
    ranked = sorted(tried, key=tried.__getitem__, reverse=True)
    return [(tried[text], operators.by_text[text]) for text in ranked]


async def first_fluent(
    errors: Sequence[Error], is_fluent: Callable[[Error], Awaitable[bool]]
) -> Error | None:
    for error in errors[:_MOST_CHECKED]:
        if await is_fluent(error):
            return error
    return None


class Cover:
    """Harmless rewordings of the good translation, towards its references."""

    def __init__(
        self, good: GoodTranslation, is_harmless: Callable[[str], bool], check: Check
    ) -> None:
        self._good = good
        self._check = check
        self._rewordings = rewordings = Rewordings(good.text)
        references = list(dict.fromkeys(good.references))
        # The candidates show which parts of a reference's wording can stand alone.
        found = rewordings.offered_by([*references, *good.candidates])
        found = [each for each in found if min(rewordings.donors_of(each)) < len(references)]
        for reference in references:
            found += filter(self._swaps_content_words, rewordings.towards(split_words(reference)))
        offered = {
            rewordings.apply(each): each
            for each in found
            if all(old.strip() and new.strip() for old, new in rewordings.describe(each))
        }
        self._offered = {text: each for text, each in offered.items() if is_harmless(text)}

    def _swaps_content_words(self, rewording: Rewording) -> bool:
        """These can stand alone too. Not so a German verb, whose other part may be far away."""
        sides = (side for change in self._rewordings.describe(rewording) for side in change)
        return all(
            self._good.is_content(word) and (self._good.code != "de" or word.istitle())
            for side in sides
            for word in side.split()
        )

    async def around(self, errors: Sequence[Error], gains: Gains) -> Error | None:
        """The first of the errors that rewordings can make up for, in the reworded text."""
        texts = sorted(self._offered, key=lambda text: len(self._offered[text]))[:_MOST_OFFERED]
        scored = sorted(zip(await gains(texts), texts, strict=True), reverse=True)
        helpful = [text for gain, text in scored if gain > 0][: 2 * _MOST_REWORDINGS]
        for error in errors:
            made: list[str] = []
            for text in helpful:
                own = self._offered[text]
                if any(self._rewordings.conflict(own, self._offered[other]) for other in made):
                    continue
                changes = (change for each in (*made, text) for change in self._offered[each])
                moved = error.moved_to(self._rewordings.apply(changes))
                if not (moved and await self._check(self._good.text, text)):
                    continue
                if (await gains([moved.text]))[0] >= 0:
                    return moved
                made.append(text)
                if len(made) == _MOST_REWORDINGS:
                    break
        return None
