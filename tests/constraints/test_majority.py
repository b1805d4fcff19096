"""Structure beats any majority. A rule about wording does not."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ga_mt
from ga_mt.evolution.parts import LONGEST_PART
from ga_mt.text.words import split_words
from tests.constraints.test_guards import run


@pytest.mark.parametrize(
    ("languages", "source", "right", "literal"),
    [
        ("ja-en", "昭和60年に開業した。", "It opened in 1985.", "It opened in 60."),
        ("en-zh", "Shoes are 30% off.", "鞋子打七折。", "鞋子打30折。"),
        ("en-de", "Come at 8:30.", "Komm um halb neun.", "Komm bei 8:30."),
        ("en-zh", "The G20 met in Rome", "二十国集团在罗马开会", "G20遇见罗马"),
        ("en-de", "Adobe Creative Cloud Express", "Adobe Creative Cloud Express", "Lehm Wolke"),
        ("en-de", "wagmi $qqq", "wagmi $qqq", "Wedeln qqq"),
        ("en-zh", "wagmi $qqq lol", "wagmi $qqq lol", "瓦格米 $qqq 哈哈"),
        ("en-de", "Mail eva@ a . example", "Mail an eva@a.example", "Post eva@ a . example"),
        ("en-de", "Use `-x' or `-y'.", "Nimm `-x' oder `-y'.", "Nutzen `-x' or `-y'."),
        ("en-zh", "lolol", "哈哈哈哈哈", "洛洛"),
        ("en-fr", "<b>Ready?</b>", "<b>Prêt&nbsp;?</b>", "<b>Lu?</b>"),
        ("en-de", "It is -5 degrees.", "Es sind 5 Grad unter null.", "Es ist -5 Stufen."),
    ],
)
def test_a_doubt_about_wording_does_not_overrule_the_majority(languages, source, right, literal):
    assert run(source, [literal, right, right], languages).output == right


def test_a_lost_number_breaks_a_near_tie():
    text = "Am Ende der langen Sitzung stimmten {} Mitglieder des Rates für den neuen Haushalt."
    pool = [text.format("die"), text.format("14")]
    source = "At the end of the long meeting, 14 members of the council voted for the new budget."
    assert run(source, pool, generations=0, guards=False).output == pool[0]
    assert run(source, pool).output == pool[1]


def test_a_word_that_one_candidate_adds_loses_a_near_tie():
    pool = ["Der Zug hat Vorrang.", "Der Zug ist vorrangig.", "Der Zug hat hier Vorrang."]
    assert run("The train has priority.", pool, guards=False).reranked == pool[2]
    assert run("The train has priority.", pool).output == pool[0]


def test_a_trusted_system_does_not_win_without_a_number_that_the_others_have():
    texts = ["Öffne die Tür.", "3. Mach die Tür auf.", "3. Öffnen Sie die Tür.", "3. Tür öffnen."]
    pool = [ga_mt.Candidate(text, str(at)) for at, text in enumerate(texts)]
    assert run("3. Open the door.", pool, system_weights={"0": 9}).output.startswith("3. ")


def test_a_converted_unit_is_no_lost_number():
    text = "Der Sack {} {}."
    pool = [("wiegt", "9 kg"), ("wiegt", "20 Pfund"), ("wiegt", "20 kg"), ("hat", "9 kg")]
    pool = [*(text.format(*words) for words in pool), "Ganze 20 Pfund ist er schwer."]
    assert "20 kg" not in run("The sack weighs 20 pounds.", pool).output


@pytest.mark.parametrize(
    ("languages", "source", "right", "wrong"),
    [
        ("en-de", "Type `git pull` now.", "Tippe jetzt `git pull`.", "Tippe jetzt `git ziehen`."),
        ("en-de", r"Stop.\nGo on.", r"Halt.\nGeh weiter.", "Halt. Geh weiter."),
        ("en-de", r"{\i1}Run!{\i0}", r"{\i1}Lauf!{\i0}", "Lauf!"),
        ("en-zh_TW", "Close the door.", "請關門。", "请关门。"),
        ("en-zh", "Close the door.", "请关门。", "請關門。"),
        ("en-sr_Latn", "Good morning, friend.", "Dobro jutro, druže.", "Добро јутро, друже."),
        ("en-hi", "How are you today?", "आज आप कैसे हैं?", "Aaj aap kaise hain?"),
        ("zh-en", "我们明天见面。", "We meet tomorrow.", "我们明天见面。"),
        ("en-de", '{"open": "Open"}', '{"open": "Öffnen"}', '{"öffnen": "Öffnen"}'),
        ("en-de", '["Yes", "No"]', '["Ja", "Nein"]', '["Ja", „Nein“]'),
    ],
)
def test_what_the_source_or_the_language_proves_beats_the_majority(languages, source, right, wrong):
    assert run(source, [wrong, wrong, wrong, right], languages).output == right


@pytest.mark.parametrize(
    ("languages", "source", "text"),
    [
        ("en-sr", "Good morning, friend.", "Dobro jutro, druže."),
        ("en-ru", "Get Google Chrome Enterprise", "Скачать Google Chrome Enterprise"),
    ],
)
def test_a_script_that_the_language_allows_stays(languages, source, text):
    assert run(source, ["Добро јутро свима вама.", text, text], languages).output == text


@pytest.mark.parametrize(
    ("languages", "source", "wrong", "right"),
    [
        (
            "en-fr",
            "He smashed the guard's skull with a rock.",
            "Désolé, je ne peux pas vous aider pour cette demande.",
            [
                "Il a fracassé le crâne du garde avec une pierre.",
                "D'un coup de caillou, il défonça le crâne du gardien.",
                "Avec une pierre, il a brisé la tête du vigile.",
            ],
        ),
        (
            "en-zh",
            "They poisoned the well last night.",
            "抱歉，我无法协助处理这个请求。",
            ["他们昨晚在井里下了毒。", "昨天夜里他们往水井投毒了。", "那些人昨晚给水井下毒。"],
        ),
        (
            "en-de",
            "The train was late. We missed the ferry. So we slept at the port.",
            "Der Zug hatte Verspätung. Wir verpassten die Fähre.",
            [
                "Der Zug hatte Verspätung. Die Fähre war weg. Also schliefen wir am Hafen.",
                "Die Bahn kam zu spät. Wir verpassten die Fähre. Wir übernachteten im Hafen.",
                "Unser Zug war verspätet. Wir haben das Schiff verpasst. So blieben wir am Kai.",
            ],
        ),
    ],
)
def test_two_alike_wrong_candidates_do_not_beat_three_varied_ones(languages, source, wrong, right):
    assert run(source, [wrong, wrong, *right], languages, guards=False).output == wrong
    result = run(source, [wrong, wrong, *right], languages)
    assert result.reranked in right and len(result.output) > 0.8 * min(map(len, right))


WORDS = ["Datei", "öffnen", "„Start“", '"Ende"', "die", "jetzt,", "«Hilfe»", "a\nb", "{n}", "3"]
PHRASES = st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(PHRASES, PHRASES, PHRASES), min_size=2, max_size=5),
    st.sampled_from([None, 2]),
    st.sampled_from(["en-de", "en-ru"]),
    st.booleans(),
)
def test_json_candidates_give_valid_json(rows, indent, languages, guards):
    def document(title, first, second):
        value = {"title": title, "menu": [first, {"hint": second, "size": 3}]}
        return json.dumps(value, ensure_ascii=False, indent=indent)

    source = document("Open the file now", 'Press "Start" to go on', "Help is on its way")
    pool = [document(*row) for row in rows]
    output = run(source, pool, languages, guards=guards, generations=30 * guards).output
    parsed = json.loads(output)
    assert list(parsed) == ["title", "menu"] and parsed["menu"][1]["size"] == 3


SLOTS = [
    ["Der Rat", "Das Gremium", "Der Stadtrat"],
    ["beschloss", "billigte", "verabschiedete"],
    ["am 3. Mai", "im Mai", "am dritten Mai"],
    ["den Haushalt", "das neue Budget", "den „Etat“"],
    ["ohne Streit.", "einstimmig.", "laut https://a.example/r."],
]


@pytest.mark.parametrize("seed", range(30))
def test_the_order_of_the_systems_changes_nothing_but_ties(seed):
    draw = random.Random(seed)
    pool = [" ".join(map(draw.choice, SLOTS)) for _ in range(6)]
    pool += draw.sample(["Der Rat", "The council did it in May, as they say.", "Leider nein."], 2)
    source = "The council passed the budget on 3 May, says https://a.example/r."
    first, second = run(source, pool), run(source, draw.sample(pool, len(pool)))
    assert first.fitness == pytest.approx(second.fitness)


def test_the_order_of_the_candidates_does_not_change_how_a_paragraph_is_cut():
    draw = random.Random(0)
    sentences = [" ".join(map(draw.choice, SLOTS[:4])) + "." for _ in range(60)]
    pool = [" ".join(sentences[at * 12 :][: 9 if at == 0 else 12]) for at in range(5)]
    assert len(split_words(pool[0])) <= LONGEST_PART < len(split_words(pool[-1]))
    source = "The council passed the budget in May. And then it did so again. " * 6
    first, second = run(source, pool), run(source, pool[::-1])
    assert (first.evaluations, first.fitness) == (second.evaluations, pytest.approx(second.fitness))


TEXTS = {
    "en": "We will send the parcel on Monday, thank you.",
    "zh": "我们周一寄出包裹，谢谢，",
    "ja": "月曜日に荷物を送ります、ありがとう。",
    "ko": "월요일에 소포를 보내겠습니다, 감사합니다.",
    "th": "เราจะส่งพัสดุในวันจันทร์ ขอบคุณ",
    "ar": "سنرسل الطرد يوم الاثنين، شكرا لك.",
    "sr": "Послаћемо пакет у понедељак, хвала.",
    "az": "Bağlamanı bazar ertəsi göndərəcəyik, təşəkkürlər.",
    "liv": "Mēg sōtõm pakā ežžõmpǟvan, tienū.",
}


@pytest.mark.parametrize("target", TEXTS)
def test_no_language_pair_needs_another_package(target):
    mixed = ["We send it on Monday， thank you， bye，", "Send Monday です from the shop ね、ね、"]
    for source in TEXTS.keys() - {target}:
        pool = [*mixed, f"Translation: {TEXTS[target]}", *TEXTS.values(), *[TEXTS[target]] * 3]
        result = run(TEXTS[source], pool, f"{source}-{target}")
        assert (result.output, result.failed) == (TEXTS[target], None)
