"""Mutations that spoil a clause, a sentence or the whole text. They need no word list or model.

Each lists its texts, as a built-in mutation of the search may. The context's candidates are the
other translations, which must show the change to be an error.
"""

from collections.abc import Iterator
from itertools import islice, pairwise

import regex
from rapidfuzz import fuzz

from ga_mt.evolution.context import Context
from ga_mt.text.protected import without_spans
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import Phrase, size, split_words, word_offsets

_SHORTEST = 20
"""A shorter passage, such as "Oh well.", may be lost or added without harm."""
_ATTESTED_SHARE = 0.25
_RELATED_SHARE = 0.4
_SAME_SENTENCE = 90
_MOST_CUTS = 8

_QUOTES = '"“”„«»「」'
_IS_IN_A_WORD = regex.compile(r"\w").match
_STOP = r"[\p{Sentence_Terminal}…]"
_IS_FINISHED = regex.compile(rf"{_STOP}[\p{{Pf}}\p{{Pi}}\p{{Pe}}\"']*\s*$").search
_ASIDES = regex.compile(r" ?[(（][^()（）]+[)）]").finditer
_LAST_CLAUSES = regex.compile(rf"[,;，；،؛](?=([^\p{{Sentence_Terminal}}]+){_STOP})").finditer
_GRAMS = regex.compile(r"(?=([\p{Han}\p{Hangul}]{2}|[\p{L}\p{M}]{4}))").findall


def _grams(text: str) -> set[str]:
    return set(_GRAMS(without_spans(text).casefold()))


def _share_in(grams: set[str], text: str) -> float:
    return len(grams & _grams(text)) / len(grams) if grams else 1


def is_unrelated(passage: str, text: str) -> bool:
    """Whether a passage says something, and the text has little of it."""
    is_long = size("".join(filter(_IS_IN_A_WORD, without_spans(passage)))) >= _SHORTEST * 0.75
    return is_long and _share_in(_grams(passage), text) < _RELATED_SHARE


def _is_needed(place: Phrase, context: Context) -> bool:
    """The rest of the text does not say it, and most other translations do."""
    rest = place.before + place.after
    lost = _grams(place.phrase) - _grams(rest)
    having = sum(_share_in(lost, other) >= _ATTESTED_SHARE for other in context.candidates)
    return is_unrelated(place.phrase, rest) and 2 * having >= len(context.candidates)


def _stands_alone(passage: str) -> bool:
    """It neither opens nor closes a quotation or a bracket that goes on outside it."""
    return sum(mark in f"{_QUOTES}()（）[]" for mark in passage) % 2 == 0


def _sentences(text: str, context: Context) -> Iterator[Phrase]:
    """Each begins with the white space before it."""
    offsets = word_offsets(split_sentences(text, context.languages.target))
    return (Phrase.at(text, *span) for span in pairwise(offsets))


def _clauses(sentence: Phrase, context: Context) -> Iterator[Phrase]:
    """Without a grammar, only three can safely go: one in brackets, one after a semicolon, and one
    without which the sentence is much as another translation has it."""
    text, (start, end) = sentence.text, sentence.span
    yield from (Phrase.at(text, *found.span()) for found in _ASIDES(text, start, end))
    for found in _LAST_CLAUSES(text, start, end):
        place = Phrase.at(text, found.start(), found.end(1))
        left = text[start : found.start()].strip() + place.after[0]
        others = (p.phrase for other in context.candidates for p in _sentences(other, context))
        may_end = found[0] in ";；؛" or any(
            other.endswith(left[-8:]) and fuzz.ratio(other, left) >= _SAME_SENTENCE
            for other in others
        )
        if may_end and found.end(1) >= end - 2:
            yield place


def _joined(first: str, second: str, context: Context) -> str:
    has_space = context.languages.target.uses_spaces or not regex.search(r"[。！？]\W*$", first)
    return f"{first.rstrip()}{' ' * has_space}{second.lstrip()}".strip()


def dropped_sentence(text: str, context: Context) -> list[str]:
    sentences = list(_sentences(text, context))
    clauses = [clause for sentence in sentences for clause in _clauses(sentence, context)]
    return [
        rest
        for place in (*sentences, *clauses)
        if size(rest := (place.before + place.after).strip()) >= _SHORTEST
        and _stands_alone(place.phrase)
        # What follows a quotation may only say who spoke.
        and not (place.after and place.phrase[-1] in _QUOTES)
        and _is_needed(place, context)
    ]


def cut_off(text: str, context: Context) -> list[str]:
    """The text stops between two words, as when a model runs out of tokens."""
    ends = word_offsets(split_words(text))
    cuts = [at for at in ends if len(text) / 2 <= at < len(text) and _IS_IN_A_WORD(text[at - 1])]
    places = (Phrase.at(text, at, len(text)) for at in context.random.sample(cuts, len(cuts)))
    inside = (p for p in places if p.phrase.lstrip()[:1].isalnum() and _is_needed(p, context))
    return [place.before for place in islice(inside, _MOST_CUTS)]


def repeated_sentence(text: str, context: Context) -> list[str]:
    said = list(map(str.strip, split_sentences(context.source, context.languages.source)))
    return [
        _joined(before + sentence, sentence, context) + after
        for before, sentence, after in _sentences(text, context)
        if len(set(said)) == len(said)
        and size(sentence) >= _SHORTEST
        and _IS_FINISHED(sentence)
        and _stands_alone(sentence)
    ]


def added_sentence(text: str, context: Context) -> list[str]:
    """A sentence of another segment goes before the text, or after one of its sentences."""
    ends = [0, *(p.span[1] for p in _sentences(text, context) if _IS_FINISHED(p.phrase))]
    added = []
    for _, sentence, _ in (p for other in context.unrelated for p in _sentences(other, context)):
        is_whole = _IS_FINISHED(sentence) and _stands_alone(sentence)
        if is_whole and not sentence.strip()[0].islower() and is_unrelated(sentence, text):
            at = context.random.choice(ends)
            first, second = (text[:at], sentence) if at else (sentence, text)
            added.append(_joined(first, second, context) + (text[at:] if at else ""))
    return added


def copied_source(text: str, context: Context) -> list[str]:
    """Names and addresses are rightly copied, so the translations must differ from the source."""
    is_error = all(is_unrelated(context.source, other) for other in (text, *context.candidates))
    return [context.source] if is_error else []


def other_segment(text: str, context: Context) -> list[str]:
    return [other for other in context.unrelated if is_unrelated(other, text)]
