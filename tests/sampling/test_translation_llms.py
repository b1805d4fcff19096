"""TranslateGemma, Seed-X and LFM2: their configurations, with few and narrow layers."""

import json

import pytest
import tokenizers
import torch
import transformers as hf

from ga_mt import ModelError, Settings
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.translator import Translator
from tests.sampling.test_translator import SOURCE, sampled, translator
from tests.tiny_models import corpus

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "initializer_range": 0.3,
}
SPECIAL = ["<unk>", "<s>", "</s>", "<end_of_turn>"]
CODES_TEMPLATE = """\
{%- set names = {"de": "German", "en": "English", "pt": "Portuguese", "pt-BR": "Portuguese",
  "zh": "Chinese", "zh-CH": "Chinese", "zh-Hant": "Chinese", "zh-TW": "Chinese"} -%}
<s>{% for turn in messages %}{% if turn.role == "assistant" %}{{ turn.content }}
{%- elif turn.content is string or turn.content | length != 1 %}{{ raise_exception("one item") }}
{%- else %}{% set item = turn.content[0] %}{{ names[item.source_lang_code] + " to " }}
{{- names[item.target_lang_code] + " (" + item.target_lang_code + "): " + item.text }}
{%- endif %}<end_of_turn>{% endfor %}"""
RAW_PROMPT = "Translate the following {source_language} sentence into German:\n{source} <de>"
LENGTH = 12


def save(folder, config, chat_template=None):
    trained = tokenizers.ByteLevelBPETokenizer()
    text = ["\n".join(corpus())] + ["\n\n"] * 99
    trained.train_from_iterator(text, 330, special_tokens=SPECIAL, show_progress=False)
    trained.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 1)]
    )
    torch.manual_seed(0)
    hf.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    trained.save(str(folder / "tokenizer.json"))
    if chat_template:
        hf.PreTrainedTokenizerFast(
            tokenizer_file=str(folder / "tokenizer.json"),
            eos_token="</s>",
            chat_template=chat_template,
        ).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def translate_gemma(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translate_gemma")
    text = SIZES | {"vocab_size": 330, "head_dim": 8, "sliding_window": 8, "num_hidden_layers": 6}
    vision = SIZES | {"image_size": 8, "patch_size": 4, "num_hidden_layers": 1}
    config = hf.Gemma3Config(
        text_config=text, vision_config=vision, mm_tokens_per_image=4, eos_token_id=[2, 3]
    )
    save(folder, config, CODES_TEMPLATE)
    values = json.loads((folder / "config.json").read_text())
    values["text_config"] |= {
        "rope_theta": 1_000_000,
        "rope_local_base_freq": 10_000,
        "rope_scaling": None,
        "rope_parameters": {
            "full_attention": {"rope_type": "linear", "factor": 8.0},
            "sliding_attention": {"rope_type": "default"},
        },
    }
    (folder / "config.json").write_text(json.dumps(values))
    return str(folder)


@pytest.fixture(scope="module")
def seed_x(tmp_path_factory):
    config = hf.MistralConfig(vocab_size=330, num_hidden_layers=2, sliding_window=4096, **SIZES)
    return save(tmp_path_factory.mktemp("seed_x"), config)


@pytest.fixture(scope="module")
def lfm2(tmp_path_factory):
    config = hf.Lfm2Config(
        vocab_size=330,
        num_hidden_layers=4,
        layer_types=["conv", "conv", "full_attention", "conv"],
        block_multiple_of=8,
        **SIZES,
    )
    template = "<s>{% for turn in messages %}{{ turn.content }}<end_of_turn>{% endfor %}"
    return save(tmp_path_factory.mktemp("lfm2"), config, template)


@pytest.fixture(autouse=True)
def short_translations(monkeypatch):
    monkeypatch.setattr(Translator, "_limit", lambda *_: LENGTH)


def ids_of(folder, text):
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    return tokenizer.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize(
    ("family", "prompt", "expected"),
    [
        ("translate_gemma", None, f"<s>English to German (de): {SOURCE}<end_of_turn>"),
        ("seed_x", RAW_PROMPT, "<s>" + RAW_PROMPT.format(source_language="English", source=SOURCE)),
        ("lfm2", "Say: {source}", f"<s>Say: {SOURCE}<end_of_turn>"),
    ],
    ids=["translate_gemma", "seed_x", "lfm2"],
)
def test_a_beam_equals_generate_without_a_cache(request, family, prompt, expected):
    folder = request.getfixturevalue(family)
    model = translator(folder, prompt=prompt)
    network, ids = model.model.network, torch.tensor([ids_of(folder, expected)])
    assert model.prompt.encode(Source(SOURCE)) == ids[0].tolist()

    def never_end(module, inputs, logits):
        logits[..., [*model._special.ends, *model._special.banned]] = -99

    network.get_output_embeddings().register_forward_hook(never_end)
    options = {"num_beams": 3, "num_return_sequences": 3, "max_new_tokens": LENGTH}
    made = network.generate(
        ids, **options, use_cache=False, output_scores=True, return_dict_in_generate=True
    )
    texts = model.model.tokenizer.batch_decode(made.sequences[:, -LENGTH:])
    [(beam, _)] = sampled(model, [Source(SOURCE)], Settings(n=3, strategy="beam"), merged=True)
    assert [c.text for c in beam] == [" ".join(text.strip().splitlines()) for text in texts]
    assert [c.logprob / LENGTH for c in beam] == pytest.approx(made.sequences_scores, abs=1e-3)


@pytest.mark.parametrize(
    ("target", "code"),
    [("pt_BR", "pt-BR"), ("de_DE", "de"), ("zh_CN", "zh"), ("zh_TW", "zh-TW"), ("por_Latn", "pt")],
)
def test_translate_gemma_gets_a_listed_code_and_only_the_source(translate_gemma, target, code):
    model = translator(translate_gemma, f"en-{target}")
    ids = model.prompt.encode(Source(SOURCE, context=("An earlier line.",)))
    assert model.model.tokenizer.decode(ids).endswith(f"({code}): {SOURCE}<end_of_turn>")
    assert model.prompt.end == SPECIAL.index("<end_of_turn>")


def test_translate_gemma_refuses_an_unlisted_language_and_a_prompt(translate_gemma):
    with pytest.raises(ModelError, match="no language tag for Czech"):
        translator(translate_gemma, "en-cs")
    with pytest.raises(ModelError, match="takes no prompt"):
        translator(translate_gemma, prompt="Translate: {source}")


@pytest.mark.parametrize("ending", ["</s>", "\n", "\n\n"])
def test_a_raw_prompts_translation_ends_with_its_line(seed_x, ending):
    model = translator(seed_x, prompt=RAW_PROMPT)
    script = iter([*ids_of(seed_x, " Der Zug."), *ids_of(seed_x, ending), *ids_of(seed_x, "Next")])

    def recite(module, inputs, logits):
        logits[..., next(script)] = 99

    model.model.network.get_output_embeddings().register_forward_hook(recite)
    [([candidate], warnings)] = sampled(model, [Source(SOURCE)], Settings(strategy="greedy"))
    assert (candidate.text, warnings) == ("Der Zug.", [])


@pytest.mark.parametrize(("prompt", "gap"), [("{source} <de>", " "), ("{source}\n", "")])
def test_a_raw_prompt_and_its_translation_are_scored_as_one_text(seed_x, prompt, gap):
    model = translator(seed_x, prompt=prompt)
    start = "<s>" + prompt.format(source=SOURCE)
    ids = torch.tensor([ids_of(seed_x, f"{start}{gap}die Stadt</s>")])
    labels = ids.clone()
    labels[:, : len(ids_of(seed_x, start))] = -100
    loss = model.model.network(ids, labels=labels).loss.item()
    [[(total, count)]] = model.logprobs([(SOURCE, ["die Stadt"])])
    assert (-total / count, count) == (pytest.approx(loss, abs=1e-4), (labels >= 0).sum())
