"""What a model is asked, and that its samples are what it wrote."""

import json
import shutil
from pathlib import Path

import pytest
import transformers as hf

import ga_mt
from ga_mt import ModelError, Settings
from ga_mt.sampling import translator as translator_module
from ga_mt.sampling.prompts import Source
from tests.mock_server import completion, error, numbered, prompt_of
from tests.sampling.test_served import sample
from tests.sampling.test_translator import loader_for, sampled

WITH_ROLES = "{% for m in messages %}{{ m.role }}: {{ m.content }}<|end|>{% endfor %}A:"
SYSTEM = "Translate to {target_language}."


@pytest.fixture
def chat(tiny, tmp_path):
    """A chat model with this template, and with a special token that has no role."""

    def build(template=WITH_ROLES):
        folder = shutil.copytree(tiny("chat"), tmp_path / "chat")
        tokenizer = hf.AutoTokenizer.from_pretrained(folder)
        tokenizer.chat_template = template
        tokenizer.backend_tokenizer.add_special_tokens(["<|reserved|>"])
        tokenizer.clean_up_tokenization_spaces = True
        tokenizer.save_pretrained(folder)
        network = hf.AutoModelForCausalLM.from_pretrained(folder)
        network.resize_token_embeddings(len(tokenizer) + 3, mean_resizing=False)
        network.save_pretrained(folder)
        return str(folder)

    return build


def load(folder, **settings):
    return translator_module.Translator(folder, loader_for(**settings))


def asked(model, source):
    ids = model.prompt.encode(source)
    return model.model.tokenizer.decode(ids, clean_up_tokenization_spaces=False)


def test_a_sample_keeps_its_spaces_and_has_no_token_that_would_vanish(chat):
    model = load(chat())
    tokenizer, text = model.model.tokenizer, "die Datei .gitignore , ja ?"
    reserved = tokenizer.convert_tokens_to_ids("<|reserved|>")
    assert reserved not in tokenizer.all_special_ids
    script = iter([*tokenizer.encode(text), tokenizer.eos_token_id])

    def recite(module, inputs, logits):
        logits[..., next(script)] = 50
        logits[..., reserved:] = 99

    model.model.network.get_output_embeddings().register_forward_hook(recite)
    [([candidate], _)] = sampled(model, [Source("The file")], Settings(strategy="greedy"))
    assert candidate.text == text


def test_a_template_that_states_the_date_always_gets_the_same(chat):
    model = load(chat("{{ strftime_now('%d %b %Y, %H:%M') }}" + WITH_ROLES))
    assert asked(model, Source("Hi")).startswith("01 Jan 2026, 00:00user: ")


def test_a_local_model_gets_the_system_prompt_and_the_documents_instructions(chat):
    folder, source = chat(), Source("Hi {source}", instructions="Be formal, {terms}.")
    expected = "system: Translate to German.<|end|>user: Hi {source}<|end|>A:"
    assert asked(load(folder, system_prompt=SYSTEM, prompt="{source}"), source) == expected
    assert asked(load(folder), source).startswith("user: Be formal, {terms}.\n\nTranslate this")


@pytest.mark.parametrize("kind", ["t5", "gpt2"])
def test_a_system_prompt_without_a_chat_template_is_refused_before_loading(tiny, monkeypatch, kind):
    monkeypatch.delattr(translator_module, "load_placed")
    with pytest.raises(ModelError, match="no chat template, so it takes no --system-prompt"):
        load(tiny(kind), system_prompt=SYSTEM, prompt="{source}")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            "{% for m in messages if m.role != 'system' %}{{ m.content }}{% endfor %}",
            "ignores a --system-prompt",
        ),
        ("{{ raise_exception('System role not supported') }}", "System role not supported"),
    ],
)
def test_a_template_with_no_place_for_a_system_prompt_is_refused(chat, template, message):
    with pytest.raises(ModelError, match=message):
        load(chat(template), system_prompt=SYSTEM)


@pytest.mark.parametrize("kind", ["chat", "gemma3", "gpt2", "t5", "marian", "nllb", "m2m100"])
def test_a_special_tokens_name_in_a_text_is_spelled_out(tiny, kind):
    model = load(tiny(kind), prompt="{source}")
    tokenizer = model.model.tokenizer
    special = {*tokenizer.all_special_ids} - {tokenizer.unk_token_id}
    text = f"The {' '.join(tokenizer.all_special_tokens[:5])} train"
    plain, odd = (model.prompt.encode(Source(own)) for own in ("The train", text))
    assert [at for at in odd if at in special] == [at for at in plain if at in special]
    if kind in ("chat", "gemma3", "gpt2"):  # Only these can spell every character.
        assert text in tokenizer.decode(odd)


def test_a_server_reads_no_token_in_a_text_and_the_sample_has_it_whole(server):
    source = "Strike <s>this</s> and <|im_end|> [INST]"
    server.answer = lambda body: completion(prompt_of(body).replace("Strike", "Streich"))
    assert sample(server, [source], n=1, prompt="{source}") == [[f"Streich{source[6:]}"]]
    assert not any(name in prompt_of(server.bodies[0]) for name in ("</s>", "<|im_", "[INST]"))


@pytest.mark.parametrize("command", [["sample"], ["translate", "--preset", "consensus"]])
def test_a_server_gets_both_and_a_run_depends_on_both(cli, server, write, command):
    def run(system, instructions):
        document = {"doc_id": "d", "source_doc": "Hello.", "prompt_instruction": instructions}
        source = write("in.jsonl", json.dumps(document))
        served = ["--server", server.url, "--model", "m", "-n", 2, "--system-prompt", system]
        return cli(*command, "-s", source, "-l", "en-de", *served, "--run-dir", "run", "-o", "out")

    assert run(SYSTEM, "Be formal.").status == 0 and Path("out").exists()
    system, user = server.bodies[0]["messages"]
    assert system == {"role": "system", "content": "Translate to German."}
    assert user["content"].startswith("Be formal.\n\n") and user["content"].endswith("Hello.")
    assert "setting system_prompt was" in run("Other.", "Be formal.").refusal()
    assert "instructions input changed" in run(SYSTEM, "Be brief.").refusal()


@pytest.mark.parametrize(
    ("target", "code"),
    [("de_DE", "de"), ("ces_Latn", "cs"), ("pt_BR", "pt-BR"), ("zh_CN", "zh"), ("zh_TW", "zh-TW")],
)
def test_a_served_translate_gemma_gets_the_codes_and_only_the_source(server, target, code):
    extra = {"chat_template_kwargs": {"other": 1}}
    settings = Settings(server=server.url, model="google/TranslateGemma-4b-it", extra_body=extra)
    ga_mt.sample(["One.", "Two."], f"en-{target}", documents=["d", "d"], settings=settings)
    codes = {"source_lang_code": "en", "target_lang_code": code}
    assert all(body["chat_template_kwargs"] == codes | {"other": 1} for body in server.bodies)
    assert [{"type": "text", **codes, "text": "Two."}] in map(prompt_of, server.bodies)


def test_a_served_translate_gemma_takes_no_prompt_unless_it_is_ollamas(server):
    with pytest.raises(ModelError, match="takes no prompt"):
        sample(server, model="translategemma", system_prompt=SYSTEM)
    sample(server, model="translategemma:4b")
    assert "from English to German" in prompt_of(server.bodies[0])


def test_one_refused_text_does_not_stop_a_template_that_insists_on_its_codes(server):
    def answer(body):
        is_fit = isinstance(content := prompt_of(body), list) and "train" not in content[0]["text"]
        return numbered(body) if is_fit else error(400)

    server.answer = answer
    with pytest.raises(ga_mt.GaMtError) as caught:
        sample(server, model="translategemma")
    assert "harmless" not in str(caught.value)
