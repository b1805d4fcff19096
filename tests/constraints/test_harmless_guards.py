"""The guards mend what the source proves wrong, and leave all else alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ga_mt
from ga_mt.text.words import differences, split_words
from tests.constraints.test_guards import run

PLURAL = "{count, plural, =0 {No tickets} one {# ticket} other {# tickets}} for {name}"


@pytest.mark.parametrize(
    ("languages", "source", "text"),
    [
        (
            "en-fr",
            "{n, plural, one {day} other {days}} left",
            "{n, plural, one {jour} other {jours}} restants",
        ),
        (
            "en-de",
            "{g, select, female {She} other {They}} paid",
            "{g, select, female {Sie} other {Alle}} zahlten",
        ),
        ("en-zh", PLURAL, "{name}{count, plural, =0 {没有票} other {有#张票}}"),
        ("en-de", r"This is \emph{important} here.", r"Das ist hier \emph{wichtig}."),
        ("en-de", "Then press <Enter> twice.", "Dann zweimal <Eingabe> drücken."),
        ("en-de", 'Salt &amp; "pepper"', "Salz und &quot;Pfeffer&quot;"),
        ("zh-en", "请关注@小明的账号。", "Please follow @Xiaoming's account."),
    ],
)
def test_text_that_all_candidates_agree_on_is_kept(languages, source, text):
    assert run(source, [text] * 3, languages).output == text


PIECES = st.sampled_from(
    [
        ("the old bridge", "die alte Brücke"),
        ("costs 1,250.50", "kostet 1.250,50"),
        ("2 million people", "zwei Millionen Leute"),
        ("{user}", "{user}"),
        ("<b>now</b>", "<b>jetzt</b>"),
        ("[the map](https://a.example/m)", "[die Karte](https://a.example/m)"),
        ("{n, plural, one {hour} other {hours}}", "{n, plural, one {Stunde} other {Stunden}}"),
        ("great 👍🏽", "toll 👍🏽"),
        ("one\ntwo", "eins\nzwei"),
        ("Note: mind the gap", "Hinweis: Vorsicht an der Kante"),
        ("Here is the translation:", "Hier ist die Übersetzung:"),
        ("`code`", "`code`"),
        ("at 5 pm", "um 17 Uhr"),
        ("@eva", "@eva"),
    ]
)


@settings(max_examples=150)
@given(st.lists(PIECES, min_size=1, max_size=5, unique=True), st.sampled_from([" ", "\n"]))
def test_one_sound_text_in_gives_that_text_out(pieces, gap):
    source, text = (gap.join(side) for side in zip(*pieces, strict=True))
    assert run(source, [text] * 3).output == text


@pytest.mark.parametrize(
    ("languages", "source", "right", "wrong"),
    [
        ("en-hi", "It weighs 2,500,000 tons.", "इसका वज़न 25,00,000 टन है।", "यह 2,500,000 रुपये"),
        ("en-hi", "It weighs 300,000 tons.", "इसका वज़न 3 लाख टन है।", "यह 300,000 रुपये"),
        ("en-ar", "It grew by 3.75 percent.", "نما بنسبة ٣٫٧٥ في المائة.", "انخفض 3.75"),
        ("en-fa", "It has 12,400 members.", "این ۱۲٬۴۰۰ عضو دارد.", "هیچ 12,400"),
        ("en-zh", "It has 45,000 members.", "它有4.5万名成员。", "没有45,000"),
        ("en-ja", "It cost 350,000,000 yen.", "費用は3億5000万円でした。", "350,000,000ドル"),
        ("en-ko", "It has 20,000 members.", "회원은 2만 명입니다.", "없다 20,000"),
        (
            "zh-en",
            "收入为12至15亿元。",
            "Income was 1.2 to 1.5 billion yuan.",
            "Loss 12 to 1.5 billion.",
        ),
        ("zh-en", "会议在3月8日举行。", "The meeting is on March 8.", "None on 3 8."),
        ("en-de", "They won 3-0 at home.", "Sie gewannen daheim 3:0.", "Verloren 3 und 0."),
        ("de-en", "Sie ging um 19:45.", "She left at 7:45 pm.", "He came 19:45."),
        ("en-cs", "Rip Super Mario Kart 8", "Rip Super Mario Kart 8", "Roztrhej auto 8"),
    ],
)
def test_another_spelling_is_not_overruled(languages, source, right, wrong):
    result = run(source, [right, right, right, wrong], languages)
    assert (result.output, result.warnings) == (right, [])


@pytest.mark.parametrize(
    ("languages", "source", "right", "wrong"),
    [
        ("zh-en", "它花了30亿元。", "It cost 3 billion yuan.", "It cost 30 billion yuan."),
        (
            "en-de",
            "It cost 4 billion euros.",
            "Es kostete 4 Milliarden Euro.",
            "Es kostete 4 Billionen Euro.",
        ),
        ("en-de", "It costs 1,500 euros.", "Es kostet 1.500 Euro.", "Es kostet 1,500 Euro."),
        (
            "en-de",
            "{n, plural, one {# day} other {# days}}",
            "{n, plural, one {# Tag} other {# Tage}}",
            "{n, Plural, eins {# Tag} andere {# Tage}}",
        ),
        (
            "en-de",
            "See ![a map](m.png) now.",
            "Siehe jetzt ![eine Karte](m.png).",
            "Siehe jetzt! [eine Karte](m.png).",
        ),
        (
            "en-de",
            "See [the map](/m) now.",
            "Siehe jetzt [die Karte](/m).",
            "Siehe jetzt [die Karte] (/m).",
        ),
        ("en-de", "Good night 🌙", "Gute Nacht 🌙", "Gute Nacht"),
        ("en-de", "Many greetings", "Viele Grüße", "Viele Gr\ufffd\ufffde"),
        (
            "en-de",
            "Title\nPart two\nIt rained.",
            "Titel\nTeil zwei\nEs regnete.",
            "Titel Teil zwei\nEs regnete.",
        ),
        (
            "en-uk",
            "What are you doing this evening?",
            "Що ти робиш сьогодні ввечері?",
            "Что ты делаешь сегодня вечером?",
        ),
        (
            "en-de",
            "What are you doing this evening?",
            "Was machst du heute Abend?",
            "Which plans do you have for the night?",
        ),
        (
            "en-de",
            "It rains.",
            "Es regnet.",
            "Es regnet heute, und morgen soll es schneien, sagt der Mann vom Wetterdienst in Köln.",
        ),
    ],
)
def test_a_right_candidate_beats_most_and_the_user_is_told(languages, source, right, wrong):
    result = run(source, [wrong, wrong, right], languages)
    assert result.output == right
    assert [w for w in result.warnings if w.startswith("the guards overruled most candidates")]


def test_a_link_that_every_candidate_breaks_is_closed():
    assert run("See [it](https://a.example).", ["Siehe [es] (https://a.example)."]).output == (
        "Siehe [es](https://a.example)."
    )


@pytest.mark.parametrize(
    ("languages", "source", "texts"),
    [
        ("en-de", "Fine, thanks.", ["Okay, danke.", "Okay, danke.", "Gut so."]),
        (
            "en-hr",
            "The children play in the garden every day.",
            ["Djeca se svaki dan igraju u vrtu."] * 2 + ["Mališani provode dane vani."],
        ),
        (
            "en-de",
            "Je pense, donc je suis, dit le philosophe.",
            ["Je pense, donc je suis, comme le dit le philosophe."] * 2 + ["Denken heißt sein."],
        ),
    ],
)
def test_no_guess_at_a_language_is_acted_on_unless_it_is_sure(languages, source, texts):
    assert run(source, texts, languages).output == texts[0]


def test_trusted_voters_decide_whether_a_unit_is_converted():
    texts = {"a": "Es ist 9 Meter weit.", "b": "Es ist 30 Fuß weit.", "c": "Es ist 30 Fuß weg."}
    [output] = ga_mt.translate(
        ["It is 30 feet away."],
        "en-de",
        candidates=[[ga_mt.Candidate(text, name) for name, text in texts.items()]],
        settings=ga_mt.load_settings("consensus", system_weights={"a": 5}),
    ).outputs
    assert output == texts["a"]


def test_a_persian_word_is_not_cut_at_the_non_joiner():
    assert split_words("من می\u200cروم") == ("من", " می\u200cروم")


def test_a_very_long_text_is_aligned_in_halves_to_the_same_result():
    words = [f"w{at}" for at in range(9000)]
    other = [word for at, word in enumerate(words) if at % 100]
    assert [(d.start, d.end, d.other_start) for d in differences(words, other)] == [
        (at, at + 1, at - at // 100) for at in range(0, 9000, 100)
    ]


def test_more_candidates_than_can_vote_still_give_the_majority_text():
    texts = [f"Der Zug {'ab'[at % 2]}{chr(0x100 + at)} ist spät." for at in range(1100)]
    assert (
        run("The train is late.", texts + ["Der Zug ist spät."] * 300).output == "Der Zug ist spät."
    )
