"""Each public function against the command that it stands for."""

import asyncio
import gc
import inspect
import json
import shutil
import weakref
from pathlib import Path

import pytest
import safetensors.torch
import torch
import transformers

import ga_mt
from ga_mt.cli.parser import COMMANDS


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@ga_mt.metric(higher_is_better=False, scale=100, needs=[])
def length(samples):
    return [len(sample["translation"]) for sample in samples]


@pytest.mark.parametrize("name", [*COMMANDS, "load_settings", "metric"])
def test_every_command_has_a_function_that_explains_its_arguments(name):
    function = getattr(ga_mt, name)
    assert name in ga_mt.__all__
    assert all(
        f"{argument}: " in function.__doc__ for argument in inspect.signature(function).parameters
    )


def test_sample_and_entropy(cli, example, tiny):
    settings = ga_mt.Settings(model=tiny("marian"), n=3, entropy_samples=4)
    inputs = "-s", example.source, "-l", "en-de", "--model", tiny("marian")
    rows = ga_mt.sample(example.sources, "en-de", settings=settings)
    printed = json_lines(cli("sample", *inputs, "-n", 3, "--format", "jsonl").out)
    texts = [[c["text"] for c in record["candidates"]] for record in printed]
    assert [[c.text for c in row] for row in rows] == texts

    human = {str(example.reference): [row[0] for row in example.references]}
    found = ga_mt.entropy(example.sources, "en-de", translations=human, settings=settings)
    printed = cli("entropy", *inputs, "-t", example.reference, "--entropy-samples", 4).out
    assert found.records == json_lines(printed)


def test_surprisal_and_compare(cli, example, tiny):
    settings = ga_mt.Settings(lm=tiny("gpt2"))
    printed = cli("surprisal", example.source, "--lm", tiny("gpt2")).out
    assert ga_mt.surprisal(example.sources, settings=settings).records == json_lines(printed)

    machine = {"a.de": [row[0] for row in example.candidates]}
    found = ga_mt.compare(example.sources, "en-de", translations=machine, settings=settings)
    inputs = "-s", example.source, "-l", "en-de", "-t", example.systems[0], "--lm", tiny("gpt2")
    assert found == json.loads(cli("compare", *inputs, "--json").out)


def test_other_formats_give_the_same_figures_as_plain_text(cli, example, tiny, write):
    pairs = zip(example.sources, example.references, strict=True)
    both = write("set.jsonl", *(json.dumps({"source": s, "references": r}) for s, r in pairs))
    lm, plain = ("--lm", tiny("gpt2")), ("-s", example.source, "-l", "en-de")
    assert cli("surprisal", both, *lm).out == cli("surprisal", example.source, *lm).out

    def only(text, key):
        [value] = json.loads(text.splitlines()[0])[key].values()
        return value

    for command, flag, flags in (
        ("compare", "-r", [*lm, "--json"]),
        ("entropy", "-t", ["--model", tiny("marian"), "--entropy-samples", 3]),
    ):
        expected = only(cli(command, *plain, flag, example.reference, *flags).out, "translations")
        assert only(cli(command, "-s", both, "-l", "en-de", *flags).out, "translations") == expected


def test_shards_merge_and_report(cli, example):
    given = {"candidates": example.candidates, "settings": ga_mt.Settings()}
    for shard in "12":
        ga_mt.translate(example.sources, "en-de", **given, shard=f"{shard}/2", run_dir=shard)
    merged = ga_mt.merge(["1", "2"], run_dir="whole")
    assert merged.results == ga_mt.translate(example.sources, "en-de", **given).results
    assert example.sources[0] in ga_mt.report("whole").read_text("utf-8")


def test_a_function_works_wherever_a_name_does(example, tiny):
    sources, candidates = example.sources, example.candidates
    given = {"candidates": candidates, "references": example.references}
    shortest = [min(texts, key=len) for texts in candidates]

    def translate(**options):
        return ga_mt.translate(sources, "en-de", **given, settings=ga_mt.Settings(**options))

    assert translate(fitness={length: 1}, floor=None, generations=0).outputs == shortest
    judged = translate(held_out=length)
    mean = sum(map(len, judged.outputs)) / 5
    assert judged.summary["held_out"]["length"]["output"] == pytest.approx(mean)
    assert all(len(r.output) <= len(r.reranked) for r in translate(veto=length).results)
    assert ga_mt.score(["abc"], "en-de", [length])["length"].segments == [3]

    attack = ga_mt.attack(sources, "en-de", **given, target=length, held_out="chrf")
    assert len(attack.successes) == 5
    assert ga_mt.challenge(attack, "en-de", [length]).accuracy["length"]["all"]["accuracy"] == 0

    start = ga_mt.Settings(fitness={length: 1, "chrf": 1})
    tuning = ga_mt.tune(sources, "en-de", **given, settings=start, trials=2, objective=[length])
    assert {comparison.metric for comparison in tuning.comparisons} == {"length"}
    assert len(ga_mt.translate(sources, "en-de", **given, settings=tuning.settings).outputs) == 5

    settings = ga_mt.Settings(lm=tiny("gpt2"))
    found = ga_mt.compare(
        sources, "en-de", translations={"a": shortest}, quality=length, settings=settings
    )
    assert found["thresholds"][0]["threshold"] == -max(map(len, shortest))


def test_two_metrics_with_one_name_are_refused(example):
    declare = ga_mt.metric(higher_is_better=True, scale=1, needs=[])
    one, other = declare(lambda samples: [0]), declare(lambda samples: [1])
    with pytest.raises(ga_mt.InputError, match="one name"):
        ga_mt.load_settings(fitness={one: 1, other: 1})
    with pytest.raises(ga_mt.InputError, match="two different metrics are called <lambda>"):
        ga_mt.translate(["a"], "en-de", settings=ga_mt.Settings(fitness=one, held_out=other))
    with pytest.raises(ga_mt.InputError, match="must declare"):
        ga_mt.score(["a"], "en-de", [len])


def test_a_second_call_loads_nothing_until_the_models_are_freed(
    example, tiny, tiny_comet, monkeypatch
):
    joint = tiny_comet("UnifiedMetric")
    fitness = {f"comet:{tiny_comet()}": 1, f"comet:{joint}": 1, f"embedding:{tiny('xlmr')}": 1}
    settings = ga_mt.Settings(
        **{"model": tiny("t5"), "n": 2, "lm": tiny("gpt2"), "generations": 1},
        **{"fitness": fitness, "held_out": f"bertscore:{tiny('bert')}"},
    )
    ga_mt.free_models()
    built, construct = [], transformers.PreTrainedModel.__init__

    def counting(self, *arguments, **options):
        built.append(weakref.ref(self))
        construct(self, *arguments, **options)

    monkeypatch.setattr(transformers.PreTrainedModel, "__init__", counting)
    options = {"references": example.references[:2], "settings": settings}
    first = ga_mt.translate(example.sources[:2], "en-de", **options)
    count = len(built)
    ga_mt.sample(example.sources[:1], "en-de", settings=settings)
    ga_mt.surprisal(example.sources, settings=settings)
    ga_mt.score(["Zug"], "en-de", list(fitness), sources=["train"], references=[["Bahn"]])
    assert ga_mt.translate(example.sources[:2], "en-de", **options) == first
    assert len(built) == count >= 6

    ga_mt.free_models()
    gc.collect()
    assert not any(model() for model in built)


def test_a_model_that_changed_on_disk_is_loaded_again(cli, tiny):
    weights = Path(shutil.copytree(tiny("gpt2"), "lm"), "model.safetensors")
    before = ga_mt.surprisal(["It rains."], settings=ga_mt.Settings(lm="lm")).records
    tensors = {k: torch.rand_like(v) for k, v in safetensors.torch.load_file(weights).items()}
    weights.unlink()
    safetensors.torch.save_file(tensors, weights, {"format": "pt"})
    assert ga_mt.surprisal(["It rains."], settings=ga_mt.Settings(lm="lm")).records != before


def test_it_runs_inside_an_event_loop_as_in_a_notebook(example):
    async def cell():
        settings = ga_mt.Settings(fitness=length, floor=None, generations=0)
        return ga_mt.translate(["Yes"], "en-de", candidates=[["Jawohl", "Ja"]], settings=settings)

    assert asyncio.run(cell()).outputs == ["Ja"]
