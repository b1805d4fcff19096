"""Load a transformers model whole, or fail."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from ga_mt.errors import ModelError
from ga_mt.models.cache import load_once
from ga_mt.models.compute import Compute
from ga_mt.models.hub import ModelFiles, explaining_failures, find_transformer
from ga_mt.models.versions import complete_head, config_in, tokenizer_in

_NO_STATED_LIMIT = 100_000


@dataclass(frozen=True)
class Pretrained:
    files: ModelFiles
    network: Any
    tokenizer: Any
    token_limit: int

    def encode(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The text's own tokens, and where each of them stands in it."""
        encoded = self.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )
        return encoded.input_ids, encoded.offset_mapping

    @property
    def start_token(self) -> int | None:
        own = self.network.config.get_text_config().bos_token_id
        starts = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id, own
        return next((token for token in starts if token is not None), None)


def read_config(name: str, *, with_weights: bool = True) -> Any:
    folder = find_transformer(name, with_weights=with_weights).folder
    with explaining_failures(name):
        return config_in(folder)


def has_chat_template(name: str) -> bool:
    if read_config(name).is_encoder_decoder:
        return False
    with explaining_failures(name):
        return bool(tokenizer_in(find_transformer(name).folder).chat_template)


def is_masked(config: Any) -> bool:
    return any("Masked" in kind for kind in config.architectures or ())


@contextmanager
def quietly() -> Iterator[None]:
    """transformers 5 draws a bar whenever it reads or writes weights, even into a log file.
    Missing weights, of which it would warn, are an error of ours instead."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    if was_on := transformers.logging.is_progress_bar_enabled():
        transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if was_on:
            transformers.logging.enable_progress_bar()


def load_pretrained(
    name: str,
    auto_class: Any,
    *,
    tokenizer_folder: Path | None = None,
    dtype: Any = "float32",
    **options: Any,
) -> Pretrained:
    """The `options` change the model's configuration."""
    files = find_transformer(name)
    with quietly(), explaining_failures(name):
        config = config_in(files.folder, **options)
        tokenizer = tokenizer_in(tokenizer_folder or files.folder)
        network, report = auto_class.from_pretrained(
            files.folder, config=config, dtype=dtype, output_loading_info=True
        )
    refuse_missing_weights(name, [*{*report["missing_keys"]} - {*complete_head(network)}])
    config = network.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or _NO_STATED_LIMIT
    if "roberta" in config.model_type:
        positions -= 2  # Its positions start after the padding index.
    limit = int(min(positions, tokenizer.model_max_length))
    return Pretrained(files, network.eval().requires_grad_(False), tokenizer, limit)


def load_placed(
    name: str, auto_class: Any, compute: Compute, *, has_start: bool = False, **options: Any
) -> Pretrained:
    """On its device and in its precision. The process keeps it for later calls. With `has_start`,
    the caller begins every row with the `start_token`, which int8 then keeps exact."""
    has_start &= compute.kernel == "int8"

    def load() -> Pretrained:
        model = load_pretrained(name, auto_class, dtype=compute.stored_dtype, **options)
        compute.place(model.network, model.start_token if has_start else None)
        return model

    key = find_transformer(name), auto_class, compute.key, has_start, *options.items()
    return load_once(key, load)


def refuse_missing_weights(name: str, keys: Sequence[str]) -> None:
    # No metric reads a pooler, and many checkpoints leave it out. Nothing reads images either, and
    # transformers 5 renames the weights that do.
    missing = sorted(key for key in keys if "pooler." not in key and "vision_tower." not in key)
    if missing:
        raise ModelError(
            f"model {name}: {len(missing)} weights are missing and would stay random, "
            f"among them {missing[0]}"
        )
