import pytest

import ga_mt
from ga_mt.analysis.report.rows import document_choices
from ga_mt.constraints.consistency import Consistency
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, ScoringContext, Segment

SOURCES = ["The ferry left early.", "We waited for the ferry.", "The ferry was crowded."]
# The first three systems write Fähre. In the last segment, the other two agree word for word.
FERRY = [
    ["Die Fähre legte früh ab."] * 3 + ["Das Fährschiff legte früh ab."] * 2,
    ["Wir warteten auf die Fähre."] * 3 + ["Wir warteten auf das Fährschiff."] * 2,
    [
        "Die Fähre war überfüllt.",
        "Die Fähre war völlig überfüllt.",
        "Die Fähre ist überfüllt gewesen.",
        *["Das Fährschiff war völlig überfüllt."] * 2,
    ],
]


def named(texts):
    return tuple(map(Candidate, texts, "abcde"))


def translate(documents=("log",) * 3, pools=None, **options):
    settings = ga_mt.load_settings("consensus", **options)
    pools = pools or list(map(named, FERRY))
    return ga_mt.translate(
        SOURCES, "en-de", candidates=pools, documents=documents, settings=settings
    )


def choices(languages, sources, pools, waiting=slice(None), **options):
    rows = enumerate(zip(sources, pools, strict=True))
    segments = [Segment(at, source, named(pool), document="d") for at, (source, pool) in rows]
    settings = ga_mt.load_settings("consensus", **options)
    job = TranslationJob.from_settings(LanguagePair.parse(languages), settings, has_candidates=True)
    return [segment.choices for segment in job.prepare(segments[waiting], segments)]


def variants(*arguments):
    return [[{v.name for v in choice} for choice in own] for own in choices(*arguments)]


def penalty(found, texts):
    consistency = Consistency(found, LanguagePair.parse("en-de").target)
    return consistency.penalty(ScoringContext.pseudo("", texts), 0.1)


@pytest.mark.parametrize("generations", [0, 5])
def test_a_document_keeps_to_one_term(generations):
    assert "Fährschiff" in translate(generations=generations, consistency=0).outputs[2]
    assert "Fährschiff" in translate(["a", "a", "b"], generations=generations).outputs[2]
    assert all("Fähre " in f"{text[:-1]} " for text in translate(generations=generations).outputs)


def test_weights_and_trust_decide_the_variant():
    weighted = translate(system_weights={"d": 2, "e": 2})
    pools = [
        [Candidate(c.text, c.origin, quality=0.6 + 0.2 * (c.origin > "c")) for c in named(pool)]
        for pool in FERRY
    ]
    for run in (weighted, translate(pools=pools, trust="given")):
        assert all("Fährschiff" in text for text in run.outputs)
        assert run.results[0].choices[0]["variants"] == ["Fährschiff", "Fähre"]


def test_the_report_lists_the_choices_of_each_document():
    results = translate().results
    expected = {"document": "log", "variants": ["Fähre", "Fährschiff"]}
    assert document_choices(results) == [expected | {"kept": [1, 2, 3], "switched": []}]
    results[1].choices[0]["used"] = ["Fährschiff"]
    assert document_choices(results) == [expected | {"kept": [1, 3], "switched": [2]}]


def test_leaving_a_word_out_costs_as_much_as_its_rival():
    lost = penalty(choices("en-de", SOURCES, FERRY)[2], FERRY[2])
    assert lost("Die Fähre war voll.") == 0 < lost("Das Fährschiff war voll.")
    assert lost("Das Fährschiff war voll.") == lost("Es war voll.") == lost("Fähre, Fährschiff")


def test_a_second_rival_costs_as_much_as_the_first():
    lost = penalty(choices("en-de", SOURCES, FERRY)[2], FERRY[2])
    assert lost("Fährschiff um Fährschiff") == 2 * lost("Ein Fährschiff") > 0


def test_a_resumed_run_makes_the_choices_of_the_whole_document():
    assert choices("en-de", SOURCES, FERRY, slice(2, 3)) == choices("en-de", SOURCES, FERRY)[2:]


def test_the_winner_is_a_variant_that_every_segment_can_keep_to():
    # Fähre has most of the votes, but only one poor text has it in the last segment.
    pools = [*FERRY[:2] * 2, ["Fähre kaputt.", *["Das Fährschiff war überfüllt."] * 4]]
    found = choices("en-de", [*SOURCES[:2] * 2, SOURCES[2]], pools)
    assert [choice[0].name for [choice] in found] == ["Fährschiff"] * 5


def test_rivals_need_no_common_source_word():
    sources = ["The ferry left early.", "We waited for the boat."]
    assert variants("en-de", sources, FERRY[:2]) == [[{"Fähre", "Fährschiff"}]] * 2


def test_a_variant_that_the_vote_rejects_is_not_rewarded():
    found, good = choices("en-de", SOURCES, FERRY)[2], ["Das Fährschiff war überfüllt."]
    assert penalty(found, ["Die Fähre war leer.", *good * 3]) is None
    assert penalty(found, ["Die Fähre war leer.", "Fähre kaputt.", *good * 12]) is None


def test_another_source_word_is_a_reason_to_switch():
    sources = [*SOURCES[:2], "The steamer was crowded."]
    assert variants("en-de", sources, FERRY) == [[{"Fähre", "Fährschiff"}]] * 2 + [[]]


def test_words_between_which_most_systems_switch_are_no_choice():
    assert variants("en-de", SOURCES[:2], [FERRY[0], FERRY[1][::-1]]) == [[], []]


def test_inflected_forms_are_one_variant():
    sources = ["The ambulance came.", "He rode in the ambulance."]
    pools = [
        ["Přijela sanitka."] * 2 + ["Přijela záchranka."],
        ["Cestoval sanitkou.", "Cestoval v sanitce.", "Cestoval záchrankou."],
    ]
    [_, [choice]] = choices("en-cs", sources, pools)
    assert [variant.forms for variant in choice] == [{"sanitkou", "sanitce"}, {"záchrankou"}]


@pytest.mark.parametrize(
    ("target", "frames", "words"),
    [
        ("zh", ["我的{}坏了。", "他买了{}。"], ["电脑", "计算机"]),
        ("ja", ["私の{}が壊れた。", "彼は{}を買った。"], ["パソコン", "コンピューター"]),
    ],
)
def test_languages_without_spaces(target, frames, words):
    pools = [[frame.format(word) for word in words] for frame in frames]
    sources = ["My computer broke.", "He bought a computer."]
    assert variants(f"en-{target}", sources, pools) == [[set(words)]] * 2


def test_a_document_keeps_to_one_form_of_address():
    pools = [
        ["Hast du Zeit?"] * 2 + ["Haben Sie Zeit?"],
        ["Wo bist du?", "Wo bleibst du?", "Wo sind Sie?"],
    ]
    sources = ["Have you got time?", "Where are you?"]
    lost = penalty(choices("en-de", sources, pools)[1], pools[1])
    assert (
        lost("Wo bist du?") == 0 < lost("Wo sind Sie?") == lost("Wo?") == lost("Du, wo sind Sie?")
    )
    found = choices("en-de", sources, pools, system_weights={"c": 3})[1]
    assert penalty(found, pools[1])("Wo sind Sie?") == 0
