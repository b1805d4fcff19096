"""Sound candidates whose most popular halves make a broken sentence.

Each case is a frame and four ways to fill its two gaps. The second and third agree on the first
gap, and the first and fourth on the other, so a vote on each gap alone joins what does not fit.
"""

import pytest

import ga_mt

CASES = [
    # German verb frames
    ("de", "Der Rat {} in der nächsten Woche über den neuen Haushalt {}.",
     "stimmt/ab; wird/beraten; wird/entscheiden; schließlich stimmt/ab"),
    ("de", "Der Zug {} heute erst eine ganze Stunde später in Wien {}.",
     "kommt/an; trifft/ein; trifft/wieder ein; langt/an"),
    ("de", "Meine Schwester {} gestern mit dem Fahrrad zur Arbeit {}.",
     "ist/gefahren; hat/fahren müssen; hat/kommen wollen; war/gefahren"),
    ("de", "Die Firma {} im Frühjahr ihr ganz neues Modell {}.",
     "stellt/vor; wird/zeigen; wird/präsentieren; führt/vor"),
    ("de", "Wir {} das Fenster in der Küche die ganze Nacht {}.",
     "haben/offen gelassen; wollen/öffnen; wollen/aufmachen; hatten/offen gelassen"),
    ("de", "Der Minister {} den Vorschlag der Opposition am Montag {}.",
     "lehnte/ab; wies/zurück; wies/von sich; schmetterte/ab"),
    # German case and gender
    ("de", "Sie wohnt in {} sehr alten und ziemlich kleinen {} am Fluss.",
     "diesem/Gebäude; einer/Wohnung; einer/Hütte; jenem/Gebäude"),
    ("de", "Er kaufte {} ziemlich teuren und viel zu großen {} in der Stadt.",
     "einen/Mantel; mehrere/Jacken; mehrere/Pullover; diesen/Mantel"),
    ("de", "{} aus dem kleinen Dorf am See {} seit Tagen auf Hilfe.",
     "Die Bevölkerung/wartet; Die Menschen/warten; Die Menschen/hoffen; Jeder/wartet"),
    ("de", "Wir {} seit vielen Wochen jeden Tag {} eine Antwort.",
     "warten/vergeblich auf; bitten/erneut um; bitten/sie um; hoffen/vergeblich auf"),
    # English: said twice
    ("en", "Tomorrow morning we will {} to the conference in Vienna{}.",
     "travel/ by train; take the train/; take the train/ instead; go/ by train"),
    ("en", "The insurer {} to pay back to its customers {} three of the bills.",
     "intends/only; only wants/about; only wants/some; plans/only"),
    ("en", "She {} visits her old parents in the country{}.",
     "happily/ every week; regularly/; regularly/ now; gladly/ every week"),
    ("en", "The shop {} sells fresh bread and cakes{}.",
     "now/ as well; also/; also/ now; still/ as well"),
    ("en", "{} the road over the pass was closed all day, {} we stayed at home.",
     "Yesterday/and so; Because/sadly; Because/then; On Monday/and so"),
    # English: agreement and frames
    ("en", "{} of the old school on the hill {} waiting for the repairs.",
     "The staff/is still; The teachers/are; The teachers/were; Everyone/is still"),
    ("en", "The new law {} the owners of large farms {} the land.",
     "prevents/from selling; forbids/to divide; forbids/to lease; stops/from selling"),
    ("en", "They {} the mayor of the town {} the mistake.",
     "blamed/publicly for; accused/of; accused/of making; criticised/publicly for"),
    ("en", "We need {} a bigger room for the children {} a second teacher.",
     "both/and also; either/or; either/or else; now/and also"),
    ("en", "The second test was {} for most of the students {} the first.",
     "harder/than; just as difficult/as; just as difficult/as was; tougher/than"),
    ("en", "The doctor {} the patient in the next room {} for a week.",
     "told/to remain in bed; let/rest; let/stay; advised/to remain in bed"),
    # Czech agreement
    ("cs", "{} včera večer na náměstí dlouho {} o nové škole.",
     "Zastupitelstvo/jednalo; Radní/diskutovali; Radní/mluvili; Vedení/jednalo"),
    ("cs", "Koupili jsme si {} a docela dobře {} na kraji města.",
     "starý/udržovaný domek; levnou/zařízenou chatu; levnou/opravenou vilu; malý/udržovaný domek"),
    ("cs", "{} na konci naší ulice {} od pondělí.",
     "Obchod/bude zavřený; Prodejna/je uzavřena; Prodejna/nefunguje; Krám/bude zavřený"),
    ("cs", "Ministr včera {} na tiskové konferenci {} reformy.",
     "představil/podrobnosti; hovořil/o cílech; hovořil/o smyslu; oznámil/podrobnosti"),
    ("cs", "{} po dlouhé zimě konečně znovu {} do lesa.",
     "Rodina/vyrazila; Turisté/chodí; Turisté/jezdí; Třída/vyrazila"),
    # Chinese frames
    ("zh", "{}今天早上山里下了很大的雨，{}我们还是按时出发了。",
     "因此/不过其实; 虽然/但; 虽然/可; 听说/不过其实"),
    ("zh", "他{}这份很重要的年度报告{}。",
     "已经把/交给经理; 认真阅读了/全文; 认真阅读了/的摘要; 刚将/交给经理"),
    ("zh", "我们{}下个星期的会议上{}这个问题。",
     "打算在/详细讨论; 希望/有人提到; 希望/能解决; 将于/详细讨论"),
    # Pairs of marks
    ("en", "The new rule {}which the council passed last week{} applies from May.",
     "(/); – / –; – / too –; (and /)"),
]  # fmt: skip


def combine(language, candidates):
    settings = ga_mt.load_settings("consensus")
    source = "Une phrase que quatre systèmes ont traduite."
    run = ga_mt.translate([source], f"fr-{language}", candidates=[candidates], settings=settings)
    return run.results[0]


@pytest.mark.parametrize(("language", "frame", "fillings"), CASES)
def test_half_a_rewording_is_never_made(language, frame, fillings):
    candidates = [frame.format(*filling.split("/")) for filling in fillings.split("; ")]
    assert combine(language, candidates).output in candidates


def test_spacing_does_not_change_along_with_a_word():
    frame = "In the {} season the club {} the cup for the {} time."
    fillings = [
        ("2018/19", "gained", "very first"),
        ("2018 / 19", "won", "1st"),
        ("2018/19", "won", "initial"),
        ("2018 / 19", "took", "very first"),
    ]
    result = combine("en", [frame.format(*filling) for filling in fillings])
    assert ("2018/19" in result.output) == ("2018/19" in result.reranked)


def test_a_word_that_few_candidates_add_is_not_added():
    text = "The {} train to Vienna leaves from platform two{}."
    candidates = [text.format("night", "")] * 3 + [text.format("late", " during the night")] * 2
    settings = ga_mt.load_settings("consensus", fitness="chrf")
    run = ga_mt.translate(["Le train."], "fr-en", candidates=[candidates], settings=settings)
    assert run.outputs[0] in candidates


def test_independent_mistakes_are_still_mended():
    frame = "Der {} nach Wien fährt heute eine {} später als {} vom Hauptbahnhof ab."
    right = ["Nachtzug", "Stunde", "üblich"]
    wrong = ["Abendbus", "Weile", "gestern"]
    candidates = [frame.format(*right[:at], wrong[at], *right[at + 1 :]) for at in range(3)]
    assert combine("de", candidates).output == frame.format(*right)
