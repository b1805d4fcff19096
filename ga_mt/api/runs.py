"""Work on run folders: join a job array's, or write a report."""

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from ga_mt.analysis.report import render_page, report_contents
from ga_mt.api.arguments import listed, named_folder
from ga_mt.api.attacks import read_attack
from ga_mt.api.information import read_surprisal
from ga_mt.api.sampling import read_entropy, read_samples
from ga_mt.api.translation import FinishedRun, read_translation
from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, SegmentEntry
from ga_mt.formats.output import check_destination, check_ending, check_replaceable, write_output
from ga_mt.runner.manifest import Shard, changes, own_indices
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.segment import Candidate

_LOG = logging.getLogger("ga_mt")
_STAGES = {"first": "first", "reranked": "reranked", "evolved": "output"}
_READERS: dict[str, Callable[[RunFolder], Any]] = {
    "translate": read_translation,
    "attack": read_attack,
    "sample": read_samples,
    "surprisal": read_surprisal,
    "entropy": read_entropy,
}


def report(
    run: str | Path | FinishedRun, output: str | Path | None = None, *, overwrite: bool = False
) -> Path:
    """Write one HTML page about a translation or attack, and return its path.

    Args:
        run: What `translate` or `attack` returned, a run's folder, or the output file beside it.
        output: Where to write the page. By default it is `report.html` in the run's folder or,
            if the run has none or is unfinished, a new file in the current folder.
        overwrite: Replace the page even if it has content that ga-mt did not write.
    """
    with ExitStack() as stack:
        if isinstance(run, FinishedRun):
            home, done = Path(run._folder), ""  # That may be gone or hold another run by now.
            folder = stack.enter_context(RunFolder.claim(None, run._manifest, overwrite=False))
            folder.rewrite(result.record() for result in run.results)
            folder.write_summary(run.summary)
        else:
            folder, done = RunFolder.read_so_far(home := named_folder(run))
        page = Path(output or (home / "report.html" if home.is_dir() and not done else _new_page()))
        check_destination(page, RunFolder(home).own_files())
        check_ending(page, "html")
        check_replaceable(page if output else None, overwrite=overwrite)
        manifest = folder.manifest()
        name = home.resolve().name.removesuffix(".run") if home.is_dir() else manifest["languages"]
        if done:
            name += f" (unfinished: {done})"
            _READERS[manifest["command"]](folder)  # This writes the copy's summary.
        return write_output(page, [render_page(report_contents(folder, name))], overwrite=overwrite)


def _new_page() -> Path:
    names = (f"report-{n}.html" if n > 1 else "report.html" for n in itertools.count(1))
    return next(Path(name) for name in names if not os.path.lexists(name))


def run_as_input(path: str, *, every_row: bool = False) -> dict[str, Contents]:
    """Read a finished translation's outputs, with its sources and references. `every_row` puts its
    systems, or else its first candidates, and the reranked texts before them."""
    folder = RunFolder.read(Path(path))
    manifest = folder.manifest()
    if manifest["command"] != "translate":
        raise InputError(f"{path}: a run of {manifest['command']} holds no translations to score")
    if folder.record_count != manifest["segments"]:
        raise InputError(f"{path}: this is a shard or an unfinished run; merge or finish it first")
    systems = dict.fromkeys(s for r in folder.results() for s in r.systems) if every_row else {}
    lost = manifest["options"]["left out"] if systems else manifest.get("systems", [])
    if every_row and lost:
        _LOG.warning("%s has no sound copy of %s; give -t their files", path, ", ".join(lost))
    names = {s: f"{s} (input)" if s in _STAGES else s for s in systems if s not in lost}
    stages = list(_STAGES)[bool(names) if every_row else -1 :]
    rows = defaultdict(list)
    for result in folder.results():
        texts = {name: result.systems.get(system, "") for system, name in names.items()}
        for row, text in (texts | {s: getattr(result, _STAGES[s]) for s in stages}).items():
            rows[row].append(SegmentEntry(result.source, (Candidate(text),), (*result.references,)))
    return {row: Contents(path, "jsonl", entries) for row, entries in rows.items()}


def merge(
    shards: Iterable[str | Path], *, run_dir: str | Path | None = None, overwrite: bool = False
) -> Any:
    """Join the shards of a run, and return what one call without `shard` would have returned.

    Args:
        shards: Each shard's run folder, from `translate`, `attack`, `sample`, `surprisal` or
            `entropy`.
        run_dir: A folder in which to keep the merged run.
        overwrite: Discard what `run_dir` holds.
    """
    target = Path(run_dir) if run_dir else None
    with merge_runs(open_shards(shards), target, overwrite=overwrite) as folder:
        return _READERS[folder.manifest()["command"]](folder)


def open_shards(paths: Iterable[str | Path]) -> list[RunFolder]:
    """Refuse folders that do not add up to one whole run."""
    if not (paths := listed("shards", paths, "run folders")):
        raise InputError("shards must be a list of run folders")
    # A glob such as part.* matches both a shard's output and its folder.
    folders = [RunFolder.read(path) for path in dict.fromkeys(map(folder_of, paths))]
    # A shard with no segments never loaded its metrics, nor made the first pass.
    folders.sort(key=lambda folder: not folder.record_count)
    first = folders[0].manifest()
    count = Shard.parse(first["shard"]).count
    found: dict[Shard, RunFolder] = {}
    for folder in folders:
        manifest = folder.manifest()
        if manifest["command"] not in _READERS:
            raise InputError(f"{folder.path}: a run of {manifest['command']} cannot be merged")
        shard = Shard.parse(manifest["shard"])
        different = changes(first, {**manifest, "shard": first["shard"]})
        if shard.count != count:
            different.append(f"it is one of {shard.count} shards, not of {count}")
        if different:
            causes = "; ".join(different)
            raise InputError(f"{folder.path} does not match {folders[0].path}: {causes}")
        if shard in found:
            raise InputError(f"{found[shard].path} and {folder.path} are both shard {shard}")
        folder.check_whole()
        found[shard] = folder
    if missing := [s for n in range(1, count + 1) if (s := Shard(n, count)) not in found]:
        names = [f"{s} (or 0/{count})" if s.number == count else str(s) for s in missing]
        raise InputError(f"missing shards: {', '.join(names)}")
    held = sorted(index for folder in folders for index in own_indices(folder.manifest()))
    if held != list(range(first["segments"])):
        raise InputError(
            "the shards divide the test set in different ways, since their documents or releases "
            "differ; run them all with one release and one input"
        )
    return folders


@contextmanager
def merge_runs(
    shards: Sequence[RunFolder], run_dir: Path | None, *, overwrite: bool
) -> Iterator[RunFolder]:
    if run_dir and any(run_dir.resolve() == shard.path.resolve() for shard in shards):
        raise InputError(f"{run_dir} is one of the shards; give the merged run another name")
    manifest = {**shards[0].manifest(), "shard": str(Shard())}
    manifest["ranges"] = [[0, manifest["segments"], 1]]
    with RunFolder.claim(run_dir, manifest, overwrite=overwrite) as folder:
        folder.rewrite(record for shard in shards for record in shard.records())
        yield folder
