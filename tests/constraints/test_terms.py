import asyncio
import json
import re

import numpy as np
import pytest

import ga_mt
from ga_mt.constraints.terms.agreement import Writer
from ga_mt.constraints.terms.presence import TermFinder
from ga_mt.constraints.terms.sites import WordAlignment
from ga_mt.languages import LanguagePair
from ga_mt.models.hub import find_transformer
from ga_mt.segment import Alignment, DictionaryMatch
from ga_mt.text.words import Phrase
from tests.cli.test_presets import unless_refused
from tests.mock_server import completion, prompt_of


def run(source, candidates, terms=None, languages="en-de", preset="consensus", **options):
    settings = ga_mt.load_settings(preset, lm=None, **{"held_out": (), **options})
    given = {"candidates": candidates and [candidates], "terms": terms and [terms]}
    [result] = ga_mt.translate([source], languages, **given, settings=settings).results
    assert not result.failed
    return result


def statuses(result):
    return [term["status"] for term in result.glossary]


@pytest.mark.parametrize(
    ("language", "term", "text", "is_there"),
    [
        ("de", "Zug", "Die Züge stehen.", True),
        ("de", "Speicher", "die Speicherressourcen", True),
        ("de", "Bereich", "im Arbeitsbereich", True),
        ("de", "anlegen", "Legen Sie ein Konto an.", True),
        ("de", "grafische Ansicht", "in der grafischen Ansicht", True),
        ("de", "Job", "alle Jobs", True),
        ("de", "Art", "die Paketversandart", True),
        ("de", "Art", "der Start", False),
        ("de", "Port", "die Transportwege", False),
        ("de", "Port", "das Portfolio", False),
        ("de", "Port", "der Netzwerkport", True),
        ("de", "Schaft", "die Wirtschaft", False),
        ("fi", "auto", "Avaimet ovat autossa.", True),
        ("fi", "kauppa", "Olen kaupassa.", True),
        ("hu", "mappa", "a mappában van", True),
        ("tr", "dosya", "dosyalarınızdan biri", True),
        ("cs", "účet", "na vašem účtu", True),
        ("ru", "поставщик данных", "у поставщика данных", True),
        ("en", "tenant", "the TENANT", True),
        ("en", "tenant", "the lieutenant", False),
        ("en", "car", "the card", False),
        ("en", "iPhone", "an iphone", False),
        ("en", "C++", "plan C", False),
        ("zh", "数据", "这些数据很好", True),
    ],
)
def test_a_term_is_found_in_any_form(language, term, text, is_there):
    assert TermFinder(DictionaryMatch("", None, ((term,),)), language).is_in(text) == is_there


@pytest.mark.parametrize(
    ("languages", "source", "text", "terms"),
    [
        ("en-de", "Count the folders.", "Zählen Sie die Verzeichnisse.", {"folder": "Verzeichnis"}),
        ("en-fi", "The cat is in the house.", "Kissa on talossa.", {"house": "talo"}),
        ("de-en", "Der KÄUFER zahlt.", "The BUYER pays.", {"Käufer": "buyer"}),
    ],
)
def test_a_term_in_another_form_is_left_alone(languages, source, text, terms):
    result = run(source, [text], terms, languages)
    assert (result.output, statuses(result), result.warnings) == (text, ["placed"], [])


@pytest.mark.parametrize(
    ("source", "right", "wrong"),
    [
        ("Never pay the invoice.", "Bezahlen Sie die Rechnung nie.", "Bezahlen Sie die Faktura."),
        ("Send the invoice now.", "Sende die Rechnung jetzt.", "Sende die Faktura jetzt nicht."),
        ("The invoice is too high.", "Die Rechnung ist zu hoch.", "Die Faktura ist zu niedrig."),
    ],
)
def test_a_term_does_not_win_at_the_cost_of_the_meaning(source, right, wrong):
    result = run(source, [right, right, wrong], {"invoice": "Faktura"})
    assert result.output in (right, right.replace("Rechnung", "Faktura"))
    assert statuses(result) == ["placed" if "Faktura" in result.output else "missing"]


@pytest.mark.parametrize("guards", [True, False])
@pytest.mark.parametrize(
    ("candidates", "word", "status"),
    [
        (["Die Rechnung kam am Montag an."] * 3 + ["Die Faktura kam Montag."], "", "placed"),
        (["Die Invoice kam am Montag an."], "Faktura", "placed"),
        (["Die Rechnung kam am Montag an."], "Rechnung", "missing"),
        (["Die Fakturist kam am Montag an."], "Fakturist", "unsure"),
    ],
)
def test_without_a_model_only_an_evident_place_is_taken(candidates, word, status, guards):
    result = run("The invoice came on Monday.", candidates, {"invoice": "Faktura"}, guards=guards)
    assert result.output.startswith(f"Die {word or 'Faktura'} ")
    assert statuses(result) == [status] and bool(result.warnings) == (status != "placed")


@pytest.mark.parametrize(
    ("source", "text", "term", "expected"),
    [
        ("We save it.", "Wir wollen es sichern.", "Ablage", None),
        ("Read the save log.", "Lies das Sicherung-Protokoll.", "speichern", None),
        ("Two saves failed.", "Zwei Sicherungen schlugen fehl.", "speichern", None),
        ("The save failed.", "Die Sicherung schlug fehl.", "Kopien", None),
        ("Read the save log.", "Lies das Sicherung-Protokoll.", "feste Kopie", None),
        ("Open Quick Save Tools.", "Öffne Quick Save Tools.", "Ablage", None),
        ("It grows save by save.", "Es wächst Sicherung um Sicherung.", "Ablage", None),
        ("The saves failed.", "Die Sicherung schlug fehl.", "Kopie", "Die Kopie schlug fehl."),
        ("All saves fail.", "Alle Sicherungen enden.", "Typ", "Alle Typen enden."),
        ("Save the text.", "Legen Sie den Text ab.", "speichern", "Speichern Sie den Text."),
        ("Try to save it.", "Versuche, es abzulegen.", "speichern", "Versuche, es zu speichern."),
    ],
)
def test_a_term_is_written_soundly_or_reported_missing(write, source, text, term, expected):
    known = ("sichern", "Sicherung", "Legen", "abzulegen")
    entries = write("d.tsv", *(f"save\t{word}" for word in known))
    result = run(source, [text], {"save": term}, dictionary=entries, generations=0)
    assert (result.output, statuses(result)) == (
        (expected, ["placed"]) if expected else (text, ["missing"])
    )


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("[Teilen] Sie den Link.", "freigeben", "Geben Sie den Link frei."),
        ("[Erstellen] Sie Texte und Bilder.", "anlegen", "Legen Sie Texte und Bilder an."),
        ("Die Daten wurden [geteilt].", "freigeben", "Die Daten wurden freigegeben."),
        ("Lies die [erstellten] Texte.", "anlegen", "Lies die angelegten Texte."),
        ("Prüfe die [Kunden]überwachung.", "Mandant", "Prüfe die Mandantenüberwachung."),
        ("Prüfe die [Bereichs]überwachung.", "Space", "Prüfe die Space-Überwachung."),
        ("Zeige den [Bestell]- und Lagerort.", "Auftrag", "Zeige den Auftrags- und Lagerort."),
        ("Der Wert des [Zustands] fehlt.", "Status", "Der Wert des Status fehlt."),
        ("Der Wert des [Werts] fehlt.", "Ergebnis", "Der Wert des Ergebnisses fehlt."),
        ("Die vom Amt erstellte [Seite].", "Bericht", "Der vom Amt erstellte Bericht."),
        ("Mit einer sehr langen [Seite].", "Bericht", "Mit einem sehr langen Bericht."),
        ("Öffne den Web-Start[bericht].", "Seite", "Öffne die Web-Startseite."),
        ("Der Tag, an dem die [Seite] kam.", "Bericht", "Der Tag, an dem der Bericht kam."),
        ("Arbeite mit [Updates].", "Provider", "Arbeite mit Providern."),
        ("Wähle die [Lieferanten].", "Provider", "Wähle die Provider."),
        ("Wähle eine oder mehrere [Ansichten].", "View", "Wähle eine oder mehrere Views."),
    ],
)
def test_german_forms_follow_from_rules_once_the_genders_are_known(text, term, expected):
    class Model:
        async def bits(self, phrases):
            def articles(noun):
                return ("die", "jede") if "Seite" in noun else ("der", "jeden")

            return [9.0 * (p.phrase not in articles(p.after)) for p in phrases]

    before, old, after = re.split(r"[][]", text)
    site, many = (len(before), len(before + old)), old in ("Updates", "Lieferanten", "Ansichten")
    written = Writer("de", Model()).write(
        before + old + after, site, (term,), is_plural=many, stems=[""]
    )
    assert asyncio.run(written).text == expected


def test_a_word_that_another_source_word_needs_more_is_no_site():
    tokens = Alignment([(0, 5), (6, 11)], [(0, 5), (6, 11)], np.array([[0.8, 0.7], [0.9, 0.3]]))
    alignment = WordAlignment("lemon apple", "Apfel Limes", tokens, LanguagePair.parse("en-en"))
    assert alignment.site((6, 11)) == (0, 5)
    assert alignment.site((0, 5)) == (6, 11)


def test_a_verb_that_clashes_with_a_preposition_is_refused():
    class Model:
        async def bits(self, phrases):
            return [9.0 * (p.phrase == "auf" and "erwarten" in p.text) for p in phrases]

    def suits(verb):
        new = Phrase("Du musst auf Post ", verb, ".")
        return asyncio.run(
            Writer("de", Model()).suits_its_neighbours("Du musst auf Post warten.", new)
        )

    assert suits("hoffen") and not suits("erwarten")


def test_a_records_terms_join_the_glossary(cli, write):
    record = {"en": "Invoice and receipt", "de": "x", "proper": {"invoice": ["Faktura"]}}
    command = ["translate", "-l", "en-de", "--preset", "consensus", "--plain-output"]
    command += ["--candidates", write("c", "Invoice und Receipt")]
    command += ["--glossary", write("g.tsv", "invoice\tRechnung", "receipt\tBeleg")]
    assert cli(*command, "-s", write("s.jsonl", json.dumps(record))).out == "Faktura und Beleg\n"
    bad = write("bad.jsonl", json.dumps({"source": "Invoice", "terms": {"invoice": 5}}))
    assert 'bad.jsonl, line 1: "terms" holds a number' in cli(*command, "-s", bad).refusal()


def test_held_out_metrics_judge_against_candidates_without_the_terms():
    text = "Die Invoice kam am Montag an."
    result = run("The invoice came.", [text], {"invoice": "Faktura"}, held_out=["chrf++"])
    scores = result.held_out["chrf++"]
    assert result.repaired and scores["output"] < scores["reranked"] == 100


def test_a_dictionary_fixes_an_untranslated_word_and_leaves_a_name(write):
    entries = write("d.tsv", "hedgehog\tIgel", "baker\tBäcker")
    result = run("Mr Baker saw a hedgehog.", ["Herr Baker sah einen Hedgehog."], dictionary=entries)
    assert result.output == "Herr Baker sah einen Igel."
    assert [fix["cause"] for fix in result.fixed_words] == ["untranslated"]


@pytest.mark.parametrize("merged", [False, True])
def test_constrained_decoding_writes_the_term(tiny, merged):
    from ga_mt.sampling.prompts import Source
    from tests.sampling.test_translator import translator

    model = translator(tiny("marian"), n=3, merge_requests=merged)
    end = model.model.tokenizer.eos_token_id

    def end_is_likeliest(module, inputs, logits):
        logits[..., end] = logits.amax(dim=-1) + 1

    term = DictionaryMatch("train", 0.5, (("Zug",),))
    with model.model.network.get_output_embeddings().register_forward_hook(end_is_likeliest):
        [(found, _)] = model.sample([Source("The train.", terms=(term,))])
    assert found and all("Zug" in c.text or "Züge" in c.text for c in found)


def test_a_served_model_is_told_the_terms_that_it_missed(server):
    def answer(body):
        is_told = '{"invoice": "Beleg"}' in prompt_of(body)
        return completion("Der Beleg kam heute." if is_told else "Heute kam die Rechnung.")

    server.answer = answer
    options = {"server": server.url, "model": "m", "n": 1}
    result = run("The invoice came today.", None, {"invoice": "Beleg"}, **options)
    assert result.output == "Der Beleg kam heute." and len(server.bodies) == 2


@pytest.mark.hub
@pytest.mark.parametrize(
    ("languages", "source", "text", "terms", "expected"),
    [
        (
            "en-de",
            "Once the incident is closed, you can leave.",
            "Sobald der Vorfall geschlossen ist, können Sie gehen.",
            {"incident": "Meldung"},
            "Sobald die Meldung geschlossen ist, können Sie gehen.",
        ),
        (
            "en-de",
            "It shows the deployment status of all documents.",
            "Es zeigt den Bereitstellungsstatus aller Dokumente.",
            {"deployment": "Implementierung", "document": "Beleg"},
            "Es zeigt den Implementierungsstatus aller Belege.",
        ),
        (
            "en-de",
            "Create a new account.",
            "Erstellen Sie ein neues Konto.",
            {"create": "anlegen"},
            "Legen Sie ein neues Konto an.",
        ),
        (
            "en-de",
            "Open the incident and close it.",
            "Öffnen Sie den Vorfall und schließen Sie ihn.",
            {"incident": "Meldung"},
            "Öffnen Sie die Meldung und schließen Sie diese.",
        ),
        (
            "en-de",
            "Open the report, choose a printer and start it.",
            "Öffnen Sie den Bericht, wählen Sie einen Drucker und starten Sie ihn.",
            {"report": "Auswertung"},
            "Öffnen Sie die Auswertung, wählen Sie einen Drucker und starten Sie ihn.",
        ),
        (
            "en-de",
            "If the account is locked, there is no access.",
            "Wenn das Konto gesperrt ist, gibt es keinen Zugang.",
            {"account": "Kennung"},
            "Wenn die Kennung gesperrt ist, gibt es keinen Zugang.",
        ),
        (
            "en-de",
            "Send it to the buyer.",
            "Senden Sie es an den Käufer.",
            {"buyer": "Kunde"},
            "Senden Sie es an den Kunden.",
        ),
        (
            "en-de",
            "The creation of accounts is slow.",
            "Die Erstellung von Konten ist langsam.",
            {"creation": "anlegen"},
            "Das Anlegen von Konten ist langsam.",
        ),
        (
            "en-de",
            "Payment Release Date",
            "Datum der Zahlungsfreigabe",
            {"release": "Sperre"},
            "Datum der Zahlungssperre",
        ),
        (
            "en-es",
            "Open the new file and save it.",
            "Abra el archivo nuevo y guarde los cambios.",
            {"file": "carpeta"},
            "Abra la carpeta nueva y guarde los cambios.",
        ),
        (
            "en-ru",
            "Send the invoice to the customer today.",
            "Отправьте счёт клиенту сегодня.",
            {"customer": "заказчик"},
            "Отправьте счёт заказчику сегодня.",
        ),
    ],
)
def test_the_checker_finds_the_place_and_the_form(languages, source, text, terms, expected):
    unless_refused(lambda: find_transformer("FacebookAI/xlm-roberta-base"))
    assert run(source, [text], terms, languages, "light").output == expected
