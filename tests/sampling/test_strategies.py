from collections import Counter

import numpy as np
import pytest
import torch

from ga_mt import Settings
from ga_mt.sampling.decoding import Decoder, SpecialTokens
from ga_mt.sampling.strategies import Sentence, strategies_for


class TableModel:
    """`table` gives the next token's probabilities after each prefix; otherwise the text ends."""

    def __init__(self, table):
        self.table, self.rows = table, []

    def add(self, prompts):
        self.rows += [()] * len(prompts)
        return self.log_probs()[-len(prompts) :]

    def step(self, parents, tokens):
        pairs = zip(parents.tolist(), tokens.tolist(), strict=True)
        self.rows = [(*self.rows[parent], token) for parent, token in pairs]
        return self.log_probs(), torch.arange(len(parents))

    def clear(self):
        self.rows = []

    def log_probs(self):
        return torch.tensor([self.table.get(row, [1.0, 0, 0, 0]) for row in self.rows]).log()


def strategy(name, **options):
    return strategies_for(Settings(strategy=name, **options), ends=1)


def run(chosen, table):
    sentences, cpu = [Sentence([1], limit=5)], torch.device("cpu")
    [([found], _)] = Decoder(sentences, TableModel(table), chosen, SpecialTokens({0}), cpu).decode(
        0
    )
    return [tuple(hypothesis.tokens[:-1]) for hypothesis in found]


@pytest.mark.parametrize(
    ("name", "options", "kept"),
    [
        ("ancestral", {}, [0.05, 0.5, 0.15, 0.3]),
        ("ancestral", {"min_p": 0.5}, [0, 0.5, 0, 0.3]),
        ("ancestral", {"temperature": 0.5}, [0.05**2, 0.5**2, 0.15**2, 0.3**2]),
        ("epsilon", {"temperature": 0}, [0, 1, 0, 0]),
        ("top-k", {"top_k": 2}, [0, 0.5, 0, 0.3]),
        ("nucleus", {"top_p": 0.85}, [0, 0.5, 0.15, 0.3]),
        ("epsilon", {"epsilon": 0.2}, [0, 0.5, 0, 0.3]),
        ("epsilon", {"epsilon": 0.9}, [0, 0.5, 0, 0]),
    ],
)
def test_sampling_renormalises_what_the_cut_off_leaves(name, options, kept):
    counts = Counter(run(strategy(name, n=4000, **options), {(): [0.05, 0.5, 0.15, 0.3]}))
    shares = [counts[tokens] / 4000 for tokens in [(), (1,), (2,), (3,)]]
    assert shares == pytest.approx(np.array(kept) / sum(kept), abs=0.03)
    assert [share == 0 for share in shares] == [mass == 0 for mass in kept]


def test_greedy_search_misses_what_a_beam_finds():
    table = {(): [0, 0.6, 0.4, 0], (1,): [0, 0.4, 0.3, 0.3], (2,): [0, 1, 0, 0]}
    assert run(strategy("greedy"), table) == [(1, 1)]
    assert run(strategy("beam", n=2), table)[0] == (2, 1)


def test_diverse_groups_leave_a_token_once_its_penalty_outweighs_it():
    table = {(): [0, 0.6, 0.35, 0.05]}
    assert run(strategy("diverse-beam", n=3, diversity=0.7), table) == [(1,), (2,), (1,)]
    assert run(strategy("diverse-beam", n=3, diversity=0), table) == [(1,)] * 3


def test_the_regulariser_prefers_evenly_spread_surprisal():
    table = {(): [0, 0.3, 0.5, 0.2], (1,): [0, 1, 0, 0], (2,): [0, 0.55, 0.45, 0]}
    assert run(strategy("beam", n=3), table)[0] == (1, 1)
    assert run(strategy("uniform-beam", n=3, regulariser=0.5), table)[0] == (2, 1)


def test_the_first_samples_are_no_shorter_than_the_rest():
    lengths = list(map(len, run(strategy("ancestral", n=1000), {(): [0.5, 0.5, 0, 0]})))
    assert np.mean(lengths[:500]) == pytest.approx(np.mean(lengths[500:]), abs=0.1)
