"""A term keeps the particles and endings of its place, and takes its language's capitals."""

import asyncio
import re

import pytest

from ga_mt.constraints.terms.agreement import Writer
from ga_mt.text.casing import capitalised, fold, upper
from ga_mt.text.morphology import stem
from tests.constraints.test_terms import run, statuses


@pytest.mark.parametrize(
    ("language", "text", "term", "expected"),
    [
        ("ko", "메일을 Folder에서 꺼내세요.", "보관함", "메일을 보관함에서 꺼내세요."),
        ("ko", "지금 Folder를 여세요.", "보관함", "지금 보관함을 여세요."),
        ("ko", "지금 'Folder'가 열립니다.", "보관함", "지금 '보관함'이 열립니다."),
        ("ko", "메일을 Folder로 옮기세요.", "보관함", "메일을 보관함으로 옮기세요."),
        ("ko", "메일을 Folder로 옮기세요.", "자료실", "메일을 자료실로 옮기세요."),
        ("ko", "지금 Folder이름을 바꾸세요.", "서류철", "지금 서류철이름을 바꾸세요."),
        ("ko", "메일을 Folder에서부터 찾으세요.", "보관소", "메일을 보관소에서부터 찾으세요."),
        ("ko", "지금 Folder를 여세요.", "Vault", None),
        ("ja", "メールをFolderから出します。", "保管箱", "メールを保管箱から出します。"),
        ("tr", "Postayı Folder'dan çıkarın.", "klasör", "Postayı klasörden çıkarın."),
        ("tr", "Postayı Folder’a taşıyın.", "kutu", "Postayı kutuya taşıyın."),
        ("tr", "Postayı Folder'a taşıyın.", "kitap", "Postayı kitaba taşıyın."),
        ("tr", "Mektup Folder'da durur.", "posta kutusu", "Mektup posta kutusunda durur."),
        ("tr", "Folder'ın adı değişti.", "ileti", "İletinin adı değişti."),
        ("tr", "Şimdi Folder'ı açın.", "kutu", None),
        ("tr", "Postayı Folder'dan çıkarın.", "Zorvex", None),
        ("az", "Məktubu Folder-dən çıxarın.", "qovluq", None),
        ("az", "Folder adı dəyişdi.", "işarə", "İşarə adı dəyişdi."),
        ("fi", "Ota viesti Folderista pois.", "kansio", "Ota viesti kansiosta pois."),
        ("fi", "Siirrä viesti Folderiin nyt.", "kansio", "Siirrä viesti kansioon nyt."),
        ("fi", "Viesti on Folderissa nyt.", "kenttä", "Viesti on kentässä nyt."),
        ("fi", "Avaa uutta Folderia nyt.", "kansio", "Avaa uutta kansiota nyt."),
        ("hu", "Vegye ki a Folderből.", "iskola", "Vegye ki az iskolából."),
        ("hu", "Tegye a Folder-be.", "irat", "Tegye az iratba."),
        ("hu", "Nyissa meg a Foldert.", "könyvtár", "Nyissa meg a könyvtárat."),
        ("hi", "मेल को Folder से निकालें।", "फ़ोल्डर", "मेल को फ़ोल्डर से निकालें।"),
        ("hi", "मेल को Folderसे निकालें।", "संचिका", None),
        ("ta", "அஞ்சலை Folderஇல் வைக்கவும்.", "கோப்புறை", None),
        ("el", "ΑΝΟΙΞΤΕ ΤΟ FOLDER", "αρχείο", "ΑΝΟΙΞΤΕ ΤΟ ΑΡΧΕΙΟ"),
        ("nl", "Folder is leeg.", "ijskast", "IJskast is leeg."),
        ("ka", "Folder ცარიელია.", "საქაღალდე", "საქაღალდე ცარიელია."),
    ],
)
def test_an_ending_is_kept_or_the_term_is_missing(language, text, term, expected):
    result = run("Use the folder now.", [text], {"folder": term}, f"en-{language}")
    assert (result.output, statuses(result)) == (
        (expected, ["placed"]) if expected else (text, ["missing"])
    )


@pytest.mark.parametrize(
    ("language", "text", "term", "expected"),
    [
        ("ko", "지금 [디렉터리를] 여세요.", "보관함", "지금 보관함을 여세요."),
        ("ko", "지금 [결과] 보기", "성적", "지금 성적 보기"),
        ("ko", "지금 [여세요].", "개방", None),
        ("ja", "メールを[フォルダから]出す", "保管箱", None),
        ("ja", "メールを[フォル]ダから出す", "保管箱", None),
        ("tr", "Postayı [dosyadan] çıkar.", "klasör", "Postayı klasörden çıkar."),
        ("tr", "Postayı [Folder]'dan çıkar.", "klasör", "Postayı klasörden çıkar."),
        ("fi", "Viestit ovat [kuvissa].", "kansio", None),
        ("ru", "Пишите [клиенту].", "заказчик", "Пишите заказчику."),
        ("ru", "Пишите [клиенту].", "фирма", None),
        ("el", "Το όνομα του [πελάτη].", "χρήστης", "Το όνομα του χρήστη."),
        ("sv", "Öppna [kontot].", "mapp", None),
    ],
)
def test_the_ending_of_a_translated_word_is_kept(language, text, term, expected):
    before, old, after = re.split(r"[][]", text)
    site, writer = (len(before), len(before + old)), Writer(language, None)
    written = writer.write(before + old + after, site, [term], is_plural=False, stems=["folder"])
    assert getattr(asyncio.run(written), "text", None) == expected


@pytest.mark.parametrize(
    ("language", "usual", "other", "term", "wins"),
    [
        ("fi", "Kuitti saapui meille eilen.", "Eilen meille saapui tosite.", "tosite", True),
        ("cs", "Stvrzenka dorazila včera.", "Včera dorazila účtenka.", "účtenka", True),
        ("ja", "レシートは昨日届きました。", "昨日、領収書は届きました。", "領収書", True),
        ("cs", "Stvrzenka dorazila včera pozdě.", "Včera dorazila účtenka.", "účtenka", False),
        ("de", "Quittung kam gestern nicht.", "Beleg Quittung kam gestern.", "Beleg", False),
    ],
)
def test_a_candidate_with_the_term_in_another_order_wins(language, usual, other, term, wins):
    source, terms = "The receipt came yesterday.", {"receipt": term}
    result = run(source, [usual, usual, usual, other], terms, f"en-{language}")
    assert (term in result.output) == wins
    assert wins or result.output == usual


@pytest.mark.parametrize(
    ("languages", "source", "text", "terms"),
    [
        ("en-tr", "The light is on.", "Işık açık.", {"light": "ışık"}),
        ("en-tr", "THE MESSAGES", "İLETİLER", {"message": "ileti"}),
        ("en-el", "NEW CUSTOMER", "ΝΕΟΣ ΠΕΛΑΤΗΣ", {"customer": "πελάτης"}),
        ("tr-en", "Işık açık.", "The light is on.", {"ışık": "light"}),
        ("el-en", "ΝΕΟΣ ΠΕΛΑΤΗΣ", "NEW CUSTOMER", {"πελάτης": "customer"}),
    ],
)
def test_a_term_is_found_in_its_languages_capitals(languages, source, text, terms):
    result = run(source, [text], terms, languages)
    assert (result.output, statuses(result)) == (text, ["placed"])


def test_a_term_from_another_candidate_does_not_bring_its_particle():
    usual, other = "지금 디렉터리에서 메일을 꺼내 주세요.", "지금 보관함의 메일을 지우십시오."
    result = run(
        "Take the mail from the folder.", [usual] * 3 + [other], {"folder": "보관함"}, "en-ko"
    )
    assert result.output == "지금 보관함에서 메일을 꺼내 주세요."


def test_case_follows_the_language():
    assert (upper("ılık iş", "tr"), upper("iş", "en")) == ("ILIK İŞ", "IŞ")
    assert fold("SINIR", "tr") == "sınır" != fold("SİNİR", "tr")
    assert capitalised("ένα", "el") == "Ένα"


def test_words_with_other_endings_share_a_stem():
    for pair in ("İLETİLER iletiye", "ΠΕΛΑΤΗΣ πελάτη", "파일을 파일에서", "Ausgänge ausgang"):
        assert len({*map(stem, pair.split())}) == 1
    assert stem("ガス", None) != stem("カス", None)
