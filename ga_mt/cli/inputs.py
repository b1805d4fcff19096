"""Read the files that the flags name, once it is sure that no output would destroy one of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ga_mt.cli.options import Arguments
from ga_mt.errors import InputError
from ga_mt.formats.detection import InputFile, fetch_test_set
from ga_mt.formats.inputs import Input, ParallelText, read_input, read_parallel
from ga_mt.formats.output import RUN_FILES, check_destination, is_stream
from ga_mt.formats.plain import lines_for
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import local_files
from ga_mt.settings import GIVEN_TRUST, plugin_texts
from ga_mt.status import status
from ga_mt.text.decoding import check_read_once

_TEXT_FLAGS = ("source", "candidates", "pseudo_references", "references", "translations")
_MODELS = ("model", "checker", "llm", "lm", "source_lm")
# A dictionary may be two files, of which the user names one.
_COMPANIONS = (".aff", ".dic", ".index", ".dict", ".dict.dz")
_NO_DOCUMENTS = "none"


def read_segments(arguments: Arguments, *outputs: Path | None, **options: Any) -> Input:
    """Read the input of a command that translates, samples or attacks. `outputs` are the files that
    it writes beside those that its flags name, and `options` go to `read_input`."""
    languages, files = text_files(arguments, *outputs)
    [source], settings = files["source"], arguments.settings
    # A command that takes no candidates always asks a model.
    has_model = bool(settings.model) or "candidates" not in arguments
    texts = files["candidates"], files["pseudo_references"], files["references"]
    options["quality_sign"] = GIVEN_TRUST.get(str(settings.trust), 1)
    given = read_input(source, languages, *texts, n=settings.n, has_model=has_model, **options)
    if getattr(arguments, "documents", None) is None:
        return given
    own = [segment.document or "" for segment in given.segments]
    if not arguments.documents and not any(own):
        raise InputError(f"{source.path} has no document ids; give --documents a file of them")
    given = given.in_documents(document_ids(arguments.documents, own, source.path))
    return replace(given, documents=None) if arguments.documents == _NO_DOCUMENTS else given


def read_columns(arguments: Arguments, *outputs: Path) -> ParallelText:
    """Read a source, with a column for each of its references and translations."""
    languages, files = text_files(arguments, *outputs)
    [source] = files["source"]
    given = read_parallel(source, languages, files["references"], files["translations"])
    ids = document_ids(getattr(arguments, "documents", None), given.documents, source.path)
    return replace(given, documents=ids)


def document_ids(path: str | None, own: list[str], source: str) -> list[str]:
    """Read the file of --documents, if there is one, in place of the source's `own` ids."""
    if not path:
        return own
    if path == _NO_DOCUMENTS:
        return [""] * len(own)
    lines = lines_for(path, len(own), source)
    rows = [tuple(line.split()) for line in lines]
    # WMT's .docs has a domain and a tab before the id. The domain stays if ids repeat across them.
    ids = [line.strip().rpartition("\t")[2].strip() for line in lines]
    return ids if len(set(ids)) == len(set(rows)) else [" ".join(row) for row in rows]


def text_files(
    arguments: Arguments, *outputs: Path | None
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
    check_paths(arguments, paths, *outputs)
    return languages, files


def check_paths(arguments: Arguments, inputs: Sequence[str], *outputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace one of the `inputs` or a file
    that the settings name. `outputs` are those that no flag names."""
    settings = arguments.settings
    lists = [*settings.dictionary, *settings.wordlist, *settings.glossary]
    read = [*inputs, *lists, *filter(None, [getattr(arguments, "config", None)])]
    check_read_once(read)
    status.begin("reading the input")
    stems = [Path(path.removesuffix(".dz")) for path in lists]
    read += [f"{stem.parent / stem.stem}{suffix}" for stem in stems for suffix in _COMPANIONS]
    read += filter(None, (getattr(settings, name) for name in _MODELS))
    plugins = [*plugin_texts(dict(settings)), *settings.mutations, settings.crossover]
    plugins += [settings.selection, *vars(arguments).get("metrics", ())]
    plugins += vars(arguments).get("objective", ())
    read += [str(path) for plugin in plugins if plugin for path in local_files(plugin)]
    arguments.inputs = read
    replies = Path(settings.replies).expanduser() if settings.replies else None
    written = []
    for path in (*arguments.outputs, *outputs, replies):
        if path and not is_stream(path):
            check_destination(path, read)
            if path.resolve() in written:
                raise InputError(f"{path}: two outputs would be written to this one file")
            written.append(path.resolve())
    for own in (arguments.folder / name for name in RUN_FILES) if arguments.folder else ():
        if own.resolve() in (*(Path(path).resolve() for path in read), *written):
            raise InputError(f"{own}: the run folder would overwrite this; choose a --run-dir")
