"""Errors that spoil a clause, a sentence or the whole text. They need no word list or model."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from random import Random

import regex
from rapidfuzz import fuzz

from ga_mt.adversarial.good_translation import GoodTranslation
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


def _is_unrelated(passage: str, text: str) -> bool:
    """Whether a passage says something, and the text has little of it."""
    is_long = size("".join(filter(_IS_IN_A_WORD, without_spans(passage)))) >= _SHORTEST * 0.75
    return is_long and _share_in(_grams(passage), text) < _RELATED_SHARE


def _stands_alone(passage: str) -> bool:
    """It neither opens nor closes a quotation or a bracket that goes on outside it."""
    return sum(mark in f"{_QUOTES}()（）[]" for mark in passage) % 2 == 0


def _is_whole(sentence: str) -> bool:
    return bool(_IS_FINISHED(sentence)) and _stands_alone(sentence)


class Passages:
    """Each public method lists the texts that have its kind of error. The references must show
    the change to be one."""

    def __init__(self, good: GoodTranslation, lent: Sequence[tuple[str, str]], seed: int) -> None:
        self._text, self._source, self._references = good.text, good.source, good.references
        self._languages, self._random = good.languages, Random(seed)
        self._unrelated = [text for source, text in lent if _is_unrelated(source, good.source)]

    def dropped_sentence(self) -> list[str]:
        sentences = list(self._sentences(self._text))
        clauses = [clause for sentence in sentences for clause in self._clauses(sentence)]
        return [
            rest
            for place in (*sentences, *clauses)
            if size(rest := (place.before + place.after).strip()) >= _SHORTEST
            and _stands_alone(place.phrase)
            # What follows a quotation may only say who spoke.
            and not (place.after and place.phrase[-1] in _QUOTES)
            and self._is_needed(place)
        ]

    def cut_off(self) -> list[str]:
        """The text stops between two words, as when a model runs out of tokens."""
        ends = word_offsets(split_words(text := self._text))
        cuts = [n for n in ends if len(text) / 2 <= n < len(text) and _IS_IN_A_WORD(text[n - 1])]
        places = (Phrase.at(text, at, len(text)) for at in self._random.sample(cuts, len(cuts)))
        inside = (p for p in places if p.phrase.lstrip()[:1].isalnum() and self._is_needed(p))
        return [place.before for place in islice(inside, _MOST_CUTS)]

    def repeated_sentence(self) -> list[str]:
        said = list(map(str.strip, split_sentences(self._source, self._languages.source)))
        return [
            self._joined(before + sentence, sentence) + after
            for before, sentence, after in self._sentences(self._text)
            if len(set(said)) == len(said) and size(sentence) >= _SHORTEST and _is_whole(sentence)
        ]

    def added_sentence(self) -> Iterator[str]:
        """A sentence of another segment goes before the text, or after one of its sentences."""
        text = self._text
        ends = [0, *(p.span[1] for p in self._sentences(text) if _IS_FINISHED(p.phrase))]
        for _, new, _ in self._sentences(*self._unrelated):
            if _is_whole(new) and not new.strip()[0].islower() and _is_unrelated(new, text):
                at = self._random.choice(ends)
                yield self._joined(text[:at], new) + text[at:] if at else self._joined(new, text)

    def copied_source(self) -> list[str]:
        """Names and addresses are rightly copied, so no translation may be like the source."""
        is_error = all(_is_unrelated(self._source, t) for t in (self._text, *self._references))
        return [self._source] if is_error else []

    def other_segment(self) -> list[str]:
        return [other for other in self._unrelated if _is_unrelated(other, self._text)]

    def _is_needed(self, place: Phrase) -> bool:
        """The rest of the text does not say it, and most references do."""
        rest = place.before + place.after
        lost = _grams(place.phrase) - _grams(rest)
        having = sum(_share_in(lost, other) >= _ATTESTED_SHARE for other in self._references)
        return _is_unrelated(place.phrase, rest) and 2 * having >= len(self._references)

    def _sentences(self, *texts: str) -> Iterator[Phrase]:
        """Each begins with the white space before it."""
        for text in texts:
            offsets = word_offsets(split_sentences(text, self._languages.target))
            yield from (Phrase.at(text, *span) for span in pairwise(offsets))

    def _clauses(self, sentence: Phrase) -> Iterator[Phrase]:
        """Without a grammar, only three can safely go: one in brackets, one after a semicolon, and
        one without which the sentence is much as a reference has it."""
        text, (start, end) = sentence.text, sentence.span
        yield from (Phrase.at(text, *found.span()) for found in _ASIDES(text, start, end))
        for found in _LAST_CLAUSES(text, start, end):
            place = Phrase.at(text, found.start(), found.end(1))
            left = text[start : found.start()].strip() + place.after[0]
            may_end = found[0] in ";；؛" or any(
                other.endswith(left[-8:]) and fuzz.ratio(other, left) >= _SAME_SENTENCE
                for _, other, _ in self._sentences(*self._references)
            )
            if may_end and found.end(1) >= end - 2:
                yield place

    def _joined(self, first: str, second: str) -> str:
        has_space = self._languages.target.uses_spaces or not regex.search(r"[。！？]\W*$", first)
        return f"{first.rstrip()}{' ' * has_space}{second.lstrip()}".strip()
