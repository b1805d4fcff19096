"""Check what a program passes in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.runner.manifest import Shard
from ga_mt.runner.run import RunOptions
from ga_mt.segment import Candidate, Segment
from ga_mt.settings import Settings, load_settings

Item = TypeVar("Item")


def check_texts(name: str, texts: Sequence[str]) -> None:
    if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} must be a list of strings")


def check_columns(name: str, columns: Mapping[str, Sequence[str]], count: int) -> None:
    if not isinstance(columns, Mapping):
        raise InputError(f"{name} must be a dict, from a name to a list of texts")
    for key, texts in columns.items():
        check_texts(f"{name}[{key!r}]", texts)
        if len(texts) != count:
            raise InputError(f"{name}[{key!r}] has {len(texts)} texts for {count} sources")


def checked_settings(settings: Settings | None) -> Settings:
    if not isinstance(settings, Settings | None):
        raise InputError("settings must come from ga_mt.load_settings")
    return settings or load_settings()


def run_options(
    run_dir: str | Path | None, overwrite: bool, shard: str | None, progress: bool
) -> RunOptions:
    return RunOptions(Path(run_dir) if run_dir else None, overwrite, progress, Shard.parse(shard))


def per_segment(
    name: str, rows: Sequence[Sequence[Item]] | None, count: int
) -> list[tuple[Item, ...]]:
    """One tuple for each of `count` segments; all empty if there are no rows."""
    if rows is None:
        return [()] * count
    if any(isinstance(row, str) for row in rows):
        raise InputError(
            f"{name} must hold one list for each segment, not one string: [[t] for t in texts]"
        )
    if len(rows) != count:
        raise InputError(f"{name} has {len(rows)} rows for {count} segments")
    if not all(isinstance(item, str | Candidate) for row in rows for item in row):
        raise InputError(f"{name} must hold only strings")
    return [tuple(row) for row in rows]


def segments_from(
    sources: Sequence[str],
    candidates: Sequence[Sequence[str | Candidate]] | None = None,
    pseudo_references: Sequence[Sequence[str]] | None = None,
    references: Sequence[Sequence[str]] | None = None,
) -> list[Segment]:
    check_texts("sources", sources)
    rows = zip(
        sources,
        per_segment("candidates", candidates, len(sources)),
        per_segment("pseudo_references", pseudo_references, len(sources)),
        per_segment("references", references, len(sources)),
        strict=True,
    )
    return [
        Segment(
            at,
            source,
            tuple(Candidate(c) if isinstance(c, str) else c for c in offered),
            pseudo,
            human,
        )
        for at, (source, offered, pseudo, human) in enumerate(rows)
    ]
