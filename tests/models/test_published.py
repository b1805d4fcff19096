"""What published models need, on tiny checkpoints of their shapes."""

import os
import shutil
import socket
import subprocess
import sys

import huggingface_hub
import pytest
import torch
import yaml
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M
from transformers.models.mbart50.tokenization_mbart50 import FAIRSEQ_LANGUAGE_CODES as MBART
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

import ga_mt
from ga_mt.languages import Language, LanguagePair
from ga_mt.model_loader import translation_model
from ga_mt.models.compute import Compute
from ga_mt.sampling.prompts import tag_for
from tests import tiny_models
from tests.cli.test_presets import unless_refused
from tests.sampling.test_translator import translator

MARIAN = [">>por<<", ">>pob<<", ">>srp_Cyrl<<", ">>srp_Latn<<"]
TAGS = {"nllb": NLLB, "m2m": M2M["m2m100"], "mbart": MBART, "marian": MARIAN}


@pytest.mark.parametrize(
    "case",
    [
        "nllb:ko:kor_Hang",
        "nllb:no:nob_Latn",
        "nllb:nn:nno_Latn",
        "nllb:ps:pbt_Arab",
        "nllb:ff:fuv_Latn",
        "nllb:ar:arb_Arab",
        "nllb:ar_EG:arz_Arab",
        "nllb:fa:pes_Arab",
        "nllb:prs_Arab:prs_Arab",
        "nllb:fil:tgl_Latn",
        "nllb:zh_TW:zho_Hant",
        "nllb:pt_BR:por_Latn",
        "nllb:sr:srp_Cyrl",
        "nllb:sr_Latn:",
        "nllb:twi_Latn:twi_Latn",
        "m2m:nb:no",
        "m2m:ko:ko",
        "m2m:fil:tl",
        "m2m:ar_EG:ar",
        "m2m:zh_TW:",
        "mbart:en:en_XX",
        "mbart:ar:ar_AR",
        "marian:pt:>>por<<",
        "marian:pt_BR:>>pob<<",
        "marian:pob:>>pob<<",
        "marian:sr_Latn:>>srp_Latn<<",
        "marian:sr_Cyrl:>>srp_Cyrl<<",
    ],
)
def test_language_tags(case):
    model, typed, tag = case.split(":")
    assert tag_for(Language.parse(typed), TAGS[model]) == (tag or None)


def test_every_tag_typed_exactly_wins():
    assert [tag_for(Language.parse(tag), NLLB) for tag in NLLB] == NLLB


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("sr_Latn", "Serbian (Latin)"),
        ("sr_Cyrl", "Serbian (Cyrillic)"),
        ("ar_EG", "Arabic (Egypt)"),
        ("pt_BR", "Portuguese (Brazil)"),
        ("de_DE", "German"),
        ("zh_CN", "Chinese"),
    ],
)
def test_a_prompt_names_the_variety(typed, name):
    assert Language.parse(typed).full_name == name


def test_a_missing_default_model_says_how_to_name_another(monkeypatch):
    assert translation_model(ga_mt.Settings(), LanguagePair.parse("en-fil")).endswith("en-tl")

    def missing(name, **_):
        raise ga_mt.ModelError(f"model {name}: no such model")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", missing)
    with pytest.raises(ga_mt.ModelError, match=r"opus-mt-en-ko.*is the default.*--model"):
        ga_mt.sample(["Hello"], "en-ko")


def test_half_precision_spares_what_must_stay_in_full(tiny):
    t5 = translator(tiny("t5"), dtype="float16").model.network
    block = t5.encoder.block[0].layer[1].DenseReluDense
    assert (block.wi.weight.dtype, block.wo.weight.dtype) == (torch.float16, torch.float32)
    chat = translator(tiny("chat"), dtype="bfloat16").model.network
    assert (chat.dtype, chat.model.rotary_emb.inv_freq.dtype) == (torch.bfloat16, torch.float32)


def test_a_turn_ends_with_the_templates_token(tiny):
    model = translator(tiny("gemma3"))
    tokenizer = model.model.tokenizer
    turn = {"role": "user", "content": "Zug"}
    end = tokenizer.convert_tokens_to_ids("<end_of_turn>")
    assert end not in model._special.banned
    model = translator(tiny("gemma3"), prompt="{source}")
    ids = torch.tensor([tokenizer.apply_chat_template([turn], return_dict=False)])
    expected = model.model.network(ids).logits[0, -1].log_softmax(-1)[end].item()
    assert model.logprobs([("Zug", [""])]) == [[(pytest.approx(expected, abs=1e-4), 1)]]


def test_a_multimodal_model_gives_surprisals(tiny):
    assert translator(tiny("gemma3")).model.token_limit == 300
    found = ga_mt.score(["The train leaves."], "de-en", [f"fluency:{tiny('gemma3')}"])
    assert next(iter(found.values())).score < 0


def test_mps_is_a_device():
    settings = ga_mt.Settings(device="mps")
    if not torch.backends.mps.is_available():
        with pytest.raises(ga_mt.InputError, match="no Apple GPU"):
            Compute(settings.device)


@pytest.fixture
def comet_with_a_named_encoder(tiny, tmp_path):
    """As a published one: its checkpoint names a repository, and no folder."""
    folder = tmp_path / "comet"
    tiny_models.comet(folder, tiny("xlmr"), "RegressionMetric")
    path = folder / "checkpoints" / "model.ckpt"
    checkpoint = torch.load(path)
    checkpoint["hyper_parameters"]["pretrained_model"] = name = f"some/{tmp_path.name}"
    torch.save(checkpoint, path)
    options = yaml.safe_load((folder / "hparams.yaml").read_text()) | {"pretrained_model": name}
    (folder / "hparams.yaml").write_text(yaml.safe_dump(options))
    return f"comet:{folder}", name


def score(metric, **settings):
    given = {"sources": ["Train"], "references": [["Zug"]], "settings": ga_mt.Settings(**settings)}
    return ga_mt.score(["Zug"], "en-de", [metric], **given)[metric].score


def test_comets_encoder_is_fetched_or_named_when_it_is_missing(
    comet_with_a_named_encoder, tiny, tmp_path, monkeypatch
):
    metric, encoder = comet_with_a_named_encoder
    asked, cached = [], tmp_path / "snapshot"

    def download(name, allow_patterns, **_):
        asked.append((name, allow_patterns))
        if not cached.exists():
            raise huggingface_hub.errors.LocalEntryNotFoundError("offline")
        return cached

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(ga_mt.GaMtError, match=f"encoder's configuration.*{encoder}=FOLDER"):
        score(metric)
    replaced = score(metric, replace_model={encoder: tiny("xlmr")})

    ga_mt.free_models()
    shutil.copytree(tiny("xlmr"), cached, ignore=shutil.ignore_patterns("*.safetensors"))
    ga_mt.fetch("en-de", settings=ga_mt.Settings(fitness={metric: 1}))
    assert asked[-1][0] == encoder and not any("safetensors" in p for p in asked[-1][1])
    assert score(metric) == replaced


@pytest.mark.hub
def test_after_fetch_a_preset_runs_with_the_hub_out_of_reach(cli, example):
    """XLM-R's vocabulary is of a size about which transformers would ask the hub."""
    unless_refused(lambda: ga_mt.fetch("en-de"))
    assert "xlm-roberta-base" in cli("fetch", "-l", "en-de").out
    with socket.create_server(("127.0.0.1", 0)) as closed:
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
    command = [sys.executable, "-m", "ga_mt", *map(str, example.command), "--preset", "light"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "bert-base" in done.stderr, done.stderr
