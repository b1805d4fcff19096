"""Read what transformers 5 saved with transformers 4, which ignores the keys that it does not know.

The tables come from `experiments/both_versions.py`, which compares 4.57 with 5.27.
"""

import json
import math
from pathlib import Path
from typing import Any

import safetensors
import transformers

from ga_mt.errors import ModelError

IS_VERSION_4 = transformers.__version__.startswith("4.")

_T5 = ("t5", "mt5", "umt5", "longt5")
# Version 5 computes these differently, or has other names for their layers.
_CHANGED = (
    "fuyu",
    "granitemoehybrid",
    "jetmoe",
    "modernbert-decoder",
    "nllb-moe",
    "zamba",
    "zamba2",
)
# Version 5 reads these keys in architectures where version 4 takes this value for granted.
_TAKEN_FOR_GRANTED: dict[str, Any] = {
    "is_causal": True,
    "kv_sharing_modes": None,
    "per_layer_config": {},
    "rope_scaling": None,
    "rope_theta": 10_000,
    "swiglu_alpha": 1.702,
    "swiglu_limit": 7.0,
    "time_step_limit": [0.0, math.inf],
    "use_bidirectional_attention": False,
}
_RENAMED = {
    "num_local_experts": ("num_experts", "n_routed_experts", "moe_num_experts"),
    "partial_rotary_factor": ("rotary_pct",),
    "rope_theta": ("rotary_emb_base", "global_rope_theta"),
    "rope_local_base_freq": ("local_rope_theta",),
}
# These keep their class, which adds the language's tag.
_TAGGING_TOKENIZERS = ("Nllb", "MBart")


def _unreadable(part: str) -> ModelError:
    remedy = (
        "for transformers 5, install ga-mt on Python 3.13 or later"
        if IS_VERSION_4
        else "try `pip install --upgrade transformers`"
    )
    return ModelError(f"transformers {transformers.__version__} cannot read {part}; {remedy}")


def config_in(folder: Path, **changes: Any) -> Any:
    config = _read_config(folder, changes)
    # Version 4's default attention leaves out Gemma 2's cap on its logits.
    if IS_VERSION_4 and getattr(config.get_text_config(), "attn_logit_softcapping", None):
        config._attn_implementation = "eager"
    return config


def _read_config(folder: Path, changes: dict[str, Any]) -> Any:
    text = (folder / "config.json").read_text("utf-8")
    values = json.loads(
        text, object_hook=lambda d: float(d["__float__"]) if "__float__" in d else d
    )
    kind = values.get("model_type")
    if kind and kind not in transformers.CONFIG_MAPPING:
        raise _unreadable(f"the architecture {kind}")
    is_from_version_5 = int(str(values.get("transformers_version") or 4).partition(".")[0]) >= 5
    # A few checkpoints, such as TranslateGemma, have the new key and an older version's number.
    if not (IS_VERSION_4 and (is_from_version_5 or '"rope_parameters"' in text)):
        return transformers.AutoConfig.from_pretrained(folder, **changes)
    if is_from_version_5:
        if kind in _CHANGED:
            raise _unreadable(f"the architecture {kind} as version 5 saves it")
        _set_tying(values, folder)
    return transformers.CONFIG_MAPPING[kind].from_dict(_translated(values), **changes)


def _set_tying(values: dict[str, Any], folder: Path) -> None:
    """Version 5 uses an output layer if one is stored, whatever `tie_word_embeddings` says."""
    has_head = False
    for path in folder.glob("model*.safetensors"):
        with safetensors.safe_open(path, "pt") as weights:
            has_head |= any(key.endswith("lm_head.weight") for key in weights.keys())  # noqa: SIM118
    if values["model_type"] in _T5:
        # In version 4 one key both ties a T5's output layer and scales its input.
        is_scaled = values.pop("scale_decoder_outputs", values["model_type"] != "mt5")
        if is_scaled and has_head:
            raise _unreadable("scale_decoder_outputs with an output layer of its own")
        values["tie_word_embeddings"] = is_scaled
        values["_head_is_embedding"] = not (is_scaled or has_head)
    elif "tie_word_embeddings" in values:
        is_tied = values["tie_word_embeddings"] and not has_head
        # There the key ties the encoder's and the decoder's embeddings too, but not in version 4.
        if values.get("is_encoder_decoder") and not is_tied:
            raise _unreadable(f"tie_word_embeddings in an untied {values['model_type']}")
        for part in (values, values.get("text_config") or {}):
            part["tie_word_embeddings"] = is_tied


def _translated(values: dict[str, Any]) -> dict[str, Any]:
    values = {key: _translated(v) if _is_config(v) else v for key, v in values.items()}
    kind = values.get("model_type", "")
    if kind not in transformers.CONFIG_MAPPING:
        if values.get("rope_parameters"):
            raise _unreadable(f"rope_parameters in {kind}")
        return values
    config_class = transformers.CONFIG_MAPPING[kind]
    known = {} if config_class.has_no_defaults_at_init else config_class().to_dict()
    if rope := values.pop("rope_parameters", None):
        values |= _rope_keys(rope, values, known)
    for key, older in _RENAMED.items():
        for name in (name for name in older if name in known and key in values):
            values[name] = values[key]
    for key, assumed in _TAKEN_FOR_GRANTED.items():
        is_read = key in known or any(name in known for name in _RENAMED.get(key, ()))
        if not is_read and values.get(key) not in (None, assumed) and not _reads(kind, key):
            raise _unreadable(f"{key}={values[key]} in {kind}")
    layers = values.get("layer_types") or []
    if "global_attn_every_n_layers" in known and "layer_types" not in known and layers:
        every = values["global_attn_every_n_layers"] = [*layers, layers[0]].index(layers[0], 1)
        if any((t == "full_attention") == bool(at % every) for at, t in enumerate(layers)):
            raise _unreadable(f"these layer_types in {kind}")
    elif "layer_types" not in known and {*layers} - {"full_attention"}:
        raise _unreadable(f"layer_types in {kind}")
    return values


def _is_config(value: Any) -> bool:
    return isinstance(value, dict) and ("model_type" in value or "rope_parameters" in value)


def _reads(kind: str, key: str) -> bool:
    """Many networks read `rope_scaling`, though their configuration does not declare it."""
    module = transformers.models.auto.configuration_auto.model_type_to_module_name(kind)
    code = Path(transformers.__file__).parent.glob(f"models/{module}/modeling_{module}.py")
    return any(f"config.{key}" in path.read_text("utf-8") for path in code)


def _rope_keys(
    rope: dict[str, Any], values: dict[str, Any], known: dict[str, Any]
) -> dict[str, Any]:
    from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

    kind, keys = values["model_type"], {}
    if any(isinstance(part, dict) for part in rope.values()):
        full, sliding = (rope.get(f"{t}_attention") or {} for t in ("full", "sliding"))
        theta = sliding.get("rope_theta")
        # Where version 4 tells the layers apart, it never scales the sliding ones.
        is_plain = sliding.get("rope_type", "default") == "default"
        is_plain &= {*sliding} <= {"rope_type", "rope_theta"}
        has_own_theta = "rope_local_base_freq" in known or "local_rope_theta" in known
        if not (
            is_plain and (has_own_theta or (kind == "olmo3" and theta == full.get("rope_theta")))
        ):
            raise _unreadable(f"these rope_parameters for each layer type in {kind}")
        rope, keys = full, {"rope_local_base_freq": theta} if theta else {}
    scaling = {"rope_type": rope.get("type", "default"), **rope}
    keys |= {k: scaling.pop(k) for k in ("rope_theta", "partial_rotary_factor") if k in scaling}
    if scaling["rope_type"] not in ROPE_INIT_FUNCTIONS:
        raise _unreadable(f"the rope_type {scaling['rope_type']}")
    if scaling["rope_type"] == "longrope":
        key = "original_max_position_embeddings"
        keys[key] = scaling.pop(key, None) or values[key]
        implied = values["max_position_embeddings"] / keys[key]
        if scaling.pop("factor", None) not in (None, implied):
            raise _unreadable("a longrope factor that is not the ratio of the two lengths")
        if kind == "phi3":  # It allows only the older name.
            scaling["type"] = scaling.pop("rope_type")
    if {*scaling} - {"rope_type", "type"}:
        keys["rope_scaling"] = scaling
    return keys


def complete_head(network: Any) -> list[str]:
    """Fill in an output layer that is tied but not scaled. Return the weights that it set."""
    if not vars(network.config).pop("_head_is_embedding", False) or not hasattr(network, "lm_head"):
        return []
    network.lm_head.weight.data.copy_(network.get_input_embeddings().weight.data)
    return ["lm_head.weight"]


def tokenizer_in(folder: Path) -> Any:
    path, whole = folder / "tokenizer_config.json", folder / "tokenizer.json"
    saved = json.loads(path.read_text("utf-8")) if IS_VERSION_4 and path.is_file() else {}
    if "backend" not in saved:  # Only version 5 writes that key.
        return transformers.AutoTokenizer.from_pretrained(folder)
    options = {"extra_special_tokens": saved.get("model_specific_special_tokens") or {}}
    if isinstance(listed := saved.get("extra_special_tokens"), list):
        options["additional_special_tokens"] = listed
    if not whole.is_file() or saved.get("tokenizer_class", "").startswith(_TAGGING_TOKENIZERS):
        return transformers.AutoTokenizer.from_pretrained(folder, **options)
    # The file is complete, and version 4's classes would replace parts of it with their defaults.
    first_step = json.loads(whole.read_text("utf-8"))["pre_tokenizer"] or {}
    options["add_prefix_space"] = first_step.get("add_prefix_space", False)
    return transformers.PreTrainedTokenizerFast.from_pretrained(folder, **options)
