"""`ga-mt export`."""

import itertools
import json
import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ga_mt.api.exporting import export
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import write
from ga_mt.errors import InputError
from ga_mt.formats import output
from ga_mt.formats.layout import Layout
from ga_mt.formats.training_data import OPTIONS, Row, lines
from ga_mt.runner.run_folder import RunFolder, folder_of

_FORMATS = {"ranking": ["csv"], "pairs": ["tsv"], "sheet": ["csv", "tsv"]}


def run_export(arguments: Arguments) -> None:
    run, kind, path = arguments.run, arguments.kind, arguments.output
    given = {flag: v for flag in OPTIONS if (v := getattr(arguments, flag)) is not None}
    for flag in given:
        if kind not in OPTIONS[flag]:
            name = "-n" if flag == "n" else f"--{flag.replace('_', '-')}"
            raise InputError(f"{name} is for {', '.join(OPTIONS[flag])}, not for {kind}")
    if kind == "wmt":
        count = len(list(export(run, kind, output=path, overwrite=arguments.overwrite, **given)))
        hint = "fill in the readme, send %s, and keep %s.key for ga-mt challenge --scores"
        return logging.getLogger("ga_mt").info(f"exported %d pair(s); {hint}", count, path, path)
    inputs = [run, *RunFolder(folder_of(run)).own_files()]
    output.check_destination(path, inputs)
    output.check_ending(path, *_FORMATS.get(kind, ["jsonl"]))
    counter = itertools.count()  # The rows are counted as they pass, since none is held.
    rows = (row for row, _ in zip(export(run, kind, **given), counter, strict=False))
    pieces, hint = lines(kind, rows, tabs=output.format_named(path) == "tsv"), ""
    if kind == "sheet":
        hint = "; score them from the top, as far as you like, and translate with --ratings FILE"
    if kind == "parallel" and not (output.is_stream(path) or output.format_named(path)):
        hint = _write_plain_sides(arguments, pieces, inputs)
    else:
        write(arguments, pieces)
    level = logging.INFO if (count := next(counter)) else logging.WARNING
    if not count and kind in OPTIONS["margin"]:
        hint = "; a translation gives more pairs if it had --trust, or with a lower --margin"
    logging.getLogger("ga_mt").log(level, "exported %d row(s) of %s%s", count, kind, hint)


def _write_plain_sides(arguments: Arguments, rows: Iterable[str], inputs: list[Path]) -> str:
    """`corpus` or `corpus.de` becomes `corpus.en` and `corpus.de`, and `corpus.scores.jsonl`."""
    with tempfile.TemporaryFile() as saved:
        saved.writelines(row.encode() for row in rows)

        def read() -> Iterator[Row]:
            saved.seek(0)
            yield from map(json.loads, saved)

        sides, path = next(read(), {}).get("translation", {}), arguments.output
        packing = path.suffix if path.suffix.lower() in output.COMPRESSIONS else ""
        stem = Path(str(path).removesuffix(packing))
        stem = stem.with_suffix("") if stem.suffix[1:] in sides else stem
        files = {side: Path(f"{stem}.{side}{packing}") for side in sides}
        files |= {"": Path(f"{stem}.scores.jsonl{packing}")} if sides and arguments.scores else {}
        for file in files.values():
            output.check_destination(file, inputs)
            output.check_replaceable(file, overwrite=arguments.overwrite)
        for side, file in files.items():
            texts = Layout().fill(row["translation"][side] for row in read())
            scores = ({key: row[key] for key in ("index", "scores")} for row in read())
            write(arguments, texts if side else lines("scores", scores), file)
    return f" to {', '.join(map(str, files.values()))}" if files else ""
