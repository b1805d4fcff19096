import pytest
import torch
from ga_mt.runner.plan import Plan
from ga_mt.runner.pools import choose_ray
from hypothesis import given
from hypothesis import strategies as st

from ga_mt import InputError, load_settings
from ga_mt.languages import LanguagePair
from ga_mt.runner.cluster.placement import Role, place

WORK = {"sampler": 100, "comet": 20, "held-out": 2, "surprisal": 1}


def test_most_gpus_go_to_the_slowest_stage():
    assert place(WORK, 32, 8, load_settings()).roles == {
        "sampler": Role(6, 1),
        "comet": Role(1, 1),
        "held-out": Role(1, 0.5),
        "surprisal": Role(1, 0.5),
        "search": Role(16),
    }


@given(st.lists(st.floats(1, 1e12), min_size=1, max_size=9), st.integers(1, 16))
def test_a_default_plan_always_fits_and_wastes_little(work, gpus):
    roles = place(dict(enumerate(work)), 8, gpus, load_settings()).roles
    assert gpus - 1 < sum(role.gpus for role in roles.values()) <= gpus


def test_overrides_hold():
    settings = load_settings(replicas="sampler=2", gpu_share="sampler=0.5,surprisal=0", workers=3)
    roles = place(WORK, 32, 4, settings).roles
    assert (roles["sampler"], roles["surprisal"].gpus, roles["search"]) == (
        Role(2, 0.5),
        0,
        Role(3),
    )


def test_on_cpus_workers_multiply_the_slowest_stage():
    roles = place(WORK, 8, 0, load_settings(workers=4)).roles
    assert (roles["sampler"], roles["comet"]) == (Role(4, 0, 2), Role(1, 0, 1))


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
    assert choose_ray(Plan.for_translation(pair, settings, has_candidates=True)) == choice
