"""Check what a program passes in. Any iterable stands for a list, and is read once."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from ga_mt.errors import InputError
from ga_mt.formats.inputs import Input
from ga_mt.formats.jsonl import checked_terms
from ga_mt.runner.manifest import Shard
from ga_mt.runner.run import RunOptions
from ga_mt.runner.run_folder import folder_of
from ga_mt.segment import Candidate, Segment
from ga_mt.settings import Settings
from ga_mt.settings.loading import load_settings

Item = TypeVar("Item")


def listed(
    name: str, items: Iterable[Item], what: str, count: int | None = None, kind: Any = object
) -> list[Item]:
    """A string or a dict can be iterated too, but its letters or keys are never what was meant."""
    is_list = isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping)
    found = list(items) if is_list else []
    if not is_list or not all(isinstance(item, kind) for item in found):
        raise InputError(f"{name} must be a list of {what}")
    if count not in (None, len(found)):
        raise InputError(f"{name} has {len(found)} {what} for {count} segments")
    return found


def checked_names(name: str, items: Iterable[Item]) -> list[Item]:
    """A dict, such as a fitness, stands for its keys."""
    return listed(name, items.keys() if isinstance(items, Mapping) else items, "names")


def checked_texts(name: str, texts: Iterable[str], count: int | None = None) -> list[str]:
    return listed(name, texts, "strings", count, str)


def checked_ids(documents: Iterable[str] | None, count: int) -> list[str]:
    return [""] * count if documents is None else listed("documents", documents, "ids", count)


def checked_columns(
    name: str, columns: Mapping[str, Iterable[str]] | None, count: int | None
) -> dict[str, list[str]]:
    """Each column must have `count` texts or, if that is None, as many as the first."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"{name} must be a dict, from a name to a list of texts")
    found = {}
    for key, texts in (columns or {}).items():
        found[key] = checked_texts(f"{name}[{key!r}]", texts, count)
        count = len(found[key])
    return found


def checked_settings(settings: Settings | None) -> Settings:
    if not isinstance(settings, Settings | None):
        raise InputError("settings must come from ga_mt.load_settings")
    return settings or load_settings()


def run_options(
    run_dir: str | Path | None, overwrite: bool, shard: str | None, progress: bool
) -> RunOptions:
    return RunOptions(Path(run_dir) if run_dir else None, overwrite, progress, Shard.parse(shard))


def named_folder(run: object) -> Path:
    if not isinstance(run, str | PathLike):
        raise InputError("run must be a run's folder, or what translate or attack returned")
    return folder_of(Path(run))


def per_segment(
    name: str, rows: Iterable[Iterable[Item]] | None, count: int, kind: Any = str
) -> list[tuple[Item, ...]]:
    """Return a tuple for each of `count` segments. All are empty if there are no rows."""
    if rows is None:
        return [()] * count
    what = "strings; give one list for each segment, as in [[t] for t in texts]"
    found = listed(name, rows, "rows", count)
    return [tuple(listed(f"{name}[{at}]", row, what, kind=kind)) for at, row in enumerate(found)]


def input_from(
    sources: Iterable[str],
    candidates: Iterable[Iterable[str | Candidate]] | None = None,
    pseudo_references: Iterable[Iterable[str]] | None = None,
    references: Iterable[Iterable[str]] | None = None,
    terms: Iterable[Mapping[str, str | Sequence[str]]] | None = None,
    documents: Iterable[str] | None = None,
) -> Input:
    sources = checked_texts("sources", sources)
    terms = [{}] * len(sources) if terms is None else listed("terms", terms, "dicts", len(sources))
    offered = per_segment("candidates", candidates, len(sources), str | Candidate)
    pseudo = per_segment("pseudo_references", pseudo_references, len(sources))
    human = per_segment("references", references, len(sources))
    segments = []
    for at, source in enumerate(sources):
        pool = tuple(Candidate(c) if isinstance(c, str) else c for c in offered[at])
        own_terms = checked_terms(terms[at] or {}, f"segment {at + 1}")
        segments.append(Segment(at, source, pool, pseudo[at], human[at], own_terms=own_terms))
    given = Input(segments, candidates is not None)
    return given if documents is None else given.in_documents(checked_ids(documents, len(sources)))
