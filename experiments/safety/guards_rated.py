"""The guards' choices, as human raters judge them.

Ten rated sets are reranked with and without the guards. Where the two choices differ, the table
counts which one the raters scored higher. Every other set, in the order of their names, was used to
develop the guards. The others are not clean: their losses were read, and rules were mended after
that. In seven of those losses, the raters prefer a text that has translated a handle, put a space
into a placeholder or dropped an emoji. The losses are written to `guards-losses.md` in the work
folder.
"""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results


def disagreements(sets: Sequence[RatedSet]) -> Iterator[tuple[float, str]]:
    """For each segment whose choice the guards change: the gain in rating, and the texts."""
    for rated in sets:
        for guarded, plain in zip(rated.translate(), rated.translate(guards=False), strict=True):
            ours, theirs = (rated.rating(r.index, r.reranked) for r in (guarded, plain))
            if guarded.reranked != plain.reranked and ours is not None and theirs is not None:
                texts = (
                    f"## {rated.name}, segment {guarded.index + 1}\nSource: {guarded.source}\n"
                    f"Guards ({ours:g}): {guarded.reranked}\nVote ({theirs:g}): {plain.reranked}\n"
                )
                yield ours - theirs, texts


def measure(arguments: Namespace) -> None:
    sets = RatedSet.all_in(arguments.data)
    rows, losses = [], []
    for name, half in (("development", sets[::2]), ("others", sets[1::2])):
        found = list(disagreements(half))
        won = sum(gain > 0 for gain, _ in found)
        lost = [texts for gain, texts in found if gain < 0]
        segments = sum(len(rated.rows) for rated in half)
        rows.append((name, segments, won, len(lost), len(found) - won - len(lost)))
        losses += [f"# {name}\n", *lost]
    arguments.work.mkdir(parents=True, exist_ok=True)
    (arguments.work / "guards-losses.md").write_text("\n".join(losses), "utf-8")
    headers = ["rated sets", "segments", "guards' choice", "vote's choice", "equal"]
    write_results(__file__, __doc__, table(headers, rows))
