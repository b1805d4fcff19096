from pathlib import Path

import pytest
import torch
import transformers

import ga_mt
from ga_mt.information.checker import Checker, places_of
from ga_mt.information.masked import MaskedLanguageModel
from ga_mt.models.compute import Compute
from tests.cli.test_presets import unless_refused
from tests.sampling.test_translator import loader_for

CHECKER = ga_mt.load_settings("light").checker


def test_it_scores_the_edit_and_two_words_on_each_side(tiny):
    model = MaskedLanguageModel(tiny("masked"), Compute("cpu"))
    before, after = "a b c d e f g", "a b c n e f g"
    [(_, questions)] = places_of(model, before, after)
    [bits] = model.token_bits([questions])
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("masked"))
    network = transformers.AutoModelForMaskedLM.from_pretrained(tiny("masked")).eval()
    ids, expected = tokenizer(after).input_ids, []
    assert len(ids) == 9
    for hidden in ([2, 4, 6], [3, 5]):
        masked = [tokenizer.mask_token_id if at in hidden else own for at, own in enumerate(ids)]
        probabilities = network(torch.tensor([masked])).logits[0].softmax(-1)
        expected += [-torch.log2(probabilities[at, ids[at]]).item() for at in hidden]
    assert bits == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["masked", "gpt2"])
def test_a_refusal_leaves_the_other_edits(cli, example, tiny, monkeypatch, kind):
    command = [*example.command, "--no-evidence"]
    free, real = cli(*command).out, Checker.accepts

    def accepts(self, edits):
        assert len(real(self, edits)) == len(edits)
        return ["üblich" not in after for _, after in edits]

    monkeypatch.setattr(Checker, "accepts", accepts)
    checked = cli(*command, "--checker", tiny(kind)).out
    assert checked == free.replace("üblich", "gewöhnt") != free


def test_the_checker_is_never_the_judge(cli, example, tiny):
    judge = f"fluency:{Path(tiny('gpt2'))}/."
    refusal = cli(*example.command, "--checker", tiny("gpt2"), "--held-out", judge).refusal()
    assert "is the checker" in refusal


@pytest.mark.parametrize(
    "options", [{"fitness": "chrf"}, {"replace_model": "a=b"}, {"held_out": f"bertscore:{CHECKER}"}]
)
def test_a_presets_checker_gives_way_to_the_users_own_models(options):
    assert ga_mt.load_settings("light", **options).checker is None
    assert ga_mt.load_settings("light", checker="mine", **options).checker == "mine"


@pytest.mark.hub
@pytest.mark.parametrize(
    ("sound", "broken"),
    [
        (
            "Der Rat entscheidet nächste Woche, ob",
            "Der Rat entscheidet nächste Woche beschließen, ob",
        ),
        (
            "He only wants to pay three of the bills.",
            "He only wants to pay only three of of bills.",
        ),
        ("Koupili jsme si starou chatu u řeky.", "Koupili jsme si starý chatu u řeky."),
    ],
)
def test_the_presets_checker_tells_sound_from_broken(sound, broken):
    checker = unless_refused(lambda: Checker(CHECKER, loader_for(dtype="float32")))
    assert checker.accepts([(broken, sound), (sound, broken)]) == [True, False]
