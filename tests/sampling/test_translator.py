from collections import Counter

import pytest
import torch

from ga_mt import ModelError, Settings, free_models
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.translator import Translator

FAMILIES = ["marian", "marian_multilingual", "nllb", "m2m100", "mbart50", "t5", "madlad", "chat"]
SOURCE = "The night train leaves."


def loader_for(languages="en-de", **settings):
    return ModelLoader(LanguagePair.parse(languages), Settings(**{"device": "cpu", **settings}))


def translator(folder, languages="en-de", **settings):
    free_models()  # Some tests put hooks on their network.
    return Translator(folder, loader_for(languages, **settings))


def sampled(model, sources, settings, merged=False):
    model.settings = settings.model_copy(update={"merge_requests": merged})
    return model.sample(sources)


def sample(model, source=SOURCE, count=8, beam_size=3, seed=0):
    return sampled(model, [Source(source, seed)], Settings(n=count, beam_size=beam_size))[0]


def library_inputs(model, family):
    """The input and the forced start, set up as each model's own documentation says."""
    tokenizer, text, forced = model.model.tokenizer, SOURCE, None
    if family == "chat":
        request = "Translate this text from English to German. Answer with the translation only."
        text = f"{request}\n\n{SOURCE}<|end|>Answer:"
    elif family == "t5":
        text = f"translate English to German: {SOURCE}"
    elif family == "marian_multilingual":
        text = f">>deu<< {SOURCE}"
    elif family == "madlad":
        text = f"<2de> {SOURCE}"
    elif family == "mbart50":
        assert tokenizer.src_lang == "en_XX"
        forced = tokenizer.lang_code_to_id["de_DE"]
    elif family == "nllb":
        assert tokenizer.src_lang == "eng_Latn"
        forced = tokenizer.convert_tokens_to_ids("deu_Latn")
    elif family == "m2m100":
        assert tokenizer.src_lang == "en"
        forced = tokenizer.get_lang_id("de")
    ids = tokenizer(text, return_tensors="pt").input_ids
    start = [model.model.network.generation_config.decoder_start_token_id, *filter(None, [forced])]
    return ids, {} if family == "chat" else {"decoder_input_ids": torch.tensor([start])}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_beam_equals_generate(tiny, family):
    model = translator(tiny(family))
    ids, start = library_inputs(model, family)
    tokenizer = model.model.tokenizer
    steps = []

    def end_ever_more_likely(module, inputs, logits):
        """Or a random model's beam would run into the length limit, where the two differ."""
        steps.append(None)
        logits[..., tokenizer.eos_token_id] = logits.amax(dim=-1) + len(steps) - 9

    model.model.network.get_output_embeddings().register_forward_hook(end_ever_more_likely)
    rows = model.model.network.generate(
        ids,
        **start,
        num_beams=3,
        num_return_sequences=3,
        max_new_tokens=32 + 3 * ids.shape[1],
        suppress_tokens=list(model._special.banned) or None,
    )
    rows = rows[:, start.get("decoder_input_ids", ids).shape[1] :]
    steps.clear()
    texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
    beam = [candidate.text for candidate in sample(model)[0] if candidate.origin == "beam"]
    assert any(beam)
    assert beam == [" ".join(text.strip().splitlines()) for text in texts]


@pytest.mark.parametrize("family", FAMILIES)
def test_logprob_equals_the_models_own_distribution(tiny, family):
    model = translator(tiny(family))
    ids, start = library_inputs(model, family)
    tokenizer, network = model.model.tokenizer, model.model.network
    texts = ["Der Nachtzug fährt ab.", "Zug"]
    for text, (total, count) in zip(texts, model.logprobs([(SOURCE, texts)])[0], strict=True):
        target = [*tokenizer(text, add_special_tokens=False).input_ids, tokenizer.eos_token_id]
        expected, prefix = 0.0, start.get("decoder_input_ids", ids)
        for token in target:
            inputs = (
                {"input_ids": ids, "decoder_input_ids": prefix} if start else {"input_ids": prefix}
            )
            expected += network(**inputs).logits[0, -1].log_softmax(-1)[token].item()
            prefix = torch.cat([prefix, torch.tensor([[token]])], dim=1)
        assert (total, count) == (pytest.approx(expected, abs=1e-3), len(target))


def test_samples_depend_on_the_seed_alone(tiny):
    model = translator(tiny("marian"))
    first = sample(model, seed=1)
    assert sample(model, seed=2) != first
    assert sample(model, seed=1) == first
    origins = Counter(candidate.origin for candidate in first[0])
    # A beam that does not end is left out, and a random model's seldom do.
    assert origins["epsilon"] == 5 and 1 <= origins["beam"] <= 3


@pytest.mark.parametrize(
    ("family", "languages", "message"),
    [
        ("nllb", "en-liv", "no language tag for Livonian"),
        ("m2m100", "en-liv", "no language tag"),
        ("marian_multilingual", "en-cs", "no language tag for Czech"),
        ("t5", "en-cs", "lists en-de, not en-cs"),
        ("gpt2", "en-de", "chat template"),
    ],
)
def test_a_model_that_cannot_do_the_pair_is_refused(tiny, family, languages, message):
    with pytest.raises(ModelError, match=message):
        translator(tiny(family), languages)


def test_a_character_that_the_model_lacks_is_reported(tiny):
    assert "vocabulary lacks" in sample(translator(tiny("t5")), "Ωmega")[1][0]
