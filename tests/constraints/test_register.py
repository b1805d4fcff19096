from functools import partial

import pytest

from ga_mt.constraints.guards import Guards
from ga_mt.constraints.register import keeps_register
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Segment
from tests.evolution.test_sentences import estimator, run

SOURCE = "Take the key with you. Then you can lock your door."


def guards(target, candidates):
    return Guards(Segment(0, SOURCE), candidates, LanguagePair.parse(f"en-{target}"))


@pytest.mark.parametrize(
    ("target", "paragraph", "fitting", "conflicting"),
    [
        ("de", "Nimm dir Zeit. Es eilt nicht.", "Du hast Zeit.", "Das wissen Sie."),
        ("de", "Nimm dir Zeit. Es eilt nicht.", "Das weiß sie.", "Sie können warten."),
        ("de", "Sie sagte, du seist hier.", "Sie meinte das.", "Das wissen Sie."),
        ("cs", "Včera jsem přišla pozdě.", "Zaspala jsem.", "Zaspal jsem."),
        ("cs", "Můžete jít.", "Tomáš je náš host.", "Máš čas."),
        ("ja", "雨が降りました。", "傘がありません。", "傘がない。"),
        ("ja", "雨が降った。", "傘がない。", "傘をください。"),
        ("ko", "비가 왔습니다.", "우산이 없어요.", "우산이 없다."),
        ("zh", "请您稍等。", "这是迷你版。", "你可以走了。"),
        ("fr", "Tu as un rendez-vous.", "Reste chez toi.", "Prenez place."),
        ("es", "Usted decide.", "Su casa es grande.", "Puedes irte."),
        ("it", "Sono stanca.", "Sono arrivata.", "Sono arrivato."),
        ("ru", "Я устала.", "Он пришёл.", "Я не знал."),
        ("uk", "Ви маєте час.", "Це ваш дім.", "Це твій дім."),
        ("pl", "Byłam w domu.", "Spałam.", "Spałem."),
        ("pt", "Tu tens tempo.", "É a tua casa.", "Você pode ir."),
        ("nl", "U kunt gaan.", "Dit is uw huis.", "Dit is jouw huis."),
    ],
)
def test_a_sentence_must_agree_with_its_paragraph(target, paragraph, fitting, conflicting):
    agrees = partial(keeps_register, paragraph, language=Language.parse(target))
    assert agrees(paragraph) and agrees(fitting) and not agrees(conflicting)


def test_a_neutral_paragraph_may_take_either_form_but_not_both():
    neutral = "Den Schlüssel mitnehmen. Dann lässt sich die Tür abschließen."
    admits = partial(guards("de", [neutral]).allows, neutral)
    assert admits("Nehmen Sie den Schlüssel mit. Dann lässt sich die Tür abschließen.")
    assert not admits("Nehmen Sie den Schlüssel mit. Dann kannst du die Tür abschließen.")


def test_a_mixed_paragraph_may_be_mended_but_not_mixed_further():
    mixed = "Vstala jsem. Najedla jsem se. Umyla jsem se. Odešel jsem."
    agrees = partial(keeps_register, mixed, language=Language.parse("cs"))
    assert agrees(mixed.replace("Odešel", "Odešla"))
    assert not agrees(mixed.replace("Vstala", "Vstal"))
    assert not agrees(mixed.replace("Vstala", "Vstal").replace("Umyla", "Umyl"))


def test_the_candidates_show_the_forms_of_address_of_a_language_without_facts():
    candidates = [
        "Kamu bawa kunci itu. Lalu kamu bisa mengunci pintu.",
        "Kamu ambil kunci itu. Kemudian kamu dapat mengunci pintu.",
        "Anda bawa kunci itu. Kemudian Anda bisa mengunci pintu.",
        "Anda ambil kunci itu. Lalu Anda dapat mengunci pintu.",
    ]
    trust = estimator(lambda text: ("Kamu bawa" in text) + ("Anda dapat" in text))
    output = run(SOURCE, candidates, "en-id", trust=trust).output
    assert ("kamu" in output.lower()) != ("Anda" in output)


def test_the_candidates_show_which_endings_go_together():
    candidates = [
        "Jučer sam radila dugo. Onda sam spavala.",
        "Jučer sam radila dokasna. Zatim sam spavala.",
        "Jučer sam radio dugo. Zatim sam spavao.",
        "Jučer sam radio dokasna. Onda sam spavao.",
    ]
    trust = estimator(lambda text: ("radila dugo" in text) + ("Onda sam spavao" in text))
    output = run("I worked late yesterday. Then I slept.", candidates, "en-hr", trust=trust).output
    assert ("radila" in output) == ("spavala" in output)
