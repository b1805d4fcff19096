import os

import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from ga_mt import InputError, load_settings
from ga_mt.inference.stages import Stage, sampler_spec
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.runner.cluster.placement import Allocation, Memory, check_memory, estimate_memory, place
from ga_mt.runner.cluster.session import usable_cpus
from ga_mt.runner.executors import choose_ray

WORK = {"sampler": 100, "comet": 20, "held-out": 2, "surprisal": 1}


def test_most_gpus_go_to_the_slowest_stage():
    assert place(WORK, 32, 8, load_settings()) == {
        "sampler": Allocation(6, 1),
        "comet": Allocation(1, 1),
        "held-out": Allocation(1, 0.5),
        "surprisal": Allocation(1, 0.5),
        "search": Allocation(16),
    }


@given(st.lists(st.floats(1, 1e12), min_size=1, max_size=9), st.integers(1, 16))
def test_a_default_plan_always_fits_and_wastes_little(work, gpus):
    stages = place(dict(enumerate(work)), 8, gpus, load_settings())
    assert gpus - 1 < sum(role.gpus for role in stages.values()) <= gpus


def test_overrides_hold():
    settings = load_settings(replicas="sampler=2", gpu_share="sampler=0.5,surprisal=0", workers=3)
    stages = place(WORK, 32, 4, settings)
    assert (stages["sampler"], stages["surprisal"].gpus, stages["search"]) == (
        Allocation(2, 0.5),
        0,
        Allocation(3),
    )


def test_on_cpus_workers_multiply_the_slowest_stage():
    stages = place(WORK, 8, 0, load_settings(workers=4))
    assert (stages["sampler"], stages["comet"]) == (Allocation(4, 0, 2), Allocation(1, 0, 1))


@pytest.mark.parametrize(
    ("gpus", "options", "message"),
    [
        (2, {"replicas": "sampler=3", "gpu_share": "sampler=0.6"}, "needs 3 GPUs .sampler 3 x 0.6"),
        (0, {"gpu_share": "comet=1"}, "needs 1 GPUs.*0 can be used"),
        (0, {"device": "cuda"}, "no GPU"),
        (0, {"workers": 500}, "too many for 4 CPUs"),
    ],
)
def test_a_plan_that_cannot_fit_says_why(gpus, options, message):
    with pytest.raises(InputError, match=f"does not fit.*{message}"):
        place(WORK, 4, gpus, load_settings(**options))


@pytest.mark.parametrize(
    ("gpus", "options", "choice"),
    [
        (2, {}, "local"),
        (1, {}, "off"),
        (2, {"ray": "none"}, "off"),
        (2, {"device": "cuda:1"}, "off"),
        (2, {"preset": "consensus"}, "off"),
        (0, {"workers": 2}, "local"),
    ],
)
def test_when_ray_is_the_default(monkeypatch, gpus, options, choice):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    pair, settings = LanguagePair.parse("en-de"), load_settings(**options)
    assert choose_ray(TranslationJob.from_settings(pair, settings, has_candidates=True)) == choice


@given(st.lists(st.floats(1e8, 15e9), min_size=1, max_size=6), st.integers(1, 8))
def test_every_actor_holds_enough_of_a_gpu_or_the_plan_is_refused(sizes, gpus):
    needs = {str(at): size for at, size in enumerate(sizes)}
    try:
        stages = place(dict.fromkeys(needs, 1), 8, gpus, load_settings(), Memory(16e9, needs))
    except InputError as error:
        assert len(sizes) > gpus and "GB, on" in str(error)
    else:
        assert all(stages[name].gpu_share * 16e9 >= size for name, size in needs.items())


def test_a_model_that_no_gpu_holds_is_refused():
    with pytest.raises(InputError, match=r"sampler 30.0 GB, on a GPU of 24.0 GB; try --dtype"):
        place({"sampler": 1}, 8, 4, load_settings(), Memory(24e9, {"sampler": 30e9}))


def test_memory_is_guessed_from_the_weights_and_the_precision(tiny):
    stage = Stage((sampler_spec(tiny("chat"), 5),))
    count = transformers.AutoModelForCausalLM.from_pretrained(tiny("chat")).num_parameters()
    half = load_settings(dtype="bfloat16")
    assert 2 * count < estimate_memory(stage, half) < 2.5 * count
    check_memory([stage], 1, 1e9, half)
    with pytest.raises(InputError, match="one GPU"):
        check_memory([stage], 1, 5e8, half)


def test_ray_plans_for_the_cpus_that_this_process_may_use(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3}, raising=False)
    assert usable_cpus() == 1


@pytest.mark.parametrize(("gpu", "room"), [(24e9, 2e9), (12e9, 1e9)])
def test_a_plan_leaves_each_actor_room_for_its_batches(gpu, room):
    needs = {"comet": 5e9, "surprisal": 2.2e9}
    stages = place({"comet": 99, "surprisal": 1}, 8, 1, load_settings(), Memory(gpu, needs))
    assert all(stages[name].gpu_share * gpu >= need + 5e8 + room for name, need in needs.items())
