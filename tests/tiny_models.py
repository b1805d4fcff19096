"""Tiny checkpoints of the real model classes, with random weights. Nothing is downloaded."""

import io
import json
from functools import cache
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
import torch
import transformers as hf
import yaml
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_TAGS

EXAMPLES = Path(__file__).parents[1] / "examples"
LAYERS = {"encoder_layers": 1, "decoder_layers": 2, "d_model": 16, "max_position_embeddings": 256}
WIDTHS = {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "init_std": 0.4}
HEADS = {"encoder_attention_heads": 2, "decoder_attention_heads": 2}
ENCODER = {
    "hidden_size": 16,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.3,
}


def corpus():
    paths = sorted([*EXAMPLES.glob("source.en"), *EXAMPLES.glob("systems/*.de")])
    return [line for path in paths for line in path.read_text("utf-8").splitlines()]


@cache
def _piece_model(t5):
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1} if t5 else {}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*corpus(), "translate English to German: 0123456789 xyzqj!?"]),
        model_writer=model,
        vocab_size=150,
        character_coverage=1.0,
        minloglevel=2,
        num_threads=1,
        **ids,
    )
    return model.getvalue()


def pieces(folder, t5=False):
    path = folder / "trained.spm"
    path.write_bytes(_piece_model(t5))
    return str(path)


def _from_pieces(folder, tokenizer_class, t5=False, **options):
    """Only transformers 4 takes a SentencePiece file in a tokeniser's constructor."""
    Path(pieces(folder, t5)).rename(folder / tokenizer_class.vocab_files_names["vocab_file"])
    return tokenizer_class.from_pretrained(folder, **options)


def _vocabulary(folder, first, last=()):
    processor = sentencepiece.SentencePieceProcessor(model_proto=_piece_model(False))
    tokens = [*first, *map(processor.id_to_piece, range(3, len(processor))), *last]
    path = folder / "trained.json"
    path.write_text(json.dumps({token: at for at, token in enumerate(tokens)}))
    return str(path)


def save(folder, tokenizer, model_class, config):
    torch.manual_seed(0)
    model = model_class(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def _save_translator(folder, tokenizer, model_class, config):
    """A random model never stops, so its last norm is tilted towards the end token."""
    torch.manual_seed(0)
    model = model_class(config).eval()
    with torch.no_grad():
        head = model.get_output_embeddings().weight
        states = []
        model.get_output_embeddings().register_forward_pre_hook(lambda _, x: states.append(x[0]))
        ids = torch.randint(4, 100, (16, 12))
        inputs = {"decoder_input_ids": ids} if config.is_encoder_decoder else {}
        level = model(input_ids=ids, **inputs).logits.logsumexp(-1).mean() - 2.5
        mean = states[0].mean(dim=(0, 1))
        head[tokenizer.eos_token_id] = mean * level / mean.dot(mean)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def marian(folder, tags=()):
    vocabulary = _vocabulary(folder, ["</s>", "<unk>"], [*tags, "<pad>"])
    tokenizer = hf.MarianTokenizer(pieces(folder), pieces(folder), vocabulary)
    pad = tokenizer.pad_token_id
    config = hf.MarianConfig(
        vocab_size=pad + 1,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        forced_eos_token_id=None,
        **LAYERS | WIDTHS | HEADS,
    )
    return _save_translator(folder, tokenizer, hf.MarianMTModel, config)


def marian_multilingual(folder):
    return marian(folder, [">>fra<<", ">>deu<<"])


def _m2m(folder, tokenizer, size):
    config = hf.M2M100Config(vocab_size=size, **LAYERS | WIDTHS | HEADS)
    return _save_translator(folder, tokenizer, hf.M2M100ForConditionalGeneration, config)


def nllb(folder):
    tokenizer = _from_pieces(folder, hf.NllbTokenizer, additional_special_tokens=NLLB_TAGS)
    return _m2m(folder, tokenizer, len(tokenizer))


def m2m100(folder):
    vocabulary = _vocabulary(folder, ["<s>", "<pad>", "</s>", "<unk>"])
    return _m2m(folder, hf.M2M100Tokenizer(vocabulary, pieces(folder)), 251)


def mbart50(folder):
    tokenizer = _from_pieces(folder, hf.MBart50Tokenizer)
    config = hf.MBartConfig(
        vocab_size=len(tokenizer),
        decoder_start_token_id=2,
        forced_eos_token_id=None,
        **LAYERS | WIDTHS | HEADS,
    )
    return _save_translator(folder, tokenizer, hf.MBartForConditionalGeneration, config)


def pegasus(folder):
    """An architecture whose rows the sampler cannot mix."""
    tokenizer = _from_pieces(folder, hf.T5TokenizerFast, t5=True, extra_ids=0, model_max_length=256)
    config = hf.PegasusConfig(vocab_size=len(tokenizer), **LAYERS | WIDTHS | HEADS)
    return _save_translator(folder, tokenizer, hf.PegasusForConditionalGeneration, config)


def madlad(folder):
    return t5(folder, ["<2de>", "<2fr>", "<2zh_Hant>"])


def t5(folder, tags=()):
    tokenizer = _from_pieces(folder, hf.T5TokenizerFast, t5=True, extra_ids=0, model_max_length=256)
    tokenizer.add_tokens(list(tags))
    config = hf.T5Config(
        vocab_size=len(tokenizer),
        d_model=16,
        d_kv=8,
        d_ff=32,
        num_layers=2,
        num_heads=2,
        decoder_start_token_id=0,
        tie_word_embeddings=False,
        task_specific_params={"translation_en_to_de": {"prefix": "translate English to German: "}},
    )
    return _save_translator(folder, tokenizer, hf.T5ForConditionalGeneration, config)


def metricx(folder, mean=12.0, spread=2.0):
    """An mT5 whose score is tilted to lie about `mean`, since a random one is mostly clamped."""
    tokenizer = _from_pieces(
        folder, hf.T5TokenizerFast, t5=True, extra_ids=0, add_prefix_space=True
    )
    torch.manual_seed(0)
    config = hf.MT5Config(d_model=8, d_kv=4, d_ff=16, num_layers=1, num_heads=2)
    model = hf.MT5ForConditionalGeneration(config).eval()
    # transformers 5 ties a new mT5's output layer to its embeddings, unlike a published one's.
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach().clone())
    with torch.no_grad():
        inputs = tokenizer(corpus(), padding=True, return_tensors="pt")
        start = torch.zeros((len(inputs.input_ids), 1), dtype=torch.long)
        output = model(**inputs, decoder_input_ids=start, output_hidden_states=True)
        centre = output.decoder_hidden_states[-1].mean(dim=(0, 1))
        row = model.lm_head.weight[250089]
        row *= spread
        row += centre * (mean - row.dot(centre)) / centre.dot(centre)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _byte_pairs():
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(corpus(), 330, special_tokens=["<|end|>"], show_progress=False)
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, bos_token="<|end|>", eos_token="<|end|>"
    )


def chat(folder, words=()):
    tokenizer = _byte_pairs()
    tokenizer.add_tokens(list(words))
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}Answer:"
    config = hf.LlamaConfig(vocab_size=len(tokenizer), bos_token_id=0, eos_token_id=0, **ENCODER)
    return _save_translator(folder, tokenizer, hf.LlamaForCausalLM, config)


def chat_with_numbers(folder):
    return chat(folder, [f" {number}" for number in range(101)])


def gemma3(folder):
    """Multimodal, with sliding windows, and with a turn's end that is not the end token."""
    tokenizer = _byte_pairs()
    tokenizer.add_special_tokens({"additional_special_tokens": ["<end_of_turn>"]})
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<end_of_turn>\n{% endfor %}A:"
    text = ENCODER | {"num_key_value_heads": 1, "head_dim": 8, "max_position_embeddings": 300}
    text |= {"vocab_size": len(tokenizer), "sliding_window": 8, "bos_token_id": 0}
    text |= {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
    vision = ENCODER | {"image_size": 8, "patch_size": 4, "num_hidden_layers": 1}
    config = hf.Gemma3Config(
        text_config=text | {"eos_token_id": 0}, vision_config=vision, mm_tokens_per_image=4
    )
    return _save_translator(folder, tokenizer, hf.Gemma3ForConditionalGeneration, config)


def gpt2(folder):
    tokenizer = _byte_pairs()
    config = hf.GPT2Config(
        vocab_size=len(tokenizer),
        n_positions=64,
        n_embd=16,
        n_layer=2,
        n_head=2,
        bos_token_id=0,
        eos_token_id=0,
        initializer_range=0.3,
    )
    return save(folder, tokenizer, hf.GPT2LMHeadModel, config)


def masked(folder):
    return bert(folder, hf.BertForMaskedLM)


def bert(folder, model_class=hf.BertModel):
    words = sorted({word for line in corpus() for word in line.replace(".", " ").split()})
    letters = sorted(set("".join(corpus())) - {" "})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters]
    tokens += [f"##{letter}" for letter in letters]
    (folder / "vocab.txt").write_text("\n".join(dict.fromkeys(tokens)), "utf-8")
    tokenizer = hf.BertTokenizerFast.from_pretrained(
        folder, do_lower_case=False, model_max_length=128
    )
    return save(folder, tokenizer, model_class, hf.BertConfig(vocab_size=len(tokenizer), **ENCODER))


def xlmr(folder):
    tokenizer = _from_pieces(folder, hf.XLMRobertaTokenizerFast)
    config = hf.XLMRobertaConfig(vocab_size=len(tokenizer), max_position_embeddings=258, **ENCODER)
    return save(folder, tokenizer, hf.XLMRobertaModel, config)


def comet(folder, encoder, kind, written_as=None, **options):
    """A checkpoint in COMET's format. `written_as` overrides what hparams.yaml says."""
    models = pytest.importorskip("comet.models", reason="COMET needs Python 3.11 or 3.12")
    import pytorch_lightning

    if kind in ("UnifiedMetric", "XCOMETMetric"):
        options = {"word_layer": 3, **options}
    torch.manual_seed(len(kind))
    options = {"encoder_model": "XLM-RoBERTa", "hidden_sizes": [24, 8], **options}
    model = getattr(models, kind)(pretrained_model=encoder, **options)
    if model.layerwise_attention is not None:
        # Unequal weights, or softmax and sparsemax would mix the layers alike.
        for weight in model.layerwise_attention.scalar_parameters:
            weight.data.normal_()
    (folder / "checkpoints").mkdir(parents=True)
    checkpoint = {
        "state_dict": model.state_dict(),
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": pytorch_lightning.__version__,
    }
    torch.save(checkpoint, folder / "checkpoints" / "model.ckpt")
    (folder / "hparams.yaml").write_text(yaml.safe_dump({**model.hparams, **(written_as or {})}))
    return str(folder)
