"""Save tiny checkpoints with transformers 5, and compare their log-probabilities under version 4.

    PYTHON_WITH_5 -m experiments.both_versions save FOLDER [ARCHITECTURE ...]
    PYTHON_WITH_4 -m experiments.both_versions compare FOLDER [ARCHITECTURE ...]

Without names, it takes every causal, masked or encoder-decoder architecture that it can shrink.
"""

import argparse
import contextlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
import transformers as hf

from ga_mt.errors import ModelError, first_line
from ga_mt.models.versions import complete_head, config_in

SIZES = {
    32: "hidden_size d_model n_embd dim emb_dim embedding_size intermediate_size d_ff ffn_dim "
    "encoder_ffn_dim decoder_ffn_dim moe_intermediate_size shared_expert_intermediate_size "
    "word_embed_proj_dim intermediate_size_mlp hidden_dim lru_width",
    2: "num_attention_heads num_key_value_heads num_heads n_head n_heads num_experts_per_tok "
    "encoder_attention_heads decoder_attention_heads moe_k",
    16: "head_dim d_kv",
    4: "num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers "
    "num_decoder_layers num_experts num_local_experts n_routed_experts moe_num_experts",
    8: "mamba_chunk_size sliding_window local_attention rotary_dim kv_lora_rank q_lora_rank",
    1: "n_group topk_group",
    99: "vocab_size decoder_vocab_size",
    0: "pad_token_id",
}
SIZE_OF = {key: size for size, keys in SIZES.items() for key in keys.split()}
LONG = {"original_max_position_embeddings": 16, "factor": 4.0}
SCALINGS: dict[str, dict[str, Any]] = {
    "linear": {"factor": 8.0},
    "dynamic": {"type": "dynamic", "factor": 1.0, "alpha": 1000.0},
    "yarn": LONG,
    "llama3": LONG | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
    "longrope": LONG | {"short_factor": [1.5] * 8, "long_factor": [3.0] * 8},
}
USUAL = (
    "llama",
    "mistral",
    "qwen2",
    "qwen3",
    "gemma2",
    "gemma3_text",
    "phi3",
    "olmo3",
    "lfm2",
    "hunyuan_v1_dense",
)
IDS = torch.arange(5, 29)[None]
TOLERANCE = 1e-3


def auto_class(config_class: Any) -> Any:
    kinds = hf.AutoModelForSeq2SeqLM, hf.AutoModelForMaskedLM, hf.AutoModelForCausalLM
    return next((kind for kind in kinds if config_class in kind._model_mapping), None)


def shrunk(values: dict[str, Any], variant: str) -> dict[str, Any]:
    values = {key: SIZE_OF.get(key, v) if isinstance(v, int) else v for key, v in values.items()}
    for key, value in values.items():
        if key in ("head_dim", "num_key_value_heads"):
            values[key] = SIZE_OF[key]
        elif key.endswith("_config") and isinstance(value, dict):
            values[key] = shrunk(value, variant)
        elif key.endswith(("layer_types", "block_type", "rope_layers")) and value:
            values[key] = None if key == "layer_types" else (sorted({*value}) * 4)[:4]
    if rope := values.get("rope_parameters"):
        rope.get("sliding_attention", {})["rope_theta"] = 30.0
        rope = rope.get("full_attention", rope)
        rope["rope_theta"] = 30.0 if values["model_type"] == "olmo3" else 70.0
        if variant in SCALINGS:
            values["max_position_embeddings"] = 64
            rope |= {"rope_type": variant, **SCALINGS[variant]}
    if "original_max_position_embeddings" in values:
        values["original_max_position_embeddings"] = 16
    if variant == "untied":
        values["tie_word_embeddings"] = False
    return values


def log_probs(network: Any) -> Any:
    inputs = {"decoder_input_ids": IDS} if network.config.is_encoder_decoder else {}
    network.config.use_cache = False
    return network.eval()(input_ids=IDS, **inputs).logits.log_softmax(-1)


def require_tiny(config: Any) -> None:
    with torch.device("meta"):
        if auto_class(type(config)).from_config(config).num_parameters() > 3e6:
            raise ValueError("the network is not tiny")


def save(folder: Path, name: str, variant: str) -> None:
    config_class = hf.CONFIG_MAPPING[name]
    config, kind = (
        config_class(**shrunk(config_class().to_dict(), variant)),
        auto_class(config_class),
    )
    require_tiny(config)
    torch.manual_seed(0)
    network = kind.from_config(config)
    if variant == "own_head":
        network.lm_head.weight = torch.nn.Parameter(network.lm_head.weight.clone())
    for weight in network.parameters():
        weight.normal_(1 if weight.dim() == 1 else 0, 0.2)
    log_probs(network)
    network.save_pretrained(folder)
    torch.save(log_probs(kind.from_pretrained(folder)), folder / "expected.pt")


def compare(folder: Path) -> tuple[str, str]:
    try:
        config = config_in(folder)
        require_tiny(config)
        network = auto_class(type(config)).from_pretrained(folder, config=config)
        complete_head(network)
        gap = (log_probs(network) - torch.load(folder / "expected.pt")).abs().max()
    except ModelError as error:
        return "refused", f" ({str(error).partition('read ')[2].partition(';')[0]})"
    except Exception as error:
        return "failed", f" ({first_line(error)[:120]})"
    return ("same", "") if gap < TOLERANCE else ("DIFFERENT", f" ({gap:.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["save", "compare"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    arguments = parser.parse_args()
    hf.logging.set_verbosity(hf.logging.CRITICAL)
    hf.logging.disable_progress_bar()
    torch.set_grad_enabled(False)
    if arguments.step == "save":
        for name in arguments.names or [*hf.CONFIG_MAPPING.keys()]:
            variants = ["plain", *(SCALINGS if name in USUAL else ())]
            if "t5" in name or name in ("llama", "gemma3", "marian", "m2m_100", "mbart"):
                variants += ["untied", "own_head"]
            for variant in variants:
                with contextlib.suppress(Exception):  # Not every architecture can be shrunk so.
                    save(arguments.folder / f"{name}.{variant}", name, variant)
        return
    found = defaultdict(list)
    for path in sorted(arguments.folder.glob("*/expected.pt")):
        if not arguments.names or path.parent.stem in arguments.names:
            outcome, detail = compare(path.parent)
            found[outcome].append(path.parent.name.removesuffix(".plain") + detail)
    for outcome, names in found.items():
        print(f"{outcome}: {len(names)}: {', '.join(names)}\n")


if __name__ == "__main__":
    main()
