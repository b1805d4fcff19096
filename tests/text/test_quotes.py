import pytest
from hypothesis import given
from hypothesis import strategies as st

import ga_mt
from ga_mt.languages import LanguagePair
from ga_mt.text.quotes import requoter

GERMAN = requoter("", ["„Ja“"], LanguagePair.parse("en-de"))
SOURCE = '"We are going home," she said.'
STRAIGHT, LOCAL = '"Wir gehen nach Hause", sagte sie.', "„Wir gehen nach Hause“, sagte sie."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (STRAIGHT, LOCAL),
        ('Er sagte („ja") und “nein”.', "Er sagte („ja“) und „nein“."),
        ('<a href="x">"Hier"</a>', '<a href="x">„Hier“</a>'),
        ('Der <a href="x">Link</a> heißt "Start".', 'Der <a href="x">Link</a> heißt „Start“.'),
        ('Ein 5" und ein 7" Bildschirm', None),
        ('"Das Ende fehlt.', None),
        ('„Er las "Faust" vor“', None),
        ('Setze name="Eva" ein', None),
        ('Rufe print("hi") auf', None),
        ('Tippe `echo "hi"` ein', None),
        ('Tippe `echo "hi"` bei "Befehl" ein', 'Tippe `echo "hi"` bei „Befehl“ ein'),
        ('title: "Meine Seite"', None),
        ('msgstr "Datei öffnen"', None),
        ('"Äpfel","Birnen"', None),
        ('Nimm git commit -m "Erster Stand" dafür', None),
        ('Nimm <code>echo "Hallo" aus</code>', None),
        ('[Karte](m.png "Die Karte")', None),
    ],
)
def test_only_plain_pairs_change(text, expected):
    assert GERMAN(text) == (expected or text)


@given(st.text('a "„“”«»(.', max_size=14))
def test_nothing_but_the_marks_changes(text):
    marks = str.maketrans("„“”«»", '"""""')
    assert GERMAN(text).translate(marks) == text.translate(marks)
    assert GERMAN(GERMAN(text)) == GERMAN(text)


@pytest.mark.parametrize(
    ("source", "changes"),
    [('Pipes of 2" and 3"', False), ("Pipes of 2″ and 3″", False), ('It says "room 3"', True)],
)
def test_inch_signs_in_the_source_are_not_made_a_quotation(source, changes):
    assert bool(requoter(source, ["Rohre mit 2 „und 3“"], LanguagePair.parse("en-de"))) == changes


@pytest.mark.parametrize(
    ("source", "straight", "local"),
    [
        ('"Is it far?" she asked.', '"Ist es weit?" fragte sie.', "„Ist es weit?“, fragte sie."),
        ('"It is far," she said.', '"Es ist weit," sagte sie.', "„Es ist weit“, sagte sie."),
        ('He cried "Stop!" and left.', 'Er rief "Halt!" und ging.', "Er rief „Halt!“ und ging."),
        ("\"Say 'yes' now.\"", "\"Sag jetzt 'ja' dazu.\"", "„Sag jetzt ‚ja‘ dazu.“"),
        ('"How is it going?"', "\"Wie geht's, wie steht's?\"", "„Wie geht's, wie steht's?“"),
    ],
)
def test_german_marks_come_with_their_commas_and_inner_marks(source, straight, local):
    settings = ga_mt.load_settings("consensus")
    pool = [straight, straight, local]
    assert ga_mt.translate([source], "en-de", candidates=[pool], settings=settings).outputs == [
        local
    ]


def test_marks_go_by_the_target_language():
    assert (
        requoter("", ["«Да»"], LanguagePair.parse("en-ru"))('Он сказал "да".') == "Он сказал «да»."
    )
    assert requoter("", ["„Yes“"], LanguagePair.parse("de-en")) is None


@pytest.mark.parametrize(
    ("third", "options", "expected"),
    [
        ("„Wir fahren heim“, meinte sie.", {}, LOCAL),
        ('"Wir fahren heim", meinte sie.', {}, STRAIGHT),
        (LOCAL, {"local_quotes": False}, STRAIGHT),
        (LOCAL, {"fitness": "chrf"}, STRAIGHT),
        (LOCAL, {"fitness": "chrf", "local_quotes": True}, LOCAL),
    ],
)
def test_one_candidate_with_local_marks_outvotes_the_rest(third, options, expected):
    settings = ga_mt.load_settings("consensus", **options)
    pool = [STRAIGHT, STRAIGHT, third]
    run = ga_mt.translate([SOURCE], "en-de", candidates=[pool], settings=settings)
    assert run.outputs == [expected]
    assert run.results[0].reranked in pool
