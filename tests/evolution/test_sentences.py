"""Sentence alignment, sentence crossover, trust by sentence, and evidence for edits."""

import json
import random

import pytest

import ga_mt
from ga_mt.languages import LanguagePair
from ga_mt.text.sentence_alignment import Paragraph

SOURCES = [
    "The shop opens at nine.",
    "We sell fresh bread every morning.",
    "On Sundays it stays closed.",
]
GOOD = [
    "Der Laden öffnet um neun.",
    "Wir verkaufen jeden Morgen frisches Brot.",
    "Sonntags bleibt er zu.",
]
BAD = [
    "Das Lager beginnt bei neun.",
    "Man handelt alle Frühe mit neuem Gebäck.",
    "An Sonnen weilt es dicht.",
]


def run(source, pool, languages="en-de", **options):
    named = [ga_mt.Candidate(text, f"system {at}") for at, text in enumerate(pool)]
    settings = ga_mt.Settings(**options)
    [result] = ga_mt.translate([source], languages, candidates=[named], settings=settings).results
    assert not result.failed, result.failed
    return result


def estimator(score, seen=None, name="estimate"):
    @ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
    def estimate(samples):
        if seen is not None:
            seen.extend((sample["source"], sample["translation"]) for sample in samples)
        return [score(sample["translation"]) for sample in samples]

    estimate.__name__ = name
    return estimate


def one_good_sentence_each(gap=" ", frame="{}"):
    rows = [[GOOD[at] if at == own else BAD[at] for at in range(3)] for own in range(3)]
    return [gap.join(map(frame.format, row)) for row in rows]


def good_sentences(text):
    return sum(sentence in text for sentence in GOOD)


def test_trust_in_each_sentence_breeds_a_paragraph_that_no_system_wrote():
    seen = []
    trust = estimator(good_sentences, seen)
    result = run(" ".join(SOURCES), one_good_sentence_each(), trust=trust)
    assert result.output == " ".join(GOOD) and result.fitness > result.reranked_fitness
    assert "sentence" in {edit["operator"] for edit in result.edits}
    alone = {*zip(SOURCES, GOOD, strict=True), *zip(SOURCES, BAD, strict=True)}
    assert alone < set(seen) and all(source.count(".") > 1 for source, _ in set(seen) - alone)
    for off in ({"crossover": "none"}, {"crossover_rate": 0}):
        plain = run(" ".join(SOURCES), one_good_sentence_each(), trust=trust, **off)
        assert good_sentences(plain.output) <= 1


@pytest.mark.parametrize(("gap", "frame"), [("\n", "<p>{}</p>"), ("", "<li>{}</li>")])
def test_html_is_combined_text_by_text(gap, frame):
    source = gap.join(map(frame.format, SOURCES))
    result = run(source, one_good_sentence_each(gap, frame), trust=estimator(good_sentences))
    assert result.output == gap.join(map(frame.format, GOOD))


@pytest.mark.parametrize("indent", [None, 2])
def test_json_is_combined_text_by_text(indent):
    def document(texts):
        return json.dumps(dict(zip("abc", texts, strict=True)), ensure_ascii=False, indent=indent)

    pool = [document(text.split("|")) for text in one_good_sentence_each("|")]
    assert run(document(SOURCES), pool, trust=estimator(good_sentences)).output == document(GOOD)


def test_several_metrics_count_alike_whatever_their_scales():
    pool = ["Der Laden öffnet.", "Das Geschäft macht auf.", "Die Bude geht los."]
    small = estimator(dict(zip(pool, (0.9, 0.8, 0.1), strict=True)).get, name="small")
    large = estimator(dict(zip(pool, (10, 80, 90), strict=True)).get, name="large")
    chosen = [
        run("The shop opens.", pool, trust=t, generations=0).output
        for t in (small, large, [small, large])
    ]
    assert chosen == [pool[0], pool[2], pool[1]]


def test_merged_and_split_sentences_are_aligned():
    source = "It rained all day long in the north. We stayed at home. Later we went to see friends."
    rain = "Im Norden regnete es den ganzen Tag"
    texts = [
        f"{rain}. Wir blieben zu Hause. Später besuchten wir unsere Freunde.",
        f"{rain}, wir blieben zu Hause. Später besuchten wir unsere Freunde.",
        f"{rain}. Wir blieben daheim. Später gingen wir los. Zu Freunden.",
    ]
    paragraph = Paragraph(source, texts, LanguagePair.parse("en-de"))
    assert list(map(paragraph.stretches, texts[:2])) == [[(0, 1), (1, 2), (2, 3)], [(0, 2), (2, 3)]]
    assert paragraph.piece(texts[2], 2, 3) == " Später gingen wir los. Zu Freunden."


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("languages", ["en-de", "en-zh"])
def test_no_clause_is_lost_or_doubled_however_the_systems_cut_their_sentences(seed, languages):
    draw, is_chinese = random.Random(seed), languages == "en-zh"

    def word(size=0):
        if is_chinese and not size:
            return "".join(chr(0x4E00 + draw.randrange(9)) for _ in range(2))
        return "".join(draw.choices("bdfgklmnprstaeiou", k=5))

    lengths = [draw.randrange(3, 9) for _ in range(7)]
    source = " ".join(" ".join(word(5) for _ in range(n + 1)).capitalize() + "." for n in lengths)
    names = "甲乙丙戊己庚辛" if is_chinese else [f"Q{letter}xxx" for letter in "abcdefg"]
    shared = [[word() for _ in range(length)] for length in lengths]
    gap, marks = ("", "。。。，") if is_chinese else (" ", "...,")

    def translation():
        clauses = (
            gap.join([name, *(w if draw.random() < 0.6 else word() for w in words)])
            + draw.choice(marks)
            for name, words in zip(names, shared, strict=True)
        )
        return gap.join(clauses)[:-1] + marks[0]

    trust = estimator(lambda text: random.Random(text).random())
    result = run(source, [translation() for _ in range(6)], languages, trust=trust, guards=False)
    assert [result.output.count(name) for name in names] == [1] * 7


SOURCE = "The old man bought a car in town yesterday."
FRAME = "Der {} Mann kaufte gestern in der Stadt ein {} für seine {}."
WORDS = [("alte", "Auto", "Kinder"), ("alte", "Vehikel", "Familie"), ("greise", "Auto", "Familie")]
POOL = [FRAME.format(*words) for words in WORDS]
BRED = FRAME.format("alte", "Auto", "Familie")


def test_an_edit_may_not_lower_the_quality_estimate():
    assert run(SOURCE, POOL, trust=estimator(lambda text: 1)).output == BRED
    assert run(SOURCE, POOL, trust=estimator(lambda text: float(text in POOL))).output in POOL


CAR = "We got a new car in May. It needs little fuel."
CARS = [
    "On a une voiture depuis mai. Elle ne boit presque rien.",
    "On a une voiture depuis mai. Elle est vraiment sobre.",
    "En mai est venu un véhicule neuf. Il consomme peu de carburant.",
    "On tient depuis ce printemps un break. Il consomme peu de carburant.",
]


def test_a_pronoun_goes_with_what_it_refers_to_even_if_the_estimate_is_blind_to_it():
    trust = estimator(lambda text: ("voiture" in text) + ("carburant" in text))
    assert run(CAR, CARS, "en-fr", trust=trust).output in CARS


def test_an_ending_goes_with_a_noun_two_sentences_back():
    source = "We bought a table. The shop was full. It is rather heavy and looks old."
    pool = [
        "Abbiamo preso una tavola. Il negozio era pieno. Pesa parecchio e sembra vecchiotta.",
        "Abbiamo preso una tavola. La bottega era piena. Ha un bel peso e pare antica.",
        "Si è comprato un tavolino. Il negozio era pieno. È piuttosto massiccio e datato.",
        "Noi acquistammo un banco. Il negozio era pieno. È piuttosto massiccio e datato.",
    ]
    trust = estimator(lambda text: ("una tavola" in text) + ("massiccio" in text))
    output = run(source, pool, "en-it", trust=trust).output
    assert ("una tavola" in output) != ("massiccio" in output)


def test_the_estimate_reads_an_exchange_with_the_sentences_round_it():
    def score(text):
        return good_sentences(text) - 5 * (good_sentences(text) > 1)

    result = run(" ".join(SOURCES), one_good_sentence_each(), trust=estimator(score))
    assert result.output == result.reranked


def test_an_open_quotation_goes_with_its_speaker():
    source = '"It is late. We must leave now," he said. The door was open.'
    pool = [
        "«Es tarde ya. Tenemos que irnos ahora», dijo él. La puerta estaba abierta.",
        "Él comentó: «Se hizo tarde. Hay que salir ya». La puerta seguía abierta.",
    ]
    trust = estimator(lambda text: ("dijo" in text) + ("comentó" in text))
    output = run(source, pool, "en-es", trust=trust).output
    assert ("dijo" in output) != ("comentó" in output)
