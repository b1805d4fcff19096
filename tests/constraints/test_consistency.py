import pytest

import ga_mt
from ga_mt.constraints.consistency import penalty_for
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, ScoringContext, Segment

GERMAN = LanguagePair.parse("en-de").target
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
    return penalty_for(found, GERMAN, ScoringContext.pseudo("", texts), 0.1)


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


def test_a_record_has_its_choices():
    both = ["Fähre", "Fährschiff"]
    assert translate().results[2].choices == [{"variants": both, "used": ["Fähre"], "forms": both}]


def test_a_piece_of_a_phrase_is_no_variant_of_a_word():
    sources = ["Damn, the train left.", "Damn, the rain came."]
    ends = ["vlak odjel.", "přišel liják."]
    for other, expected in (("Do háje", []), ("Kruci", [{"Sakra", "Kruci"}])):
        pools = [[f"Sakra, {end}"] * 2 + [f"{other}, {end}"] for end in ends]
        assert variants("en-cs", sources, pools) == [expected] * 2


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
    pools = [*FERRY[:2] * 2, [*["Es war überfüllt."] * 2, "Fähre kaputt.", *FERRY[2][3:]]]
    found = choices("en-de", [*SOURCES[:2] * 2, SOURCES[2]], pools)
    assert [choice[0].name for [choice] in found] == ["Fährschiff"] * 5


def test_rivals_need_a_common_source_word():
    sources = ["The ferry left early.", "We waited for the boat."]
    assert variants("en-de", sources, FERRY[:2]) == [[], []]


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
        ["Hast du Zeit?"] * 3 + ["Haben Sie Zeit?"] * 2,
        ["Wo bist du?", "Wo bleibst du?", "Wo steckst du?", "Wo sind Sie?", "Wo bleiben Sie?"],
    ]
    sources = ["Have you got time?", "Where are you?"]
    lost = penalty(choices("en-de", sources, pools)[1], pools[1])
    assert (
        lost("Wo bist du?") == 0 < lost("Wo sind Sie?") == lost("Wo?") == lost("Du, wo sind Sie?")
    )
    found = choices("en-de", sources, pools, system_weights={"d": 3})[1]
    assert penalty(found, pools[1])("Wo sind Sie?") == 0


def outputs(languages, sources, systems, **options):
    settings = ga_mt.load_settings("consensus", generations=0, **options)
    pools = [named(pool) for pool in zip(*systems, strict=True)]
    documents = ["d"] * len(sources)
    return ga_mt.translate(
        sources, languages, candidates=pools, documents=documents, settings=settings
    ).outputs


def test_a_word_in_another_sense_is_left_alone():
    sources = ["The mouse needs a battery.", "I bought a new mouse.", "A mouse ate the cheese."]
    gadget = ["Il mouse richiede una pila.", "Ho comprato un nuovo mouse."]
    animal = "Un {} ha mangiato il formaggio."
    pools = [[text] * 4 for text in gadget]
    pools += [[animal.format(word) for word in ("topo", "topo", "mouse", "mouse")]] * 2
    assert variants("en-it", [*sources, sources[2]], pools) == [[]] * 4


def test_no_choice_holds_against_a_clear_majority():
    found = choices("en-de", SOURCES, FERRY)[2]
    assert penalty(found, [*FERRY[2][:2], *FERRY[2][3:] * 2]) is None


def test_a_choice_cannot_make_a_text_win_that_drops_what_a_clear_majority_has():
    texts = ["Die Fähre Aurora war voll.", "Die Fähre Morgenrot war voll."]
    texts += ["Das Fährschiff Aurora war voll."] * 2
    references = ScoringContext.pseudo("The ferry Aurora was full.", texts)
    lost = penalty_for(choices("en-de", SOURCES, FERRY)[2], GERMAN, references, 0.1)
    assert list(map(lost, texts)) == [0, 0.1, 0.1, 0.1]


def test_a_passage_gains_nothing_by_a_word_that_its_pseudo_references_lack():
    found, without = choices("en-de", SOURCES, FERRY)[2], ["Es regnete.", "Es hat geregnet."]
    assert penalty(found, without) is None
    lost = penalty(found, [*without * 2, *FERRY[2][1:4]])
    assert lost("Es regnete.") == lost("Die Fähre kam.") == 0 < lost("Das Fährschiff kam.")


STORY = [
    "{} opened the window.",
    "They gave {} a letter.",
    "At night {} read it.",
    "The postman waited for {}.",
]


@pytest.mark.parametrize(("kept", "winners"), [(2, ["Hope"]), (1, [])])
def test_a_name_of_the_source_wins_unless_most_systems_translate_it(kept, winners):
    names = ["Esperanza"] * (5 - kept) + ["Hope"] * kept
    pools = [[f"{name} {rest}" for name in names] for rest in ("abrió la ventana.", "la leyó.")]
    found = choices("en-es", [STORY[0].format("Hope"), STORY[2].format("Hope")], pools)
    assert [[choice[0].name for choice in own] for own in found] == [winners] * 2


@pytest.mark.parametrize(
    ("languages", "sources", "frames", "names"),
    [
        (
            "en-ko",
            None,
            [
                "{}는 창문을 열었다.",
                "{}에게 편지를 주었다.",
                "밤에 {}가 읽었다.",
                "{}한테서 들었다.",
            ],
            ["마틸다", "머틸더"],
        ),
        (
            "en-ko",
            None,
            ["{}는 창문을 열었다.", "{}에게 편지를 주었다.", "밤에 {}가 읽었다.", "{}를 기다렸다."],
            ["마틸데", "마티르다"],
        ),
        (
            "en-hu",
            None,
            ["{} ablakot nyitott.", "{}nak levelet adtak.", "Éjjel {} olvasott.", "{}ként várták."],
            ["Matild", "Mathild"],
        ),
        (
            "en-he",
            None,
            ["{} פתחה את החלון.", "נתנו ל{} מכתב.", "בלילה {} קראה.", "הדוור חיכה ל{}."],
            ["מטילדה", "מתילדה"],
        ),
        (
            "zh-en",
            ["李明打开了窗户。", "他们给李明一封信。", "夜里李明读了信。", "邮递员在等李明。"],
            STORY,
            ["Li Ming", "Lee Ming"],
        ),
        (
            "th-en",
            ["สมชายเปิดหน้าต่าง", "เขาให้จดหมายสมชาย", "ตอนกลางคืนสมชายอ่าน", "บุรุษไปรษณีย์รอสมชาย"],
            STORY,
            ["Somchai", "Zomchai"],
        ),
    ],
)
def test_a_name_is_one_choice_whatever_is_joined_to_it(languages, sources, frames, names):
    pools = [[frame.format(name) for name in names * 2] for frame in frames]
    found = choices(languages, sources or [text.format("Mathilda") for text in STORY], pools)
    assert all(found) and len({own[0][0].name for own in found}) == 1


REQUESTS = [
    "Open your mail.",
    "You can print your ticket.",
    "Show your passport.",
    "Your train is here.",
]
ADDRESSES = {
    "fi": [
        [
            "Avatkaa postinne.",
            "Voitte tulostaa lippunne.",
            "Näyttäkää passinne.",
            "Junanne on täällä.",
        ],
        [
            "Avatkaa sähköpostinne.",
            "Lippunne on mahdollista printata.",
            "Esittäkää passinne heti.",
            "Junanne on jo täällä.",
        ],
        ["Aukaise postisi nyt.", "Voit tulostaa lippusi.", "Näytä passisi.", "Junasi saapui."],
        [
            "Lue viestisi.",
            "Voit tulostaa oman lippusi.",
            "Näytä nyt passisi.",
            "Tässä tulee junasi.",
        ],
    ],
    "id": [
        [
            "Buka surat Anda.",
            "Anda bisa mencetak tiket.",
            "Tunjukkan paspor Anda.",
            "Kereta Anda sudah tiba.",
        ],
        [
            "Buka surat Anda sekarang.",
            "Karcis Anda boleh dicetak.",
            "Perlihatkan paspor Anda.",
            "Kereta Anda sudah tiba di sini.",
        ],
        [
            "Bukalah suratmu.",
            "Kamu bisa mencetak tiketmu.",
            "Tunjukkan paspormu.",
            "Keretamu datang.",
        ],
        [
            "Baca emailmu.",
            "Kamu bisa mencetak tiketmu itu.",
            "Tunjukkan paspormu itu.",
            "Ini keretamu.",
        ],
    ],
    "hr": [
        ["Otvorite poštu.", "Možete ispisati kartu.", "Pokažite putovnicu.", "Vaš vlak je ovdje."],
        [
            "Otvorite svoju poštu.",
            "Ulaznicu smijete tiskati.",
            "Predočite pasoš.",
            "Vaš vlak je već ovdje.",
        ],
        ["Otvori sandučić.", "Možeš ispisati kartu.", "Pokaži putovnicu.", "Tvoj voz stiže."],
        [
            "Pročitaj pisma.",
            "Možeš ispisati svoju kartu.",
            "Pokaži svoju putovnicu.",
            "Stigao je tvoj vlak.",
        ],
    ],
}


@pytest.mark.parametrize("target", ADDRESSES)
def test_the_systems_show_the_forms_of_address_of_a_language_without_patterns(target):
    systems = ADDRESSES[target]
    formal = {*systems[0], *systems[1]}

    def kinds(**options):
        return {text in formal for text in outputs(f"en-{target}", REQUESTS, systems, **options)}

    assert len(kinds(consistency=0)) == 2
    assert len(kinds()) == 1
