import copy
import math
import statistics

import pytest
import torch

from ga_mt.languages import LanguagePair
from ga_mt.training import TrainingOptions
from ga_mt.training.fine_tuning import load_translator
from ga_mt.training.objective import PADDING, PredictiveModel, contrast, info_nce
from ga_mt.training.pairs import Encoding

PAIRS = [("The train is late.", "Der Zug hat heute Verspätung."), ("Yes, it is", "Ja")]


@pytest.fixture
def build(tiny):
    def model_and_batch(family="t5", **objective):
        loaded = load_translator(tiny(family))
        frozen = copy.deepcopy(loaded.network)
        model = PredictiveModel(
            loaded.network, frozen, TrainingOptions(steps=1, **objective)
        ).eval()
        torch.manual_seed(1)
        with torch.no_grad():
            model.matrices.normal_(std=0.3)
            for weight in frozen.parameters():
                weight.add_(0.05 * torch.randn_like(weight))
        encoding = Encoding(loaded, LanguagePair.parse("en-de"), None)
        return model, encoding.batch(encoding.encode(PAIRS))

    return model_and_batch


def test_two_states_by_hand():
    # Normalised, these are (1, -1) and (-1, 1), so a score is +-(2 + 1) / sqrt(2).
    states = torch.tensor([[[9.0, 1.0], [0.0, 8.0], [5.0, 5.0]]])
    futures = torch.tensor([[[7.0, 7.0], [6.0, 0.0], [1.0, 9.0]]])
    matrix, is_token = torch.diag(torch.tensor([2.0, 1.0])), torch.ones(1, 3, dtype=torch.bool)
    losses = info_nce(contrast(states, futures, is_token, matrix, offset=1, span=1))
    assert losses.tolist() == pytest.approx([math.log(1 + math.exp(-6 / 2**0.5))] * 2, abs=1e-6)


def normalised(vector):
    return (vector - vector.mean()) / (vector.var(unbiased=False) + 1e-5).sqrt()


@pytest.mark.parametrize("family", ["t5", "marian", "m2m100"])
@pytest.mark.parametrize(("offsets", "layer", "span"), [((1, 3), -1, 1), ((2,), 1, 3)])
@torch.no_grad()
def test_the_loss_is_the_sum_over_unpadded_sentences(build, family, offsets, layer, span):
    model, batch = build(family, weight=0.7, offsets=offsets, layer=layer, span=span)
    surprisals, sentences = [], []
    for source, mask, labels in zip(
        batch["input_ids"], batch["attention_mask"], batch["labels"], strict=True
    ):
        labels = labels[labels != PADDING]
        own, frozen = (
            network(source[mask == 1][None], labels=labels[None], output_hidden_states=True)
            for network in (model.network, model.frozen)
        )
        surprisals += [-own.logits[0, t].log_softmax(0)[y].item() for t, y in enumerate(labels)]
        sentences.append([output.decoder_hidden_states[layer][0] for output in (own, frozen)])
    terms = []
    for k, matrix in zip(offsets, model.matrices, strict=True):
        pairs = [
            (normalised(states[t]), normalised(futures[t + k : t + k + span].mean(0)))
            for states, futures in sentences
            for t in range(len(states) - k - span + 1)
        ]
        losses = []
        for at, (state, _) in enumerate(pairs):
            f = [math.exp(target @ matrix @ state / 4) for _, target in pairs]
            losses.append(-math.log(f[at] / sum(f)))
        terms.append(statistics.mean(losses))
    expected = statistics.mean(surprisals) + 0.7 * statistics.mean(terms)
    assert model(**batch)["loss"].item() == pytest.approx(expected, rel=1e-4)


def test_the_frozen_model_gets_no_gradient_and_no_dropout(build):
    model, batch = build(weight=1.0)
    model.train()(**batch)["loss"].backward()
    assert all(weight.grad is None for weight in model.frozen.parameters())
    assert model.network.training
    assert not any(layer.training for layer in model.frozen.modules())
    assert model.matrices.grad.abs().sum(dim=(1, 2)).all()


@pytest.mark.parametrize("span", [1, 2])
def test_padding_changes_nothing(build, span):
    model, batch = build(weight=1.0, span=span)
    fillers = {"input_ids": 7, "attention_mask": 0, "decoder_input_ids": 9, "labels": PADDING}
    wider = {n: torch.nn.functional.pad(ids, (0, 5), value=fillers[n]) for n, ids in batch.items()}
    losses = [model(**inputs)["loss"] for inputs in (batch, wider)]
    assert losses[1].item() == pytest.approx(losses[0].item(), rel=1e-5)
    weights = [model.matrices, model.network.shared.weight]
    narrow, wide = (torch.autograd.grad(loss, weights) for loss in losses)
    torch.testing.assert_close(wide, narrow, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("objective", [{"weight": 0}, {"weight": 1.0, "offsets": (500,)}])
def test_weight_0_or_no_future_gives_the_plain_loss(build, objective):
    model, batch = build(**objective)
    plain = model.network(batch["input_ids"], batch["attention_mask"], labels=batch["labels"]).loss
    assert model(**batch)["loss"].item() == plain.item()
