import pytest

import ga_mt
from ga_mt.evolution.mutations.dictionary import dictionary_edits
from ga_mt.segment import DictionaryMatch
from ga_mt.text.casing import fit_case
from ga_mt.text.words import split_words

LIKES_UFER = """
import ga_mt

@ga_mt.metric(higher_is_better=True, scale=1, needs=[])
def judge(samples):
    return [float("Ufer" in sample["translation"].split()) for sample in samples]
"""


def run(source, candidates, **options):
    settings = ga_mt.load_settings("consensus", **options)
    return ga_mt.translate([source], "en-de", candidates=[candidates], settings=settings)


@pytest.mark.parametrize(("allowance", "word"), [(2, "Ufer"), (0, "Geldinstitut")])
def test_a_right_word_that_no_candidate_has_wins_behind_the_floor(write, allowance, word):
    result = run(
        "The bank of the river is steep.",
        ["Das Geldinstitut des Flusses ist steil."] * 3 + ["Das Geldinstitut am Fluss ist steil."],
        fitness={"chrf": 0.25, "bleu": 0.25, f"python:{write('m.py', LIKES_UFER)}:judge": 0.5},
        dictionary=write("d.tsv", "bank\tGeldinstitut", "bank\tUfer", "steep\tsteil"),
        dictionary_allowance=allowance,
    )
    assert result.outputs == [f"Das {word} des Flusses ist steil."]
    assert result.summary["dictionary_coverage"] == {"covered": 2, "words": 7}


@pytest.mark.parametrize("glossary", [False, True])
def test_the_published_population_stays_varied_with_a_dictionary(write, glossary):
    pool = [
        f"Das Ufer {where} ist {how}." for where in ("dort", "hier") for how in ("steil", "hoch")
    ]
    files = {"glossary" if glossary else "dictionary": write("d.tsv", "bank\tUfer")}
    options = {"operators": "paper", "population": 40, "generations": 1, "mutation_rate": 0}
    [result] = run("The bank is steep.", pool, **files, **options, crossover="none").results
    assert result.evaluations == 4 and result.generations[0]["diversity"] > 0


def test_a_dictionary_does_not_loosen_the_published_floor(write):
    result = run(
        "The bank of the river is steep.",
        ["Das Geldinstitut des Flusses ist steil."] * 3 + ["Das Geldinstitut am Fluss ist steil."],
        fitness={"chrf": 0.25, "bleu": 0.25, f"python:{write('m.py', LIKES_UFER)}:judge": 0.5},
        dictionary=write("d.tsv", "bank\tUfer"),
        **{"operators": "paper", "population": 100, "generations": 20},
    )
    assert result.outputs == ["Das Geldinstitut des Flusses ist steil."]


def test_a_replacement_aims_at_a_rival_translation_and_copies_its_ending():
    match = DictionaryMatch("quick", 0.0, (("rasch", "rasche", "raschen"), ("schnell",)))
    first = next(dictionary_edits("Wir sahen dort den schnellen Zug.", [match], "de"))
    assert first == "Wir sahen dort den raschen Zug."


@pytest.mark.parametrize(
    ("text", "at", "phrase", "cased"),
    [
        ("„Schnell weg“", 1, "rasch", "Rasch"),
        ("Geh schnell", 1, "rasch", "rasch"),
        ("Die Maus", 1, "katze", "Katze"),
        ("DIE MAUS", 1, "Katze", "KATZE"),
        ("Handy kaputt", 0, "iPhone", "iPhone"),
    ],
)
def test_case_fits_the_position(text, at, phrase, cased):
    assert fit_case(phrase, split_words(text), at, at + 1, "de") == cased
