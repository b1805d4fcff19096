"""How large a model is, told from its files or, before they are downloaded, by the hub."""

import json
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ga_mt.errors import GaMtError
from ga_mt.models.hub import COMET_WEIGHTS, WEIGHTS_BY_PREFERENCE


class Size(NamedTuple):
    stored: int = 0
    """The bytes of the weights, or 0 if they cannot be told."""
    dtype: str = "float32"
    to_download: int = 0

    @property
    def parameters(self) -> float:
        return self.stored / (2 if "16" in self.dtype else 4)


def size_of(name: str) -> Size:
    from huggingface_hub import try_to_load_from_cache

    # Whatever is wrong with a model, fetching it will say so.
    with suppress(Exception):
        if (path := Path(name).expanduser()).exists():
            return _in_folder(path) if path.is_dir() else Size(path.stat().st_size)
        for marker in ("config.json", "hparams.yaml"):
            cached = try_to_load_from_cache(name, marker)
            if isinstance(cached, str) and (size := _in_folder(Path(cached).parent)).stored:
                return size
        size = _on_hub(name)
        begun = sum(path.stat().st_size for path in _blobs_of(name).glob("*.incomplete"))
        return size._replace(to_download=max(0, size.stored - begun))
    return Size()


def _blobs_of(name: str) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "blobs")


def _weights_among(files: list[str]) -> list[str]:
    patterns = (COMET_WEIGHTS, *WEIGHTS_BY_PREFERENCE)
    return next(filter(None, ([f for f in files if fnmatch(f, kind)] for kind in patterns)), [])


def _dtype_in(config: Path) -> str:
    values = json.loads(config.read_bytes()) if config.is_file() else {}
    return str(values.get("dtype") or values.get("torch_dtype") or "float32")


def _in_folder(folder: Path) -> Size:
    files = [str(p.relative_to(folder)) for p in (*folder.iterdir(), *folder.glob(COMET_WEIGHTS))]
    stored = sum((folder / file).stat().st_size for file in _weights_among(files))
    return Size(stored, _dtype_in(folder / "config.json"))


@cache
def _on_hub(name: str) -> Size:
    import huggingface_hub as hub

    size = Size()
    with suppress(Exception):  # A hub that is out of reach is asked only once.
        files = [file.rfilename for file in hub.model_info(name, timeout=10).siblings or ()]
        urls = (hub.hf_hub_url(name, file) for file in _weights_among(files))
        size = Size(sum(hub.get_hf_file_metadata(url).size or 0 for url in urls))
        if "config.json" in files:
            return size._replace(dtype=_dtype_in(Path(hub.hf_hub_download(name, "config.json"))))
    return size


def check_disk(names: Iterable[str]) -> None:
    if needs := {name: size for name in names if (size := size_of(name).to_download)}:
        cache = next(filter(Path.exists, _blobs_of(min(needs)).parents))
        listed = ", ".join(f"{name} {size / 1e9:.1f} GB" for name, size in needs.items())
        if sum(needs.values()) > (free := shutil.disk_usage(cache).free):
            raise GaMtError(
                f"the downloads do not fit: {listed}, in the {free / 1e9:.1f} GB that are free "
                f"in {cache}; free some space or move HF_HOME"
            )
        # The hub's bars show only in a terminal, and a log file would say nothing for minutes.
        logging.getLogger("ga_mt").info("to download: %s", listed)
