"""Load a COMET checkpoint through the library's loader, with its silent failures made loud."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ga_mt.models.hub import explain_failure, find_comet
from ga_mt.models.loading import refuse_missing_weights


@contextmanager
def _quiet() -> Iterator[None]:
    """COMET configures the root logger when imported, and Lightning talks while it loads."""
    root = logging.getLogger()
    handlers, level, disabled = list(root.handlers), root.level, root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        root.handlers[:] = handlers
        root.setLevel(level)
        logging.disable(disabled)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """The file's contents, mapped instead of read."""
    contents: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    return contents


def load_checkpoint(name: str) -> Any:
    _, path = find_comet(name)
    try:
        stored = read_checkpoint(path)["state_dict"].keys()
        with _quiet():
            import comet

            model = comet.load_from_checkpoint(str(path))
    except Exception as error:
        raise explain_failure(name, error) from error
    refuse_missing_weights(name, [key for key, _ in model.named_parameters() if key not in stored])
    return model.eval().requires_grad_(False)
