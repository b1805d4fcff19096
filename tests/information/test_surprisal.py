import math

import pytest
import tokenizers
import torch
import transformers

from ga_mt.information.surprisal import LanguageModel
from ga_mt.models.compute import Compute


def test_a_uniform_model_gives_every_word_the_same_bits(tmp_path):
    vocabulary = {token: at for at, token in enumerate(["<s>", *"abcdefg"])}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="g"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    tokenizer.save_pretrained(tmp_path)
    network = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(vocab_size=8, n_positions=16, n_embd=8, n_layer=1, n_head=1)
    )
    network.lm_head.weight.data.zero_()
    network.save_pretrained(tmp_path)
    [profile] = LanguageModel(str(tmp_path), Compute("cpu")).profiles(["a b c"])
    assert (profile.words, profile.bits) == (["a", "b", "c"], pytest.approx([3, 3, 3]))


def test_the_boundary_correction_done_by_hand(tiny):
    model = LanguageModel(tiny("gpt2"), Compute("cpu"))
    tokenizer, network = model.model.tokenizer, model.model.network
    marked = [i for piece, i in tokenizer.get_vocab().items() if piece[0] in "ĠĊĉ"]

    def following(ids):
        return network(torch.tensor([[0, *ids]])).logits[0, -1].softmax(-1)

    expected, ids = [], []
    for word in ["Der", " Nachtzug,", " ja."]:
        before = following(ids)
        probability = 1 / (before[[0, *marked]].sum() if ids else 1 - before[marked].sum())
        for token in tokenizer(word).input_ids:
            probability *= following(ids)[token]
            ids.append(token)
        expected.append(-math.log2(probability * following(ids)[[0, *marked]].sum()))
    profile = model.profiles(["Ein viel längerer Satz steht daneben.", "Der Nachtzug, ja."])[1]
    assert profile.words == ["Der", "Nachtzug,", "ja."]
    assert profile.bits == pytest.approx(expected, abs=1e-3)


def test_text_past_the_window_keeps_every_word(tiny, example):
    model = LanguageModel(tiny("gpt2"), Compute("cpu"))
    text = " ".join(example.sources)
    long, short, chinese, blank = model.profiles([text, example.sources[0], "我喝茶", " "])
    assert long.words == text.split()
    assert long.bits[: len(short.bits)] == pytest.approx(short.bits, abs=1e-3)
    assert (chinese.words, blank.words) == (["我", "喝", "茶"], [])


def test_int8_is_the_same_whether_it_is_named_or_the_default(tiny):
    named = LanguageModel(tiny("gpt2"), Compute("cpu", dtype="int8"))
    default = LanguageModel(tiny("gpt2"), Compute("cpu").with_kernel("int8"))
    assert named.profiles(["Der Nachtzug"]) == default.profiles(["Der Nachtzug"])
    # A blank text's score is read from the start token's states alone.
    exact = LanguageModel(tiny("gpt2"), Compute("cpu")).mean_logprobs([""])
    assert named.mean_logprobs([""]) == pytest.approx(exact, abs=1e-5)
