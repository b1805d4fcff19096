import json
import re
import shutil

import pytest
import sentencepiece
import torch
import transformers as hf

import ga_mt
from metrics import bleurt
from tests import tiny_models

REFERENCES = ["Die Brücke ist gesperrt.", "Wir treffen uns um neun.", "Ja.", "zu lang " * 200]
TRANSLATIONS = ["Die Brücke ist zu.", "Wir sehen uns morgen früh um neun.", "", "die ist " * 300]


def cut(reference, translation, room):
    reference, translation = list(reference), list(translation)
    while len(reference) + len(translation) > room:
        max(translation, reference, key=len).pop()
    return reference, translation


def one_by_one(network, encode, first, separator, limit):
    scores = []
    for texts in zip(REFERENCES, TRANSLATIONS, strict=True):
        reference, translation = cut(*map(encode, texts), limit - 3)
        ids = [first, *reference, separator, *translation, separator]
        types = [0] * (len(reference) + 2) + [1] * (len(translation) + 1)
        output = network(torch.tensor([ids]), token_type_ids=torch.tensor([types]))
        scores.append(output.logits.item())
    return scores


@pytest.fixture(scope="module")
def bleurt_20(tmp_path_factory):
    """A RemBERT, saved with the files and weight names of lucadiliello/BLEURT-20."""
    folder = tmp_path_factory.mktemp("bleurt")
    with (folder / "spm.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(tiny_models.corpus()),
            model_writer=file,
            vocab_size=150,
            user_defined_symbols=["[CLS]", "[SEP]"],
            minloglevel=2,
            num_threads=1,
        )
    shape = {"vocab_size": 150, **tiny_models.ENCODER}
    torch.manual_seed(0)
    config = hf.RemBertConfig(input_embedding_size=8, num_labels=1, **shape)
    network = hf.RemBertForSequenceClassification(config).eval()
    weights = {"bleurt.embeddings.position_ids": torch.arange(512)[None]}
    for name, weight in network.state_dict().items():
        renamed = name.replace("rembert.", "bleurt.").replace("hidden_mapping_in", "projection")
        weights[renamed] = weight
    torch.save(weights, folder / "pytorch_model.bin")
    settings = {"model_type": "bleurt", "embedding_size": 8, **shape}
    (folder / "config.json").write_text(json.dumps(settings))
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "spm.model"))
    return folder, one_by_one(network, pieces.encode, pieces["[CLS]"], pieces["[SEP]"], 512)


@pytest.fixture(scope="module")
def bleurt_128(tmp_path_factory, tiny):
    """A plain BERT classifier, like Elron/bleurt-base-128."""
    folder = tmp_path_factory.mktemp("bleurt") / "bleurt-tiny-128"
    words = hf.AutoTokenizer.from_pretrained(tiny("bert"))
    config = hf.BertConfig(vocab_size=len(words), num_labels=1, **tiny_models.ENCODER)
    tiny_models.save(folder, words, hf.BertForSequenceClassification, config)
    network = hf.AutoModelForSequenceClassification.from_pretrained(folder)

    def encode(text):
        return words.encode(text, add_special_tokens=False)

    return folder, one_by_one(network, encode, words.cls_token_id, words.sep_token_id, 128)


def load(folder, *flags):
    return bleurt.Bleurt(bleurt.parse(["--model", str(folder), *flags]))


@pytest.mark.parametrize("checkpoint", ["bleurt_20", "bleurt_128"])
def test_scores_equal_a_plain_computation(plugin, request, caplog, checkpoint):
    folder, expected = request.getfixturevalue(checkpoint)
    name = plugin("bleurt", "--model", folder)
    references = [[text] for text in REFERENCES]
    [result] = ga_mt.score(TRANSLATIONS, "en-de", [name], references=references).values()
    assert len({round(score, 3) for score in expected}) == 4
    assert list(result.segments) == pytest.approx(expected, abs=1e-5)
    assert f"BLEURT|model:{folder}" in result.signature
    assert re.findall(r"segment (\d): a text is past the token limit", caplog.text) == ["4"]


@pytest.mark.parametrize("room", [6, 7])
def test_the_longer_text_is_cut_first(bleurt_128, room):
    scorer = load(bleurt_128[0], "--max-length", str(room + 3))
    for left in range(10):
        for right in range(10):
            row = scorer.encode({"reference": "a " * left, "translation": "e " * right})
            kept = (row.second_text_at - 2, len(row.ids) - row.second_text_at - 1)
            assert kept == tuple(map(len, cut(range(left), range(right), room)))
            assert row.truncated == (left + right > room)


def test_a_missing_model_is_reported(plugin, tmp_path):
    name = plugin("bleurt", "--model", tmp_path / "absent")
    with pytest.raises(ga_mt.GaMtError, match=r"reported: cannot load .*found no config\.json"):
        ga_mt.score(["Ja."], "en-de", [name], references=[["Ja."]])


def test_an_encoder_without_the_head_is_refused(tiny):
    with pytest.raises(ValueError, match=r"lacks \d+ of its weights"):
        load(tiny("bert"))


def test_weights_beyond_the_config_are_refused(bleurt_20, tmp_path):
    path = shutil.copytree(bleurt_20[0], tmp_path / "copy") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(ValueError, match=r"such as bert\.encoder\.layer\.2"):
        load(path.parent)


def test_a_limit_beyond_the_positions_is_refused(bleurt_20):
    with pytest.raises(ValueError, match="from 4 to 512"):
        load(bleurt_20[0], "--max-length", "513")
