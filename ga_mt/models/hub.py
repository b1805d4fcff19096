"""Turn a hub name or a path into files on disk and a revision, or say why not."""

import errno
import hashlib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ga_mt.errors import GaMtError, ModelError, first_line
from ga_mt.redaction import redacted
from ga_mt.status import status

SERVED_REVISION = "served"
"""A server does not say which weights it runs."""

_SMALL_FILES = ("*.json", "*.model", "*.spm", "*.txt", "*.jinja", "*.yaml")
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "original/*", "runs/*"]
WEIGHTS_BY_PREFERENCE = ("model*.safetensors", "pytorch_model*.bin")
COMET_WEIGHTS = "checkpoints/model.ckpt"
_MINILM_TOKENIZER = "xlm-roberta-base"
_METRICX_TOKENIZER = "google/mt5-xl"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str
    """The hub's commit, or a hash of a local folder's files."""

    def __str__(self) -> str:
        """This is how a metric's signature names the model."""
        return f"{self.name}@{self.revision[:8]}"


def find_transformer(name: str, *, with_weights: bool = True) -> ModelFiles:
    files = _find(name, WEIGHTS_BY_PREFERENCE if with_weights else ("*.json",))
    if not (files.folder / "config.json").is_file():
        raise ModelError(f"model {name}: it has no config.json, so transformers cannot load it")
    return files


def find_comet(name: str) -> tuple[ModelFiles, Path]:
    """A COMET model and its checkpoint, from a hub name, a folder or the checkpoint's path."""
    # Not resolved: in the hub's cache the checkpoint is a link to a nameless blob.
    given = Path(name).expanduser().absolute()
    if given.is_file():
        folder, checkpoint = given.parent.parent, given
        files = ModelFiles(name, folder, hash_files([checkpoint, *folder.glob("hparams.yaml")]))
    else:
        files = _find(name, (COMET_WEIGHTS,))
        checkpoint = files.folder / COMET_WEIGHTS
    for needed in (files.folder / "hparams.yaml", checkpoint):
        if not needed.is_file():
            raise ModelError(f"model {name}: not a COMET checkpoint, since {needed} is missing")
    return files, checkpoint


def comet_options(name: str) -> dict[str, Any]:
    """The contents of its `hparams.yaml`, with every value as text."""
    import yaml

    files, _ = find_comet(name)
    with explaining_failures(name):
        return dict(yaml.load((files.folder / "hparams.yaml").read_bytes(), yaml.BaseLoader))


def find_comet_encoder(name: str, replacements: Mapping[str, str]) -> tuple[Path, Path] | None:
    """The folders of the encoder's configuration and tokeniser, which a COMET checkpoint only
    names. Their weights are not needed."""
    options = comet_options(name)
    if not (encoder := options.get("pretrained_model")):
        return None
    tokenizer = _MINILM_TOKENIZER if options.get("encoder_model") == "MiniLM" else encoder
    return _find_base(name, encoder, replacements), _find_base(name, tokenizer, replacements)


def find_metricx(name: str, replacements: Mapping[str, str]) -> tuple[ModelFiles, Path]:
    """A MetricX-24 model and its tokeniser's folder. The published ones have none of their own."""
    # A checkpoint does not record its input format, and the wrong one still gives numbers.
    if "metricx-23" in name.lower():
        raise ModelError(f"model {name}: MetricX-23 needs the plug-in metrics/metricx.py")
    files = find_transformer(name)
    if any((files.folder / own).is_file() for own in ("tokenizer.json", "spiece.model")):
        return files, files.folder
    return files, _find_base(name, _METRICX_TOKENIZER, replacements)


def _find_base(name: str, base: str, replacements: Mapping[str, str]) -> Path:
    """The folder of the model that `name` was trained from, without its weights."""
    given = Path(replacements.get(base, base)).expanduser()
    try:
        return given if given.is_dir() else _find(str(given), ("*.json",)).folder
    except GaMtError as error:
        raise type(error)(
            f"{name} needs its encoder's configuration and tokeniser: {error}. "
            f"Run ga-mt fetch where there is a network, or give --replace-model {base}=FOLDER"
        ) from error


def _find(name: str, weights: Sequence[str]) -> ModelFiles:
    folder = Path(name).expanduser()
    if folder.is_dir():
        found = [path for pattern in (*_SMALL_FILES, *weights) for path in folder.glob(pattern)]
        return ModelFiles(name, folder, hash_files(found))
    if folder.exists():
        raise ModelError(f"model {name}: this is a file; give the folder that holds the model")
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(f"model {name}: no such folder")
    folder = _download(name, tuple(weights))
    return ModelFiles(name, folder, folder.name)


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), ()
    return True


@cache
def _download(name: str, weights: tuple[str, ...]) -> Path:
    import huggingface_hub
    from tqdm.auto import tqdm

    class NoFileCount(tqdm):  # type: ignore[type-arg]
        """Each real download has its own bar; this one would show for cached files too."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "disable": True})

    status.begin(f"fetching {name}")
    for handler in logging.getLogger("huggingface_hub").handlers:
        handler.addFilter(_redact_record)
    for pattern in weights:
        try:
            found = huggingface_hub.snapshot_download(
                name,
                allow_patterns=[*_SMALL_FILES, pattern],
                ignore_patterns=_OTHER_RUNTIMES,
                tqdm_class=NoFileCount,
            )
        except Exception as error:
            # The hub's errors quote its address and the proxy's, passwords and all.
            raise _explain(name, error) from None
        if any(Path(found).glob(pattern)):
            return Path(found)
    raise ModelError(f"model {name}: it has no weights named {' or '.join(weights)}")


def hash_files(paths: Sequence[Path]) -> str:
    digests = (_digest(own, own.stat().st_size, own.stat().st_mtime_ns) for own in sorted(paths))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:40]


@cache
def _digest(path: Path, size: int, changed: int) -> bytes:
    """A file is read again only if its size or its time has changed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def explaining_failures(name: str) -> Iterator[None]:
    """Put only a library's reading of the model's files inside, or a bug is blamed on them."""
    try:
        yield
    except Exception as error:
        raise _explain(name, error) from error


def _explain(name: str, error: Exception) -> GaMtError:
    """The hub and transformers wrap every cause in the same few errors, so look underneath."""
    import requests
    from huggingface_hub import errors

    if isinstance(error, ModelError):
        return ModelError(f"model {name}: {error}")
    causes: list[BaseException] = [error]
    while earlier := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(earlier)
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if any(getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for cause in causes):
        return GaMtError(f"model {name}: the disk is full; free some space or move HF_HOME")
    if caused_by(errors.GatedRepoError):
        return ModelError(
            f"model {name} is gated: accept its licence at https://huggingface.co/{name}, "
            "then run `hf auth login`"
        )
    if caused_by(errors.RepositoryNotFoundError) or 404 in statuses:
        return ModelError(f"model {name}: no such folder, and no such model on the hub")
    if statuses & {401, 403}:
        return ModelError(
            f"model {name}: no such folder, and the hub refuses access to that name "
            f"(HTTP {403 if 403 in statuses else 401}); check the name, your token and any proxy"
        )
    offline = (requests.RequestException, errors.OfflineModeIsEnabled)
    if caused_by(*offline, errors.LocalEntryNotFoundError):
        return GaMtError(
            f"model {name}: no such folder or cached copy, and the hub is offline or out of reach"
        )
    if caused_by(MemoryError) or "out of memory" in str(error):
        return GaMtError(f"model {name}: out of memory while loading it")
    return ModelError(f"model {name}: its files are corrupt or unsupported ({first_line(error)})")
