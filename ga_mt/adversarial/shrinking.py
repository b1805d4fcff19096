"""Cut a success down to the fewest of its word edits that still make it one."""

from collections.abc import Awaitable, Callable, Sequence
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from ga_mt.text.words import bare_words, join_words, split_words, with_space

_MOST_FOR_EVERY_SUBSET = 6


def edited_words(original: str, text: str) -> int:
    """Words and punctuation marks inserted, deleted or replaced."""
    return Levenshtein.distance(bare_words(original), bare_words(text))


def _applied(original: str, text: str, chosen: Sequence[int]) -> str:
    words, new = list(split_words(original)), split_words(text)
    operations = Levenshtein.editops(bare_words(original), bare_words(text))
    steps = [(step.tag, step.src_pos, step.dest_pos) for step in operations]
    for kind, at, new_at in (steps[number] for number in reversed(chosen)):
        if kind == "insert" and at == 0 and words[0] not in new[new_at + 1 : new_at + 2]:
            words[0] = with_space(words[0].lstrip())
        words[at : at if kind == "insert" else at + 1] = [] if kind == "delete" else [new[new_at]]
    return join_words(words)


async def shrink(
    original: str, text: str, successes_among: Callable[[list[str]], Awaitable[list[str]]]
) -> str:
    """Every subset of up to six edits is tried, smallest first. More are dropped one by one."""
    while (count := edited_words(original, text)) > 1:
        is_exhaustive = count <= _MOST_FOR_EVERY_SUBSET
        for size in range(1 if is_exhaustive else count - 1, count):
            subsets = combinations(range(count), size)
            options = list(dict.fromkeys(_applied(original, text, subset) for subset in subsets))
            options = [o for o in options if o and edited_words(original, o) < count]
            if found := await successes_among(options):
                text = found[0]
                break
        else:
            break
    return text
