import json

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import ga_mt
from ga_mt.inference.stages import group_into_stages, llm_spec, network_names
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import parse_metric
from ga_mt.models.compute import Compute
from ga_mt.sampling.rater import Rater
from ga_mt.sampling.steppers import BatchStepper
from tests.sampling.test_translator import loader_for

PAIR = LanguagePair.parse("en-de")
PROMPT = "Rate this translation: {source} {translation}"
TEXTS = ["Der Zug.", "Ein Zug kommt heute nicht an.", "Nein"]


def request(text):
    return f'Rate this translation: "The train." "{text}"'


def by_hand(folder, text):
    """Each whole answer is read from the start, with no cache."""
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder)
    turns = [{"role": "user", "content": request(text)}]
    prompt = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    rows = [tokenizer(prompt).input_ids + tokenizer(f"Score: {n}").input_ids for n in range(101)]
    width = max(map(len, rows))
    ids = torch.tensor([row + [0] * (width - len(row)) for row in rows])
    with torch.inference_mode():
        picked = network(ids).logits[:, :-1].double().log_softmax(-1).gather(-1, ids[:, 1:, None])
    begins = [picked[n, : len(row) - 1].sum().exp().item() for n, row in enumerate(rows)]
    ends = [
        begins[n] - sum(begins[m] for m in range(101) if rows[m][:-1] == rows[n])
        for n in range(101)
    ]
    return [chance / sum(ends) for chance in ends]


def score(folder, texts=TEXTS, **options):
    settings, metric = ga_mt.Settings(llm_qe_prompt=PROMPT, **options), f"llm-qe:{folder}"
    sources = ["The train."] * len(texts)
    return ga_mt.score(texts, "en-de", [metric], sources=sources, settings=settings)[metric]


@pytest.mark.parametrize("model", ["chat", "chat_with_numbers", "gemma3"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_score_is_the_expectation(tiny, model, device):
    wanted = [sum(n * p for n, p in enumerate(by_hand(tiny(model), text))) for text in TEXTS]
    assert score(tiny(model), device=device).segments == pytest.approx(wanted, abs=1e-2)


@pytest.mark.parametrize(("model", "passes"), [("chat", 3), ("chat_with_numbers", 1)])
def test_a_batch_takes_few_passes(tiny, model, passes):
    rater, calls = Rater(str(tiny(model)), loader_for(), ["a", "b"]), []
    # This is how it runs on a GPU.
    rater._is_batched, rater._stepper = True, BatchStepper(rater.model.network, [], Compute("cpu"))
    with rater.model.network.register_forward_hook(lambda *_: calls.append(1)):
        found = rater.probabilities([*map(request, TEXTS)])
    assert len(calls) == passes
    for text, own in zip(TEXTS, found, strict=True):
        assert own == pytest.approx(by_hand(tiny(model), text), rel=1e-3)


def test_on_a_cpu_no_score_depends_on_the_other_texts(tiny):
    assert score(tiny("chat")).segments == [score(tiny("chat"), [t]).segments[0] for t in TEXTS]


def test_what_it_cannot_judge(tiny):
    with pytest.raises(ga_mt.GaMtError, match="no chat model"):
        score(tiny("gpt2"))
    with pytest.raises(ga_mt.GaMtError, match="too long for the judge"):
        score(tiny("gemma3"), ["Zug " * 400])


def test_it_shares_a_stage_with_the_operators_model():
    spec = parse_metric("llm-qe", ga_mt.Settings(llm="some/model"), PAIR)
    [stage] = group_into_stages([llm_spec("some/model", 1, is_served=False)], [spec])
    assert not stage.is_served and network_names([], stage.metrics) == ["some/model"]


def test_a_run_trusts_it_and_records_its_revision(tiny, tmp_path):
    model = str(tiny("chat"))
    settings = ga_mt.load_settings("consensus", trust=f"llm-qe:{model}", held_out=[f"llm:{model}"])
    given = {"candidates": [TEXTS], "references": [["Der Zug."]], "run_dir": tmp_path}
    [result] = ga_mt.translate(["The train."], "en-de", settings=settings, **given).results
    assert not result.failed and f"llm:{model}" in result.held_out
    assert json.loads((tmp_path / "run.json").read_text())["models"][model] != "served"
