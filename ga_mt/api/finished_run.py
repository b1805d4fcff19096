"""What `translate` and `attack` return, which holds all that a report needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from ga_mt.runner.manifest import Manifest
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Result


@dataclass(frozen=True)
class FinishedRun:
    results: list[Result]
    summary: dict[str, Any]
    """The contents of `summary.json`."""
    _manifest: Manifest = field(default_factory=dict, compare=False, repr=False)
    _folder: str = field(default="", compare=False, repr=False)
    """Without a `run_dir`, it is gone once the call has returned."""

    @classmethod
    def _read(cls, folder: RunFolder, summary: dict[str, Any]) -> Self:
        return cls(list(folder.results()), summary, folder.manifest(), str(folder.path.absolute()))

    @contextmanager
    def _as_folder(self) -> Iterator[RunFolder]:
        """A temporary one, since its own may be gone or hold another run by now."""
        with RunFolder.claim(None, self._manifest, overwrite=False) as folder:
            folder.rewrite(result.record() for result in self.results)
            folder.write_summary(self.summary)
            yield folder
