"""Make sure, before any work, that a command can write its outputs and destroys no input."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats.output import RUN_FILES, check_destination, is_stream
from ga_mt.settings import Settings

_MODELS = ("model", "checker", "lm", "source_lm")
_METRIC_SETTINGS = ("fitness", "held_out", "veto", "trust", "target", "judge", "compare")
_METRIC_FLAGS = ("metrics", "objective")
# A dictionary may be two files, of which the user names one.
_COMPANIONS = (".aff", ".dic", ".index", ".dict", ".dict.dz")


def check_paths(
    arguments: argparse.Namespace,
    settings: Settings,
    inputs: Sequence[str],
    *outputs: Path | None,
) -> None:
    """`inputs` are the texts. The files that the settings name are added here."""
    from ga_mt.text.decoding import check_read_once

    lists = [*settings.dictionary, *settings.wordlist, *settings.glossary]
    read = [*inputs, *lists, *filter(None, [getattr(arguments, "config", None)])]
    check_read_once(read)
    stems = [Path(path.removesuffix(".dz")) for path in lists]
    read += [f"{stem.parent / stem.stem}{suffix}" for stem in stems for suffix in _COMPANIONS]
    read += _model_and_metric_files(arguments, settings)
    if settings.replies:
        outputs = (*outputs, Path(settings.replies).expanduser())
    files = [path for path in outputs if path and not is_stream(path)]
    for path in files:
        check_destination(path, read)
    for first, second in combinations(files, 2):
        if first.resolve() == second.resolve():
            raise InputError(f"{first}: two outputs would be written to this one file")
    if "run_dir" in arguments and (folder := run_dir_of(arguments)):
        for own in (folder / name for name in RUN_FILES):
            if any(own.resolve() == Path(path).resolve() for path in (*read, *files)):
                raise InputError(f"{own}: the run folder would overwrite this; choose a --run-dir")


def _model_and_metric_files(arguments: argparse.Namespace, settings: Settings) -> Iterator[str]:
    from ga_mt.metrics.registry import local_files

    yield from filter(None, (getattr(settings, name) for name in _MODELS))
    values = [getattr(settings, name, None) for name in _METRIC_SETTINGS]
    for value in filter(None, values + [getattr(arguments, n, None) for n in _METRIC_FLAGS]):
        for metric in [value] if isinstance(value, str) else value:
            yield from map(str, local_files(metric))


def run_dir_of(arguments: argparse.Namespace) -> Path | None:
    if arguments.run_dir is None and not is_stream(arguments.output):
        return Path(f"{arguments.output}.run")
    run_dir: Path | None = arguments.run_dir
    return run_dir
