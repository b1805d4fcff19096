import pytest
import torch
import transformers

from ga_mt.information.masked import MaskedLanguageModel
from ga_mt.models.compute import Compute


@pytest.fixture
def model(tiny):
    return MaskedLanguageModel(tiny("masked"), Compute("cpu"))


@pytest.fixture
def plain(tiny):
    network = transformers.AutoModelForMaskedLM.from_pretrained(tiny("masked"))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("masked"))
    return network.eval().requires_grad_(False), tokenizer


def test_a_phrase_is_read_one_word_at_a_time(model, plain):
    network, tokenizer = plain
    ids, expected = tokenizer("a b c d e f g").input_ids, 0
    for hidden in ([3], [4], [5]):
        masked = [tokenizer.mask_token_id if at in hidden else own for at, own in enumerate(ids)]
        probabilities = network(torch.tensor([masked])).logits[0].softmax(-1)
        expected -= sum(torch.log2(probabilities[at, ids[at]]).item() for at in hidden)
    phrases = [("a b ", "c d e", " f g"), ("", " ", "")]
    assert model.phrase_bits(phrases) == pytest.approx([expected, 0], abs=1e-3)


def test_aligning_reads_a_middle_layer_and_leaves_the_model_whole(model, plain):
    network, tokenizer = plain
    before = model.phrase_bits([("a ", "b", " c")])
    [found] = model.align([("a b c", "d e")])
    states = []
    for text in ("a b c", "d e"):
        inputs = tokenizer(text, return_tensors="pt")
        layers = network(**inputs, output_hidden_states=True).hidden_states
        states.append(layers[2 * (len(layers) - 1) // 3][0, 1:-1])
    expected = torch.cosine_similarity(states[0][:, None], states[1][None], dim=-1)
    assert found.similarity == pytest.approx(expected.numpy(), abs=1e-4)
    assert model.phrase_bits([("a ", "b", " c")]) == before
