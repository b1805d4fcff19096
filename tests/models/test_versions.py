"""Checkpoints rewritten as transformers 5 saves them, against the form that both versions read."""

import json
import shutil

import pytest
import safetensors.torch
import torch
import transformers as hf

from ga_mt import ModelError
from ga_mt.models.loading import load_pretrained
from ga_mt.models.versions import IS_VERSION_4
from tests.tiny_models import ENCODER

IDS = torch.arange(5, 29)[None]
SIZES = ENCODER | {"vocab_size": 40, "num_key_value_heads": 2, "head_dim": 8, "pad_token_id": 0}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 512}
LLAMA3 = YARN | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LINEAR = {"rope_type": "linear", "factor": 8.0}
PLAIN = {"rope_type": "default", "rope_theta": 70.0}
BY_LAYER = {"full_attention": LINEAR | {"rope_theta": 30.0}, "sliding_attention": PLAIN}
LAYERS = {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}


def rewrite(path, dropped=(), **changes):
    values = json.loads(path.read_text())
    kept = {key: value for key, value in values.items() if not key.startswith(tuple(dropped))}
    path.write_text(json.dumps(kept | changes))


def as_version_5(folder, **changes):
    dropped = ("rope_", "rotary_", "partial_rotary")
    rewrite(folder / "config.json", dropped, transformers_version="5.2.0", **changes)


def logits(network):
    inputs = {"decoder_input_ids": IDS} if network.config.is_encoder_decoder else {}
    return network.eval()(input_ids=IDS, **inputs).logits


def loaded(folder, kind=hf.AutoModelForCausalLM):
    return load_pretrained(str(folder), kind).network


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny("chat"), tmp_path / "model")


def save(folder, kind, **options):
    torch.manual_seed(0)
    config = hf.AutoConfig.for_model(kind, **SIZES, **json.loads(json.dumps(options)))
    network = hf.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    network.save_pretrained(folder)
    return network


@pytest.mark.parametrize(
    ("kind", "older", "rope"),
    [
        ("llama", {}, PLAIN),
        ("llama", {"rope_scaling": LLAMA3}, PLAIN | LLAMA3),
        ("mistral", {"rope_scaling": YARN}, PLAIN | YARN),
        ("phi", {"partial_rotary_factor": 0.75}, PLAIN | {"partial_rotary_factor": 0.75}),
        (
            "gpt_neox",
            {"rotary_emb_base": 70.0, "rotary_pct": 0.5},
            PLAIN | {"partial_rotary_factor": 0.5},
        ),
        ("gemma2", {"attn_logit_softcapping": 0.1}, PLAIN),
        (
            "gemma3_text",
            {"rope_theta": 30.0, "rope_local_base_freq": 70.0, "rope_scaling": LINEAR, **LAYERS},
            BY_LAYER,
        ),
    ],
)
def test_rope_parameters_give_the_numbers_of_the_older_keys(folder, kind, older, rope):
    expected = logits(save(folder, kind, **{"rope_theta": 70.0, **older}))
    as_version_5(folder, rope_parameters=rope)
    torch.testing.assert_close(logits(loaded(folder)), expected, atol=1e-4, rtol=0)


def test_a_nested_configuration_is_read_whatever_version_it_names(tiny, tmp_path):
    folder = shutil.copytree(tiny("gemma3"), tmp_path / "model")
    text = json.loads((folder / "config.json").read_text())["text_config"]
    text = {key: value for key, value in text.items() if not key.startswith("rope_")}
    older = {"rope_theta": 30.0, "rope_local_base_freq": 70.0, "rope_scaling": LINEAR}
    rewrite(folder / "config.json", text_config=text | older)
    expected = logits(hf.AutoModelForCausalLM.from_pretrained(folder))
    newer = {"rope_parameters": BY_LAYER, "rope_scaling": None}
    rewrite(folder / "config.json", text_config=text | newer)
    torch.testing.assert_close(logits(loaded(folder)), expected)


def test_a_stored_output_layer_is_used_though_the_configuration_ties_it(folder):
    expected = logits(save(folder, "llama", rope_theta=70.0, tie_word_embeddings=False))
    as_version_5(folder, rope_parameters=PLAIN, tie_word_embeddings=True)
    torch.testing.assert_close(logits(loaded(folder)), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("has_head", [True, False])
def test_a_t5_that_does_not_scale_its_output(tiny, tmp_path, has_head):
    folder = shutil.copytree(tiny("t5"), tmp_path / "model")
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    head = weights["lm_head.weight"] = torch.randn_like(weights["shared.weight"])
    if not has_head:
        del weights["lm_head.weight"]
        head = weights["shared.weight"]
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    as_version_5(folder, tie_word_embeddings=True, scale_decoder_outputs=False)
    states = hf.T5Model.from_pretrained(folder)(IDS, decoder_input_ids=IDS).last_hidden_state
    torch.testing.assert_close(logits(loaded(folder, hf.AutoModelForSeq2SeqLM)), states @ head.T)


@pytest.mark.parametrize("name", ["TokenizersBackend", "LlamaTokenizer"])
def test_a_tokeniser_in_the_new_form(folder, name):
    if name != "TokenizersBackend" and not IS_VERSION_4:
        pytest.skip("version 5 rebuilds a named class's tokeniser")
    expected = hf.AutoTokenizer.from_pretrained(folder)("Der Zug.").input_ids
    (folder / "special_tokens_map.json").unlink(missing_ok=True)
    saved = {"backend": "tokenizers", "tokenizer_class": name, "bos_token": "<|end|>"}
    saved |= {"extra_special_tokens": ["<tag>"]}
    (folder / "tokenizer_config.json").write_text(json.dumps(saved))
    tokenizer = load_pretrained(str(folder), hf.AutoModelForCausalLM).tokenizer
    assert tokenizer("Der Zug.").input_ids == expected
    assert tokenizer.all_special_tokens == ["<|end|>", "<tag>"]


def test_an_unknown_architecture_is_named(folder):
    as_version_5(folder, model_type="llama99")
    with pytest.raises(ModelError, match=r"cannot read the architecture llama99; .*transformers"):
        loaded(folder)


@pytest.mark.skipif(not IS_VERSION_4, reason="version 5 reads these")
@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"rope_parameters": PLAIN | {"rope_type": "proportional"}}, "rope_type proportional"),
        ({"rope_parameters": BY_LAYER}, "rope_parameters for each layer type"),
        (LAYERS, "layer_types"),
        ({"is_causal": False}, "is_causal"),
        ({"model_type": "gemma2", "use_bidirectional_attention": True}, "use_bidirectional"),
        ({"model_type": "gpt_oss", "swiglu_limit": 3.0}, "swiglu_limit"),
    ],
)
def test_a_key_that_version_4_would_ignore_is_refused(folder, changes, named):
    as_version_5(folder, **changes)
    with pytest.raises(ModelError, match=f"cannot read .*{named}.*Python 3.13"):
        loaded(folder)
