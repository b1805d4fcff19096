"""Take a pipeline through a test set, into a run folder."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ga_mt.api.progress import WarningLog, with_progress
from ga_mt.engine.manifest import Manifest
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.pools import open_pool
from ga_mt.engine.requests import Pipeline
from ga_mt.engine.run_folder import RunFolder
from ga_mt.engine.shards import Shard
from ga_mt.segment import Segment

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class Job:
    run_dir: Path | None = None
    overwrite: bool = False
    progress: bool = False
    shard: Shard = field(default_factory=Shard)


@contextmanager
def execute(
    plan: Plan,
    segments: Sequence[Segment],
    manifest: Manifest,
    make_pipeline: Callable[[Panel], Pipeline],
    job: Job,
) -> Iterator[RunFolder]:
    """Do the segments that the folder lacks. No model is loaded if there are none."""
    mine = job.shard.indices(len(segments))
    manifest = {**manifest, "shard": str(job.shard)}
    with RunFolder.claim(job.run_dir, manifest, overwrite=job.overwrite) as folder:
        waiting = [segments[index] for index in mine if not folder.has_finished(index)]
        done = len(mine) - len(waiting)
        if done:
            _LOG.info("%s already holds %d of %d segments", folder.path, done, len(mine))
        if waiting:
            with open_pool(plan, manifest["models"]) as pool:
                folder.record_metrics(pool.panel.traits)
                results = pool.run(make_pipeline(pool.panel), waiting)
                warnings = WarningLog()
                for result in with_progress(results, len(mine), done, job.progress):
                    folder.append(result)
                    warnings.add(result.index, result.warnings)
                warnings.close()
        yield folder
