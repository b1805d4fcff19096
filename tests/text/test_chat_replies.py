import pytest

import ga_mt
from ga_mt.languages import Language
from ga_mt.text.chat_replies import unwrapped

SOURCE, TEXT = "The museum closes at six.", "Das Museum schließt um sechs."
GERMAN = Language.parse("de")


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nMuseum: Museum.\n</think>\n\n{}",
        "analysisEasy: one clause.assistantfinal{}",
        "<|channel>thought\nEasy.\n<channel|>{}<end_of_turn>",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "◁think▷Hm.◁/think▷{}",
        "```xml\n<target_text>\n{}\n</target_text>\n```",
        "{}</target>",
        "The user wants German.\n</think>\n{}",
        "Here is the translation: {}",
        'Sure! Here\'s the German translation:\n\n"{}"',
        "Certainly!\nThe translation is:\n**{}**",
        "Hier ist die Übersetzung:\n{}",
        "**German:** {}",
        "Deutsch: {}",
        "```\n{}\n```",
        "Of course:\n```text\n{}\n```\nAnything else?",
        "<translation>{}</translation>",
        '{}\n\nNote: "six" could also be "18 Uhr".',
        "{}\n\n**Anmerkung:** Gemeint ist der Abend.",
        "{}\nLet me know if you need more.",
        "{} (Note: this is formal.)",
        "{}<|im_end|>",
        '"{}"',
        "„{}“",
        "Die Übersetzung lautet: {}",
        "Translated into German: {}",
        '{{"translation": "{}"}}',
        '{{"source": "The museum closes at six.", "target_language": "de", "text": "{}"}}',
        '```json\n{{\n  "result": {{"de": "{}"}},\n  "note": "Translation: plain"\n}}\n```',
        "<think>Easy.</think>Translation: {}\n\n---\nExplanation: none",
    ],
)
def test_only_the_translation_is_left(reply):
    assert unwrapped(reply.format(TEXT), SOURCE, GERMAN) == TEXT


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Here is the translation: a poem.", "Hier ist die Übersetzung: ein Gedicht."),
        (
            "Here is the translation. Read it all today.",
            "Hier ist die Übersetzung: Lies heute alles.",
        ),
        ("Close it.\nNote: it is hot.", "Schließ es.\nHinweis: Es ist heiß."),
        ("Close it. Note: it is hot.", "Schließ es jetzt.\nHinweis: Es ist heiß."),
        ("Run:\n```\nls\n```", "Führe aus:\n```\nls\n```"),
        ("Use <think> and </think> as tags.", "Nimm <think> und </think> als Tags."),
        ("German: a hard language", "Deutsch: eine schwere Sprache"),
        ("The interpreter said that it was late.", "Der Übersetzer sagte: Es ist schon spät."),
        ("Okay, the plan is to leave at six.", "Okay, der Plan ist: Wir gehen um sechs."),
        ("She put it so, that all had come.", "Sie übersetzt es so: Alle waren gekommen."),
        (
            "The rendering took years, it was hard.",
            "Die Übersetzung dauerte viele Jahre: Sie war wirklich schwer.",
        ),
        (
            "He gave a rendering, all was clear.",
            "Er lieferte eine Übersetzung: Alles war nun klar.",
        ),
        ("— Come in.", "„Komm herein.“"),
        ("War and Peace", "„Krieg und Frieden“"),
        ('{"translation": "Hello"}', '{"translation": "Hallo"}'),
        ("Hello there.", '{"translation": "Hallo, du da'),
        ("It is <s>old</s>", "Es ist <s>alt</s>"),
    ],
)
def test_what_translates_the_source_stays(source, text):
    assert unwrapped(text, source, GERMAN) == text


def test_wrappers_come_off_before_the_health_check_and_the_vote():
    thought = "<think>The user wants this in German, so I will think about the words.</think>"
    row = [ga_mt.Candidate(thought + TEXT, "a"), ga_mt.Candidate("<think>Never ends", "b")]
    run = ga_mt.translate(
        [SOURCE] * 4, "en-de", candidates=[row] * 4, settings=ga_mt.load_settings("consensus")
    )
    assert run.outputs == [TEXT] * 4
    assert "off 2 candidate(s)" in run.results[0].warnings[0]
