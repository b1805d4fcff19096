"""Find the error that a metric penalises least, and rewordings that make up for it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

from ga_mt.adversarial.error_making import ErrorMaker
from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.evolution.rewordings import Rewording, Rewordings
from ga_mt.text.words import split_words

Gains = Callable[[list[str]], Awaitable[list[float]]]
"""How much better than the good translation a metric finds each text, on a scale of 0 to 1."""
Check = Callable[[str, str], Awaitable[bool]]
"""Whether the checker accepts the second text as a rewording of the first."""

_MOST_REWORDINGS = 3
_MOST_OFFERED = 16


async def worst_errors(
    offered: Mapping[str, list[Error]], gains: Gains, maker: ErrorMaker, budget: int | None
) -> dict[str, Error]:
    """Each kind's least penalised error that is fluent, as its first one is known to be."""
    left, better = budget or sum(map(len, offered.values())), dict[str, list[Error]]()
    # The kinds with few errors go first, and leave their share of the budget to the others.
    for kind in sorted(offered, key=lambda kind: len(offered[kind])):
        tried = places_first(offered[kind])[: max(1, left // (len(offered) - len(better)))]
        left -= len(tried)
        gain = dict(zip(tried, await gains([error.text for error in tried]), strict=True))
        better[kind] = sorted(
            (e for e in tried if gain[e] > gain[tried[0]]), key=lambda e: -gain[e]
        )
    fluent = await maker.from_first_fluent(better)
    return {kind: fluent.get(kind, offered[kind])[0] for kind in better}


def places_first(errors: Sequence[Error]) -> list[Error]:
    """An error's place matters more than its wording, so the first in each place goes ahead."""
    first_in_place = {error.place: error for error in reversed(errors)}
    return sorted(errors, key=lambda error: error is not first_in_place[error.place])


class Cover:
    """Harmless rewordings of the good translation, towards its references."""

    def __init__(
        self, good: GoodTranslation, is_harmless: Callable[[str], bool], check: Check
    ) -> None:
        self._good, self._check = good, check
        self._rewordings = rewordings = Rewordings(good.text)
        references = list(dict.fromkeys(good.references))
        # The candidates show which parts of a reference's wording can stand alone.
        found = rewordings.offered_by([*references, *good.candidates])
        found = [each for each in found if min(rewordings.donors_of(each)) < len(references)]
        if not good.has_references:  # One system's wording may be an error of its own.
            found = [each for each in found if len(rewordings.donors_of(each)) > 1]
        for reference in references if good.has_references else ():
            found += filter(self._swaps_content_words, rewordings.towards(split_words(reference)))
        offered = {
            rewordings.apply(each): each
            for each in found
            if all(old.strip() and new.strip() for old, new in rewordings.describe(each))
        }
        self._offered = {text: each for text, each in offered.items() if is_harmless(text)}

    def _swaps_content_words(self, rewording: Rewording) -> bool:
        """Such a swap can stand alone too. Where capitals tell nouns from verbs it must be one of
        nouns, since the other part of a verb may be far away."""
        sides = (side for change in self._rewordings.describe(rewording) for side in change)
        return all(
            self._good.is_content(word)
            and (word.istitle() or not self._good.rules.capitalises_nouns)
            for side in sides
            for word in side.split()
        )

    async def around(self, errors: Sequence[Error], gains: Gains) -> Error | None:
        """Return the first error that rewordings can make up for, placed in the reworded text."""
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
