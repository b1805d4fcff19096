"""Read the files that the flags name, once it is sure that no output would destroy one of them."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ga_mt.cli.options import run_dir_of
from ga_mt.cli.outputs import named_outputs
from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents
from ga_mt.formats.detection import InputFile, fetch_test_set
from ga_mt.formats.inputs import (
    Input,
    ParallelText,
    Submission,
    read_input,
    read_parallel,
    read_submissions,
)
from ga_mt.formats.output import RUN_FILES, check_destination, is_stream
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import local_files
from ga_mt.settings import GIVEN_TRUST, Settings, plugin_texts
from ga_mt.status import status
from ga_mt.text.decoding import check_read_once, read_lines

_TEXT_FLAGS = ("source", "candidates", "pseudo_references", "references", "translations")
_MODELS = ("model", "checker", "llm", "lm", "source_lm")
# A dictionary may be two files, of which the user names one.
_COMPANIONS = (".aff", ".dic", ".index", ".dict", ".dict.dz")
_NO_DOCUMENTS = "none"


def read_segments(
    arguments: Namespace, settings: Settings, *outputs: Path | None, **options: Any
) -> Input:
    """Read the input of a command that translates, samples or attacks. `outputs` are the files that
    it writes beside those that its flags name, and `options` go to `read_input`."""
    languages, files = text_files(arguments, settings, *outputs)
    [source] = files["source"]
    # A command that takes no candidates always asks a model.
    has_model = bool(settings.model) or "candidates" not in arguments
    texts = files["candidates"], files["pseudo_references"], files["references"]
    options["quality_sign"] = GIVEN_TRUST.get(str(settings.trust), 1)
    given = read_input(source, languages, *texts, n=settings.n, has_model=has_model, **options)
    if getattr(arguments, "documents", None) is None:
        return given
    own = [segment.document for segment in given.segments]
    if arguments.documents == _NO_DOCUMENTS:
        return replace(given.in_documents([None] * len(own)), documents=None)
    ids = document_ids(arguments.documents, len(own), source.path)
    if not ids and not any(own):
        raise InputError(
            f"{source.path} has no document ids; give --documents a file with one a line"
        )
    return given.in_documents(ids or own)


def read_columns(arguments: Namespace, settings: Settings, *outputs: Path) -> ParallelText:
    """Read a source, with a column for each of its references and translations."""
    languages, files = text_files(arguments, settings, *outputs)
    [source] = files["source"]
    given = read_parallel(source, languages, files["references"], files["translations"])
    ids = document_ids(getattr(arguments, "documents", None), len(given.texts), source.path)
    return replace(given, documents=ids or given.documents)


def read_systems(
    arguments: Namespace,
    settings: Settings,
    rows: Sequence[tuple[str, str]],
    every_row: bool = False,
    **options: Any,
) -> dict[str, Submission]:
    """Read the translations to score. Each of the `rows` is a name, and a file or run folder."""
    from ga_mt.api.runs import run_as_input

    names, arguments.translations = zip(*rows, strict=True)
    languages, files = text_files(arguments, settings)
    systems: list[InputFile | Contents] = []
    for file in files["translations"]:
        run = run_as_input(file.path, every_row=every_row) if Path(file.path).is_dir() else {}
        systems += run.values() or [file]
    names = tuple(run) if every_row and run else names
    source = next(iter(files["source"]), None)
    return read_submissions(systems, languages, source, files["references"], names=names, **options)


def name_and_path(given: str, resolve: Callable[[str], str] = str) -> tuple[str, str]:
    """Split [NAME=]FILE. Either may hold an equals sign, so the file that exists decides."""
    splits = [("", given), *((given[:i], given[i + 1 :]) for i, c in enumerate(given) if c == "=")]
    return next((split for split in splits if Path(resolve(split[1])).exists()), splits[-1])


def document_ids(path: str | None, count: int, source: str) -> list[str] | None:
    """Read the file of --documents, if there is one."""
    if not path:
        return None
    if path == _NO_DOCUMENTS:
        return [""] * count
    lines = lines_for(path, count, source)
    rows = [tuple(line.split()) for line in lines]
    # WMT's .docs has a domain and a tab before the id. The domain stays if ids repeat across them.
    ids = [line.strip().rpartition("\t")[2].strip() for line in lines]
    return ids if len(set(ids)) == len(set(rows)) else [" ".join(row) for row in rows]


def lines_for(path: str, count: int, source: str) -> list[str]:
    """Read a file that must have a line for each of the `count` segments of `source`."""
    lines = read_lines(path)
    if len(lines) < count or any(map(str.strip, lines[count:])):
        raise InputError(f"{path} has {len(lines)} lines, but {source} has {count}")
    return lines[:count]


def text_files(
    arguments: Namespace, settings: Settings, *outputs: Path | None
) -> tuple[LanguagePair, dict[str, list[InputFile]]]:
    """Return the language pair and the files of each flag, after `check_paths` has passed them."""
    languages, flags = LanguagePair.parse(arguments.languages), vars(arguments)
    files = {}
    for flag in _TEXT_FLAGS:
        role = "candidates" if flag == "pseudo_references" else flag
        named = flags.get(flag)
        files[flag] = [
            InputFile(path, flags[f"{role}_format"], f"--{role}-format")
            for path in ([named] if isinstance(named, str) else named or ())
        ]
    if arguments.test_set is not None:
        source, published = fetch_test_set(arguments.test_set, languages)
        files |= {"source": [source], "references": files["references"] or published}
    paths = [file.path for own in files.values() for file in own]
    paths += filter(None, [*flags.get("quality_files", ()), flags.get("documents")])
    check_paths(arguments, settings, paths, *named_outputs(arguments), *outputs)
    return languages, files


def check_paths(
    arguments: Namespace, settings: Settings, inputs: Sequence[str], *outputs: Path | None
) -> None:
    """Refuse an output that cannot be written, or that would replace one of the `inputs` or a file
    that the settings name. All of those are kept as `arguments.inputs`, for the run folder."""
    lists = [*settings.dictionary, *settings.wordlist, *settings.glossary]
    read = [*inputs, *lists, *filter(None, [getattr(arguments, "config", None)])]
    check_read_once(read)
    status.begin("reading the input")
    stems = [Path(path.removesuffix(".dz")) for path in lists]
    read += [f"{stem.parent / stem.stem}{suffix}" for stem in stems for suffix in _COMPANIONS]
    read += _model_and_metric_files(arguments, settings)
    arguments.inputs = read
    if settings.replies:
        outputs = (*outputs, Path(settings.replies).expanduser())
    files = [path for path in outputs if path and not is_stream(path)]
    written = set()
    for path in files:
        check_destination(path, read)
        if path.resolve() in written:
            raise InputError(f"{path}: two outputs would be written to this one file")
        written.add(path.resolve())
    if folder := run_dir_of(arguments):
        for own in (folder / name for name in RUN_FILES):
            if any(own.resolve() == Path(path).resolve() for path in (*read, *files)):
                raise InputError(f"{own}: the run folder would overwrite this; choose a --run-dir")


def _model_and_metric_files(arguments: Namespace, settings: Settings) -> Iterator[str]:
    yield from filter(None, (getattr(settings, name) for name in _MODELS))
    operators = [*settings.mutations, settings.crossover or "", settings.selection]
    flags = [*getattr(arguments, "metrics", ()), *getattr(arguments, "objective", ())]
    for plugin in filter(None, [*plugin_texts(dict(settings)), *operators, *flags]):
        yield from map(str, local_files(plugin))
