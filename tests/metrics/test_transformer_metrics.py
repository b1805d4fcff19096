import shutil

import numpy as np
import pytest
import torch
import transformers

from ga_mt.segment import ScoringContext
from tests.tiny_models import ENCODER


def test_embedding_is_the_cosine_of_mean_states(tiny, load, example):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("xlmr"))
    network = transformers.AutoModel.from_pretrained(tiny("xlmr"))

    def cosine(*pair):
        a, b = (network(**tokenizer(t, return_tensors="pt"))[0][0].mean(0) for t in pair)
        return torch.cosine_similarity(a, b, dim=0).item()

    source, (a, b, c) = example.sources[0], example.candidates[0]
    segment, texts = ScoringContext.pseudo(source, [a, a, b]), [a, c, "Zug"]
    to_pool = [np.mean([cosine(text, other) for other in (a, a, b)]) for text in texts]
    to_source = [cosine(text, source) for text in texts]
    for name, expected in [("embedding", to_pool), ("embedding-source", to_source)]:
        scores = load(f"{name}:{tiny('xlmr')}").bind(segment)(texts)
        assert scores == pytest.approx(expected, abs=1e-5)


def test_an_encoders_last_norm_is_applied(tiny, load, tmp_path):
    """Under transformers 4, ModernBERT's list of layers ends before that norm."""
    folder = shutil.copytree(tiny("xlmr"), tmp_path / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = dict.fromkeys([f"{t}_token_id" for t in ("pad", "bos", "eos", "cls", "sep")], 1)
    config = transformers.ModernBertConfig(vocab_size=len(tokenizer), **ENCODER, **tokens)
    torch.manual_seed(0)
    network = transformers.ModernBertModel(config).eval().requires_grad_(False)
    network.final_norm.weight.normal_()
    network.save_pretrained(folder)
    a, b = (network(tokenizer.encode(t, return_tensors="pt"))[0][0].mean(0) for t in ("Zug", "Bus"))
    scores = load(f"embedding-source:{folder}").bind(ScoringContext("Bus"))(["Zug"])
    assert scores == pytest.approx([torch.cosine_similarity(a, b, dim=0).item()], abs=1e-5)


def test_bertscore_equals_the_bert_score_package(tiny, load, example):
    import bert_score

    def theirs(texts, references):
        return bert_score.score(texts, references, model_type=tiny("bert"), num_layers=3)[2].numpy()

    metric = load(f"bertscore:{tiny('bert')}")
    texts, references = [*example.candidates[0], "Zug"], example.candidates[1][:2]
    together = theirs(texts, [references] * len(texts))
    apart = np.mean([theirs(texts, [one] * len(texts)) for one in references], axis=0)
    assert metric.bind(ScoringContext("", tuple(references)))(texts) == pytest.approx(
        together, abs=1e-5
    )
    assert metric.bind(ScoringContext.pseudo("", references))(texts) == pytest.approx(
        apart, abs=1e-5
    )
    assert metric.bind(ScoringContext("", tuple(references)))([""]) == [0]


def test_fluency_is_the_language_models_own_loss(tiny, load):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("gpt2"))
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny("gpt2"))
    texts = ["Der Nachtzug fährt ab.", "Zug"]
    rows = [torch.tensor([[0, *tokenizer(text).input_ids]]) for text in texts]
    expected = [-network(row, labels=row).loss.item() for row in rows]
    scores = load(f"fluency:{tiny('gpt2')}").bind(ScoringContext(""))(texts)
    assert scores == pytest.approx(expected, abs=1e-4)
