"""A model's state while it decodes: one row for each prefix, and that row's keys and values."""

import copy
import inspect
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from ga_mt.models.compute import Compute
from ga_mt.sampling.rowwise import Rowwise

_RELATIVE_POSITIONS = ("t5", "mt5", "umt5")
_ABSOLUTE_POSITIONS = ("marian", "m2m_100", "mbart", "bart")
_SPARE_COLUMNS = 32


def mixes_prompts(network: Any) -> bool:
    """Whether `BatchStepper` knows how to put this network's rows at different positions."""
    if network.config.is_encoder_decoder:
        return network.config.model_type in _RELATIVE_POSITIONS + _ABSOLUTE_POSITIONS
    layers = getattr(network.config.get_text_config(), "layer_types", None) or ()
    return (
        network._supports_default_dynamic_cache()
        and not getattr(network, "_is_stateful", False)
        and _takes(network, "position_ids")
        and {*layers} <= {"full_attention", "sliding_attention"}
    )


def _takes(network: Any, argument: str) -> bool:
    return argument in inspect.signature(network.forward).parameters


class Stepper:
    """One prompt at a time, on the library's own cache, which any architecture supports.

    `start` begins a decoder's text, or else a chat model's prompts, and is then read only once.
    """

    def __init__(self, network: Any, start: Sequence[int], compute: Compute) -> None:
        self._network, self._start, self._compute = network, start, compute
        self._is_chat = not network.config.is_encoder_decoder
        # transformers 5 has renamed it, in a network's arguments and in its output.
        self._cache_name = "cache" if _takes(network, "cache") else "past_key_values"
        self._last_only = {"logits_to_keep": 1} if _takes(network, "logits_to_keep") else {}

    def add(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        """Begin a row for each prompt, after the others. Return their log-probabilities."""
        ids, shared = torch.tensor(prompts, device=self._compute.device), len(self._start)
        self._cache = None
        if not self._is_chat:
            self._encoded = self._network.get_encoder()(input_ids=ids).last_hidden_state
            ids = ids.new_tensor([self._start])
        elif shared and prompts[0][:shared] == self._start:
            self._cache, ids = copy.deepcopy(self._after_start), ids[:, shared:]
        return self._forward(ids)

    @cached_property
    def _after_start(self) -> Any:
        ids = torch.tensor([self._start], device=self._compute.device)
        return self._network(input_ids=ids, **self._using(None))[self._cache_name]

    def step(self, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Continue row `parents[i]`, which are in order, with `tokens[i]`, and drop the other rows.

        Return the new rows' log-probabilities, and the row of each i.
        """
        cache: Any = self._cache
        if type(cache).__name__ == "Lfm2HybridConvCache":
            # Its own method fails on a convolution's empty keys, and skips the last convolutions.
            for states in (cache.key_cache, cache.value_cache, cache.conv_cache):
                states[:] = [state[parents] if state.numel() else state for state in states]
        else:
            cache.reorder_cache(parents)
        return self._forward(tokens[:, None]), torch.arange(len(parents), device=parents.device)

    def clear(self) -> None:
        """Drop every row."""

    def _forward(self, ids: Tensor) -> Tensor:
        inputs: dict[str, Any] = {"input_ids": ids}
        if not self._is_chat:
            encoded = self._encoded.expand(len(ids), -1, -1)
            inputs = {"decoder_input_ids": ids, "encoder_outputs": (encoded,)}
        output = self._network(**inputs, **self._using(self._cache))
        self._cache = output[self._cache_name]
        return self._log_probs(output)

    def _using(self, cache: Any) -> dict[str, Any]:
        return {self._cache_name: cache, "use_cache": True, **self._last_only}

    def _log_probs(self, output: Any) -> Tensor:
        logits: Tensor = output.logits[:, -1].float().contiguous()
        log_probs = torch.log_softmax(logits, -1, out=logits)
        # One logit that is NaN or has overflowed makes its whole row NaN.
        self._compute.require_finite(log_probs[:, 0].exp(), "the translation model")
        return log_probs


class BatchStepper(Stepper):
    """Rows of many prompts, which may join at any step. A mask hides the columns before theirs.

    If it is `rowwise`, which needs a CPU, no bit of a row's result depends on the other rows.
    """

    def __init__(
        self, network: Any, start: Sequence[int], compute: Compute, *, rowwise: bool = False
    ) -> None:
        super().__init__(network, start, compute)
        self._rowwise = rowwise
        self.clear()

    def clear(self) -> None:
        self.own, self._source = _KeysAndValues(), _KeysAndValues()
        self._prompts = 0
        self._prompt_of = torch.zeros(0, dtype=torch.long, device=self._compute.device)
        """The number of each row's prompt."""

    def add(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        # One prompt has enough tokens to keep a CPU busy, and alone it needs no padding.
        if self._rowwise and len(prompts) > 1:
            return torch.cat([self.add([prompt]) for prompt in prompts])
        if self._is_chat:
            ids, mask = (part.flip(1) for part in self._compute.pad([p[::-1] for p in prompts], 0))
            inputs = {"attention_mask": mask, "position_ids": (mask.cumsum(1) - 1).clamp(min=0)}
            output = self._network(input_ids=ids, **inputs, **self._using(DynamicCache()))
            self.own.add_rows(output[self._cache_name], mask)
            return self._log_probs(output)
        ids, mask = self._compute.pad(prompts, 0)
        start = ids.new_tensor([self._start]).repeat(len(ids), 1)
        output = self._network(
            input_ids=ids, attention_mask=mask, decoder_input_ids=start, use_cache=True
        )
        self._encoded = output.encoder_last_hidden_state[:1, :1]
        numbers = torch.arange(self._prompts, self._prompts + len(ids), device=ids.device)
        self._prompts += len(ids)
        self._prompt_of = torch.cat([self._prompt_of, numbers])
        self.own.add_rows(output[self._cache_name].self_attention_cache, torch.ones_like(start))
        self._source.add_rows(output[self._cache_name].cross_attention_cache, mask)
        return self._log_probs(output)

    def step(self, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        # A row's first child stays in its place, so that only forks and gaps are copied.
        count = len(parents)
        stays = (parents.diff(prepend=parents.new_tensor([-1])) > 0) & (parents < count)
        is_taken = stays.new_zeros(count + 1).index_fill_(0, parents.where(stays, count), True)
        free, moved = (~is_taken[:count]).nonzero()[:, 0], (~stays).nonzero()[:, 0]
        rows = parents.index_copy(0, moved, free)
        ids = torch.empty_like(tokens).index_copy_(0, rows, tokens)[:, None]
        self.own.copy_rows(parents[moved], free, count)
        self.own.add_column()
        own_cache, mask = self.own.cache(is_growing=True)
        positions = mask.sum(1, keepdim=True) - 1
        attended = [(self.own.views(), torch.arange(count), mask)]
        inputs: Any = {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        if not self._is_chat:
            if self._rowwise:
                self._share_sources(torch.empty_like(parents).index_copy_(0, rows, parents))
            else:
                self._move_sources(parents[moved], free, count)
            source_cache, source_mask = self._source.cache(is_growing=False)
            source_mask = source_mask[self._prompt_of] if self._rowwise else source_mask
            attended.append((self._source.views(), self._prompt_of, source_mask))
            own_cache = EncoderDecoderCache(own_cache, source_cache)
            inputs = {
                "decoder_input_ids": ids,
                "decoder_attention_mask": mask,
                "attention_mask": source_mask,
                # Only its shape is read, since its keys and values are in the cache.
                "encoder_outputs": (self._encoded.expand(*source_mask.shape, -1),),
            }
        with self._at_positions(positions), Rowwise(*attended) if self._rowwise else nullcontext():
            output = self._network(**inputs, **self._using(own_cache))
        return self._log_probs(output), rows

    def _share_sources(self, origins: Tensor) -> None:
        """Keep one row of `_source` for each prompt that is still being decoded."""
        used, self._prompt_of = self._prompt_of[origins].unique(return_inverse=True)
        self._prompts = len(used)
        places = (used != torch.arange(len(used))).nonzero()[:, 0]
        self._source.copy_rows(used[places], places, len(used))

    def _move_sources(self, origins: Tensor, places: Tensor, count: int) -> None:
        held = torch.cat([self._prompt_of, self._prompt_of.new_full([count], -1)])
        differs = (held[origins] != held[places]).nonzero()[:, 0]
        self._source.copy_rows(origins[differs], places[differs], count)
        self._prompt_of = held.index_copy(0, places, held[origins])[:count]

    def _at_positions(self, positions: Tensor) -> AbstractContextManager[Any]:
        """These decoders take one position for the whole batch."""
        if self._is_chat or self._network.config.model_type not in _ABSOLUTE_POSITIONS:
            return nullcontext()
        layer = self._network.get_decoder().embed_positions
        table = layer.weight if hasattr(layer, "weight") else layer.weights
        embedded = table[positions + getattr(layer, "offset", 0)]
        hook: AbstractContextManager[Any] = layer.register_forward_hook(lambda *_: embedded)
        return hook


class _KeysAndValues:
    """An attention cache that is written in place: the library's own copies all of it each step.

    Every tensor has the shape (rows, heads, columns, size). The first is the mask. All rows end in
    the same column.
    """

    def __init__(self) -> None:
        self._tensors: list[Tensor] = []
        self._rows = self._start = self._end = 0

    def add_rows(self, cache: Any, mask: Tensor) -> None:
        parts = [mask[:, None, :, None]]
        parts += [part for layer in cache.layers for part in (layer.keys, layer.values)]
        self._tensors = self._tensors or [part[:0, :, :0] for part in parts]
        first, (count, width) = self._rows, mask.shape
        self._reserve(first + count, behind=width)
        self._rows += count
        old_start, own_start = self._start, self._end - width
        self._start = min(old_start, own_start)
        for tensor, part in zip(self._tensors, parts, strict=True):
            # A mask does not hide a NaN that was left in memory.
            tensor[:first, :, self._start : old_start] = 0
            tensor[first : self._rows, :, self._start : own_start] = 0
            tensor[first : self._rows, :, own_start : self._end] = part

    def copy_rows(self, origins: Tensor, places: Tensor, count: int) -> None:
        """Then keep the first `count` rows, and the columns that one of them uses.

        No place may be the origin of a later copy.
        """
        self._reserve(count)
        for tensor in self._tensors if len(places) else ():
            used = tensor[:, :, self._start : self._end]
            if used.is_cpu:  # There, `index_copy_` moves one number at a time.
                for origin, place in zip(origins.tolist(), places.tolist(), strict=True):
                    used[place] = used[origin]
            else:
                used.index_copy_(0, places, used.index_select(0, origins))
        self._rows = count
        self._start += int(self.views()[0].amax(0).argmax())

    def add_column(self) -> None:
        self._reserve(self._rows, ahead=1)
        self._tensors[0][:, :, self._end] = 1
        self._end += 1

    def cache(self, *, is_growing: bool) -> tuple[Cache, Tensor]:
        """Return it as the library's cache, and its mask."""
        mask, *parts = self.views()
        layers = [_Layer(parts[at], parts[at + 1], is_growing) for at in range(0, len(parts), 2)]
        return Cache(layers=layers), mask[:, 0, :, 0]

    def views(self) -> list[Tensor]:
        return [tensor[: self._rows, :, self._start : self._end] for tensor in self._tensors]

    def _reserve(self, rows: int, behind: int = 0, ahead: int = 0) -> None:
        height, _, width, _ = self._tensors[0].shape
        if rows <= height and behind <= self._end <= width - ahead:
            return
        used = self._end - self._start
        end = max(used, behind)
        height = height if rows <= height else rows + rows // 2
        width = end + (_SPARE_COLUMNS if ahead or width > self._end else 0)
        for at, old in enumerate(self._tensors):
            new = self._tensors[at] = old.new_empty(height, old.shape[1], width, old.shape[3])
            new[: self._rows, :, end - used : end] = old[: self._rows, :, self._start : self._end]
        self._start, self._end = end - used, end


class _Layer(DynamicLayer):  # type: ignore[misc]
    """If it `is_growing`, its last column waits for the step's keys and values."""

    def __init__(self, keys: Tensor, values: Tensor, is_growing: bool) -> None:
        super().__init__()
        self._whole, end = (keys, values), -1 if is_growing else None
        self.keys, self.values, self.is_initialized = keys[:, :, :end], values[:, :, :end], True

    def update(
        self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any
    ) -> tuple[Tensor, Tensor]:
        keys, values = self.keys, self.values = self._whole
        keys[:, :, -1:], values[:, :, -1:] = key_states, value_states
        return keys, values
