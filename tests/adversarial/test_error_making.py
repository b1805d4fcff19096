import asyncio
import re

import numpy as np
import sacrebleu

from ga_mt.adversarial.error_making import ErrorMaker
from ga_mt.adversarial.error_search import Cover
from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.languages import LanguagePair
from ga_mt.segment import Alignment, Filler, Segment


def german(text, reference, *others, source="A source."):
    segment = Segment(0, source, references=(reference,))
    return GoodTranslation(text, segment, [text, *others], LanguagePair.parse("en-de"))


def maker_of(good, checker=None):
    return ErrorMaker(good, checker)


class Model:
    """It offers the same attributes everywhere, and aligns the texts' last words."""

    async def fillers(self, places):
        rare = ["tapfere", "tapferen", "eigen", "jeweiligen"]
        words = [Filler("neuen", 2, 0)] * 8 + [Filler(word, 9, 0) for word in rare]
        return [words] * len(places)

    async def align(self, source, text):
        spans = [[m.span() for m in re.finditer(r"\w+", each)] for each in (source, text)]
        rows, columns = map(len, spans)
        return Alignment(*spans, np.eye(rows, columns, columns - rows))


def additions(source, *others):
    good = german("Sie ruft ihre Kinder.", "Sie ruft ihre Kinder.", *others, source=source)
    return [e.text for e in asyncio.run(maker_of(good, Model()).errors("addition"))]


def test_a_german_addition_has_the_right_ending_and_claims_something():
    assert additions("She calls her children.") == ["Sie ruft ihre tapferen Kinder."]


def test_no_attribute_is_added_where_the_source_or_another_translation_has_one():
    assert additions("She calls her courageous children.") == []
    assert additions("She calls her children.", "Sie ruft ihre mutigen Kinder.") == []


def test_a_negation_is_dropped_unless_it_is_part_of_an_idiom():
    def without_negation(text):
        maker = maker_of(german(text, text))
        return [error.text for error in asyncio.run(maker.errors("negation"))]

    assert without_negation("Sie kommt noch nicht mit.") == []
    assert without_negation("Sie kommt nicht mehr mit.") == []
    assert without_negation("Sie kommt dennoch nicht mit.") == ["Sie kommt dennoch mit."]


def covered(good):
    """With a checker that passes everything."""

    async def check(before, after):
        return True

    async def gains(texts):
        base, *scores = (
            sacrebleu.sentence_chrf(text, good.references).score for text in (good.text, *texts)
        )
        return [score - base for score in scores]

    error = Error("number", good.words[0], "25")
    found = asyncio.run(Cover(good, lambda text: True, check).around([error], gains))
    return found and found.text


def test_a_cover_takes_one_noun_from_a_reference_but_not_half_a_verb():
    reference = "Ganze drei Minister haben am frühen Montag eine Sondersitzung einberufen."
    good = german("24 Minister beriefen am frühen Montag eine Sondersitzung ein.", reference)
    assert covered(good) is None
    reference = "24 von uns, so heißt es, kamen am Montag zur Sondersitzung."
    good = german("24 Minister, so heißt es, kamen am Montag zur Beratung.", reference)
    assert covered(good) == "25 Minister, so heißt es, kamen am Montag zur Sondersitzung."


def test_a_cover_takes_what_a_candidate_also_says_and_nothing_that_only_a_candidate_says():
    text = "24 Minister, so heißt es, trafen am Montag ein."
    shared = "24 Minister, so heißt es, trafen am Montag zusammen."
    reference = "24 von uns, so heißt es, trafen am Montag zusammen."
    assert covered(german(text, reference)) is None
    assert covered(german(text, reference, shared)) == shared.replace("24", "25")
    other = "Zusammen trafen sich, sagt man, montags die Kollegen."
    assert covered(german(text, other, shared)) is None


def test_a_number_or_a_day_keeps_the_forms_that_agree_with_it():
    text = "Каждый четверг приходят 45 человек."
    segment = Segment(0, "Every Thursday 45 people come.")
    good = GoodTranslation(text, segment, [text], LanguagePair.parse("en-ru"))
    listed = asyncio.run(maker_of(good).listed(["number", "date"]))
    assert {error.new for error in listed["date"]} == {"понедельник", "вторник"}
    assert {error.new[-1] for error in listed["number"]} == set("56789")
