"""What the source has no counterpart to does not win, and what has one is never cut."""

import pytest

from tests.constraints.test_guards import run

SOURCE = "Good evening! The bakery opens again on Monday."
RIGHT = {
    "pl": [
        "Dobry wieczór! Piekarnia otwiera się ponownie w poniedziałek.",
        "Witam wieczorem! Piekarnia będzie znów czynna od poniedziałku.",
        "Dobry wieczór, w poniedziałek ponownie otwieramy piekarnię.",
    ],
    "ja": [
        "こんばんは！パン屋は月曜日に再開します。",
        "今晩は。ベーカリーは月曜にまた開きます。",
        "こんばんは、月曜からパン店が営業を再開。",
    ],
}


@pytest.mark.parametrize(
    ("target", "wrong"),
    [
        ("pl", f"{RIGHT['pl'][0]} {SOURCE}"),
        ("pl", "Dobry wieczór! The bakery opens again on Monday."),
        ("pl", f"{RIGHT['pl'][0]} Służę dalszą pomocą."),
        ("pl", "Dobry wieczór! Piekarnia otwiera się снова w poniedziałek."),
        ("pl", "Piekarnia otwiera się ponownie w poniedziałek."),
        ("ja", f"{RIGHT['ja'][0]} (Konbanwa! Panya wa getsuyoubi ni saikai shimasu.)"),
        ("ja", "こんばんは！パン屋は月曜日に다시再開します。"),
        ("ja", "パン屋は月曜日に再開します。"),
    ],
)
def test_two_alike_votes_do_not_carry_an_excess_or_an_omission(target, wrong):
    pool, pair = [wrong, wrong, *RIGHT[target]], f"en-{target}"
    assert run(SOURCE, pool, pair, guards=False, generations=0).output == wrong
    assert run(SOURCE, pool, pair, generations=0).output in RIGHT[target]


def test_sentences_that_are_only_joined_are_no_omission():
    joined = "Dobry wieczór, piekarnia otwiera się ponownie w poniedziałek."
    assert run(SOURCE, [joined, joined, *RIGHT["pl"]], "en-pl", generations=0).output == joined


@pytest.mark.parametrize(
    ("languages", "source", "text"),
    [
        (
            "fr-en",
            "Branchez le câble. Attention, il est fragile.",
            "Plug in the cable. (Note: it is fragile.)",
        ),
        (
            "fr-en",
            "Branchez le câble, mais il est fragile.",
            "Plug in the cable.\nNote: it is fragile.",
        ),
        ("en-es", "Spanish - native speaker since birth", "Español: hablante nativo desde siempre"),
        (
            "en-de",
            '<a href="/x" title="Home > News">Read</a>',
            '<a href="/x" title="Start > Neues">Lies</a>',
        ),
        (
            "en-fr",
            "<input required placeholder='Your name' id=n>",
            "<input required placeholder='Votre nom' id=n>",
        ),
    ],
)
def test_what_translates_the_source_reaches_the_output(languages, source, text):
    result = run(source, [text] * 2, languages)
    assert (result.output, result.repaired) == (text, False)


def test_a_tag_is_repaired_round_its_translated_values():
    tag = '<img src="{}" alt="{}" class="{}" aria-label="{}">'
    source = tag.format("dog.png", "A brown dog", "wide", "Photo")
    mangled = tag.format("hund.png", "Ein brauner Hund", "breit", "Foto")
    assert run(source, [mangled]).output == tag.format(
        "dog.png", "Ein brauner Hund", "wide", "Foto"
    )


def test_a_time_of_day_is_no_garbled_number():
    right = "Nous servons de midi à 21 h."
    pool = [right, right, "Nous desservons de 12 à 9 h."]
    assert run("We serve from 12 noon until 9 pm.", pool, "en-fr").output == right
