import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ga_mt
from ga_mt.constraints.guards import Guards
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment


def run(source, candidates, languages="en-de", prefers=None, **options):
    """`prefers` makes the metric want that very text."""
    [result] = ga_mt.translate(
        [source],
        languages,
        candidates=[candidates],
        pseudo_references=[[prefers]] if prefers else None,
        settings=ga_mt.load_settings("consensus", **options),
    ).results
    return result


@pytest.mark.parametrize(
    "bad",
    [
        "Most je zavřený.",
        "most je zavřený",
        "...",
        "The bridge is closed closed closed closed.",
        "The bridge is now closed. " * 3 + "Yes",
        "Close" + "ed" * 20,
    ],
)
def test_a_real_translation_beats_what_the_metric_prefers(bad):
    case = "Most je zavřený.", [bad, bad, "The bridge is closed."], "cs-en", bad
    assert run(*case).output == "The bridge is closed."
    assert run(*case, guards=False).output == bad


@pytest.mark.parametrize(
    ("source", "candidates"),
    [
        ("https://a.example/x", ["https://a.example/x", "Ein Link"]),
        ("Toyota", ["Toyota", "Toyota", "Spielzeug"]),
        ("No, no, no, no!", ["Nein, nein, nein, nein!", "Nein, nein, nein, nein!", "Nein!"]),
        ("It took 3 days.", ["Es dauerte drei Tage.", "Es dauerte drei Tage.", "3 Tage lang."]),
        ("Come at 5 pm.", ["Komm um 17 Uhr.", "Komm um 17 Uhr.", "Komm um 5 Uhr."]),
        ("It costs 1,000.50.", ["Es kostet 1.000,50.", "Es kostet 1.000,50.", "Preis: 1,000.50"]),
    ],
)
def test_what_only_looks_like_a_fault_may_win(source, candidates):
    result = run(source, candidates)
    assert (result.output, result.warnings) == (candidates[0], [])


@pytest.mark.parametrize(
    ("span", "damaged"),
    [
        ("https://a.example/x?y=1", "https://a.example/x"),
        ("@eva7", "@ eva7"),
        ("eva@a.example", "eva@b.example"),
        ("<b>", ""),
        ("{name}", "{Name}"),
        ("1984", "1948"),
    ],
)
def test_one_candidate_that_keeps_a_span_outvotes_the_rest(span, damaged):
    candidates = [f"Siehe {damaged} jetzt hier."] * 3 + [f"Schau {span} nun hier."]
    assert run(f"See {span} now here.", candidates).output == f"Schau {span} nun hier."


@pytest.mark.parametrize(
    ("source", "bad", "good"),
    [
        ("Click <b>here</b> now.", "Klick </b>hier<b> jetzt.", "Klick <b>hier</b> jetzt."),
        ("%s sent %d files.", "%d Dateien sendete %s.", "%s sendete %d Dateien."),
        ("Salt &amp; pepper", "Salz & amp; Pfeffer", "Salz &amp; Pfeffer"),
        ("The bridge is closed for repairs.", "The bridge is closed for repair.", "Gesperrt."),
    ],
)
def test_order_entities_and_near_copies(source, bad, good):
    assert run(source, [bad, bad, good]).output == good


@pytest.mark.parametrize(
    ("source", "converted", "literal", "languages"),
    [
        ("It cost 2 billion dollars.", "花了20亿美元。", "花了2亿美元。", "en-zh"),
        ("Over 6 decades of work.", "超过60年的工作。", "超过6年的工作。", "en-zh"),
        ("It is 70 °F today.", "Heute sind es 21 °C.", "Heute sind es 70 °C.", "en-de"),
    ],
)
def test_a_conversion_that_most_candidates_make_may_win(source, converted, literal, languages):
    assert run(source, [literal, converted, converted], languages).output == converted


def test_a_number_kept_against_the_majority_is_reported():
    result = run("It was 1984.", ["Es war 1948."] * 3 + ["Es war 1984."])
    assert result.warnings == [
        "the guards overruled most candidates (with a wrong value for the source's number 1984)"
    ]


def test_spans_are_gathered_from_different_candidates():
    candidates = ["@eva Lies das bitte hier.", "Lies das bitte hier: https://a.example/x"]
    result = run("@eva Please read this here: https://a.example/x", candidates)
    assert result.output == "@eva Lies das bitte hier: https://a.example/x"
    assert result.reranked in candidates
    assert result.fitness > result.reranked_fitness


def test_a_span_that_every_candidate_mangles_is_restored_and_a_lost_one_reported():
    result = run("Ask @eva at https://a.example/news.", ["Frag bei https://a.example/Neues."])
    assert result.output == "Frag bei https://a.example/news."
    assert result.warnings == [
        "the guards overruled most candidates (without the source's url https://a.example/news)",
        "the output lacks the source's handle (@eva)",
    ]


BASELINE = "Er sagte: „Das Haus (alt) kostet 30 Euro.“"


@pytest.mark.parametrize(
    ("old", "new", "admitted"),
    [
        ("Das Haus", "Das Haus Haus", False),
        ("Das Haus", "Das Haus das Haus", False),
        ("(alt)", "(alt", False),
        (".“", '."', False),
        ("Das Haus", "DasHaus", False),
        ("Er sagte", "Er,sagte,er", False),
        ("sagte:", "sagte :", False),
        ("sagte:", "sagte,:", False),
        ("Das Haus", "Das  Haus", False),
        ("30", "3", False),
        ("Euro", "Euro 50", False),
        ("Er", "@er", False),
        ("(alt)", "von früher", True),
        ("Euro", "€", True),
        ("Euro", "Euro@eva", False),
    ],
)
def test_what_a_search_may_not_add(old, new, admitted):
    segment = Segment(0, 'He said: "The (old) house costs 30 euros."')
    screening = Guards(segment, [BASELINE], LanguagePair.parse("en-de"))
    assert screening.allows(BASELINE, BASELINE.replace(old, new)) == admitted


@settings(max_examples=25)
@given(st.integers(), st.sampled_from(["aligned", "paper"]))
def test_no_fitness_can_make_the_search_do_damage(seed, operators):
    source = 'Yes, @eva paid 30 euros (see https://a.example/x) for "it".'
    clean = "Ja, @eva zahlte 30 Euro (siehe https://a.example/x) für „es“."
    words = re.split("(?<=[ /])", clean)
    generator = random.Random(seed)
    scrambled = ["".join(generator.choices(words, k=len(words))) for _ in range(3)]
    result = ga_mt.translate(
        [source],
        "en-de",
        candidates=[[clean, *(text.replace("@eva", "") for text in scrambled)]],
        pseudo_references=[scrambled],
        settings=ga_mt.load_settings(
            "consensus", operators=operators, population=30, generations=8
        ),
    )
    [output] = result.outputs
    assert [output.count(span) for span in ("@eva", "30", "https://a.example/x")] == [1, 1, 1]
    assert (output.count("("), output.count("„")) == (output.count(")"), output.count("“"))
    assert not re.search(r"\b(\w+) \1\b|  | [,.]|^ | $", output)


@pytest.mark.parametrize("operators", ["aligned", "paper"])
def test_chinese_is_cut_inside_the_sentence_and_gets_no_spaces(operators):
    candidates = [
        "他今天早上在家慢慢地喝绿茶",
        "我今天早上在家慢慢地喝红茶",
        "我今天早上出门慢慢地喝绿茶",
    ]
    options = {"operators": operators, "population": 100, "generations": 20, "evidence": False}
    right = "我今天早上在家慢慢地喝绿茶"
    assert run("I drink green tea", candidates, "en-zh_CN", right, **options).output == right
