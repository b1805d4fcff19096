"""Join the run folders of a job array into one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ga_mt.engine.manifest import changes
from ga_mt.engine.run_folder import RunFolder
from ga_mt.engine.shards import Shard
from ga_mt.errors import InputError
from ga_mt.evaluation.summary import finish_run


def _open_shards(paths: Sequence[Path]) -> list[RunFolder]:
    folders = [RunFolder.read(path) for path in paths]
    first = folders[0].manifest()
    count = Shard.parse(first["shard"]).count
    found: dict[Shard, RunFolder] = {}
    for folder in folders:
        manifest = folder.manifest()
        if manifest["command"] != "translate":
            raise InputError(f"{folder.path} is not a run of ga-mt translate")
        shard = Shard.parse(manifest["shard"])
        different = changes(first, {**manifest, "shard": first["shard"]})
        if shard.count != count:
            different.append(f"it is one of {shard.count} shards, not of {count}")
        if different:
            raise InputError(f"{folder.path} does not match {paths[0]}: {'; '.join(different)}")
        if shard in found:
            raise InputError(f"{found[shard].path} and {folder.path} are both shard {shard}")
        found[shard] = folder
    if missing := [s for n in range(1, count + 1) if (s := Shard(n, count)) not in found]:
        names = [f"{s} (or 0/{count})" if s.number == count else str(s) for s in missing]
        raise InputError(f"missing shards: {', '.join(names)}")
    for shard, folder in found.items():
        if lacking := len(shard.indices(first["segments"])) - folder.record_count:
            raise InputError(
                f"{folder.path} (shard {shard}) lacks {lacking} segments; run its command again"
            )
    return folders


@contextmanager
def merge_runs(
    paths: Sequence[Path], run_dir: Path | None, *, overwrite: bool
) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    shards = _open_shards(paths)
    if run_dir and any(run_dir.resolve() == path.resolve() for path in paths):
        raise InputError(f"{run_dir} is one of the shards; give the merged run another name")
    # A shard with no segments never loaded its metrics.
    fullest = max(shards, key=lambda shard: shard.record_count)
    manifest = {**fullest.manifest(), "shard": str(Shard())}
    with RunFolder.claim(run_dir, manifest, overwrite=overwrite) as folder:
        folder.rewrite(result for shard in shards for result in shard.results())
        yield folder, finish_run(folder)
