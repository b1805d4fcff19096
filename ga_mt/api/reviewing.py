"""Read filled-in sheets back, and keep the pairs that they confirm."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from ga_mt.analysis.challenge_set import companions
from ga_mt.analysis.review_sheet import Pair, read_answers
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, CONFIRMED_BY, read_aces
from ga_mt.formats.jsonl import records
from ga_mt.text.decoding import read_lines


@dataclass(frozen=True)
class Review:
    rows: list[dict[str, str]]
    """The pairs whose incorrect translation was called worse by every sheet that judged them.
    `confirmed-by` counts those sheets."""
    summary: dict[str, Any]
    """`pairs`, `judged`, `confirmed`; `sheets` and `kinds`, each with `judged` and `valid`; and,
    with several sheets, `agreement` and `kappa`."""


def review(pairs: str | Path, sheets: Sequence[str | Path]) -> Review:
    """Read filled-in sheets, as `ga-mt review` does.

    Args:
        pairs: The TSV file that `attack` wrote. Its JSONL file must lie beside it.
        sheets: Copies of its sheet, one for each reader. A blank answer is no judgment.
    """
    if isinstance(sheets, str | Path) or not sheets:
        raise InputError("sheets must be a list of files")
    rows = read_aces(str(pairs))
    key, shown = _pairs_of(rows, pairs)
    incorrect, answers, valid = {pair.row: pair.incorrect for pair in key}, {}, {}
    for sheet in map(str, sheets):
        answers[sheet] = {n: own for n, own in read_answers(sheet, shown).items() if n in incorrect}
        valid[sheet] = {n: own == incorrect[n] for n, own in answers[sheet].items()}
    if not any(answers.values()):
        raise InputError(f"{pairs} has none of the pairs that were judged")
    kept, judged = [], Counter[str]()
    for row, pair in zip(rows, key, strict=True):
        votes = [own[pair.row] for own in valid.values() if pair.row in own]
        judged[row["phenomena"]] += bool(votes)
        if votes and all(votes):
            kept.append(row | {CONFIRMED_BY: str(len(votes))})
    confirmed = Counter(row["phenomena"] for row in kept)
    summary = {
        "pairs": len(rows),
        "judged": judged.total(),
        "confirmed": len(kept),
        "sheets": {n: {"judged": len(own), "valid": sum(own.values())} for n, own in valid.items()},
        "kinds": {kind: {"judged": n, "valid": confirmed[kind]} for kind, n in judged.items()},
    }
    return Review(kept, summary | _agreement(list(answers.values())))


def _identity(texts: Iterable[str]) -> tuple[str, ...]:
    """A pair's texts, whatever the set's layout has made of their line breaks."""
    return tuple(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)


def _pairs_of(rows: Sequence[dict[str, str]], path: str | Path) -> tuple[list[Pair], list[Pair]]:
    """Return each row's pair, and all that the attack showed. A row's record is found by its
    texts, since the set may have been sorted or cut down."""
    found, shown, unused = [], [], defaultdict[tuple[str, ...], list[Pair]](list)
    for file in companions(Path(path))[:1]:
        for place, own in records(read_lines(file), str(file)):
            try:
                shown.append(Pair.of(own))
                texts = own["source"], own["good"], own["incorrect"], "".join(own["references"][:1])
                unused[_identity(texts)].append(shown[-1])
            except (LookupError, TypeError, AttributeError) as error:
                raise InputError(f"{place}: not a record of ga-mt attack") from error
    for number, row in enumerate(rows, 1):
        if not (same := unused[_identity(row[name] for name in COLUMNS[:4])]):
            raise InputError(
                f"{path}, pair {number}: the JSONL file beside it has no record of this pair; "
                "was it edited or repeated?"
            )
        found.append(same.pop(0))
    return found, shown


def _agreement(sheets: Sequence[Mapping[int, str]]) -> dict[str, float | None]:
    """Cohen's kappa, over the answers that each two sheets have for the same rows."""
    both = [(a[row], b[row]) for a, b in combinations(sheets, 2) for row in a.keys() & b.keys()]
    if not both:
        return {}
    observed = sum(a == b for a, b in both) / len(both)
    firsts, seconds = (Counter(column) for column in zip(*both, strict=True))
    chance = sum(firsts[answer] * seconds[answer] for answer in firsts) / len(both) ** 2
    kappa = (observed - chance) / (1 - chance) if chance < 1 else None
    return {"agreement": observed, "kappa": kappa}
