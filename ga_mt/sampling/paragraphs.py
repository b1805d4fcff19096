"""Sample a paragraph sentence by sentence, since most models stop after the first."""

from collections.abc import Callable, Iterable

from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate
from ga_mt.text.protected import has_words
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import split_words

Sampled = tuple[list[Candidate], list[str]]
"""Candidates, and warnings."""


def fitting_pieces(sentence: str, fits: Callable[[str], bool]) -> list[str]:
    """Halve a sentence, at a clause's end if one is near the middle, until it fits the model."""
    words = split_words(sentence)
    if len(words) < 2 or fits(sentence.strip()):
        return [sentence]
    middle = range(len(words) // 4 + 1, 3 * len(words) // 4)
    clause_ends = [at for at in middle if words[at - 1][-1] in ",;:，；、"]
    cut = min(clause_ends, key=lambda at: abs(2 * at - len(words)), default=len(words) // 2)
    halves = "".join(words[:cut]), "".join(words[cut:])
    return [piece for half in halves for piece in fitting_pieces(half, fits)]


class Paragraph:
    def __init__(self, source: str, languages: LanguagePair, fits: Callable[[str], bool]) -> None:
        sentences = split_sentences(source.strip(), languages.source)
        pieces = [piece for sentence in sentences for piece in fitting_pieces(sentence, fits)]
        self._was_halved = len(pieces) > len(sentences)
        self._gaps = ["", *(_gap(piece, languages) for piece in pieces[1:])]
        self._pieces = [piece.strip() for piece in pieces]
        self.sentences = list(filter(has_words, self._pieces))
        """Those to translate. A model can only harm a bare URL or number."""

    def join(self, sampled: Iterable[Sampled]) -> Sampled:
        """Candidate i joins each sentence's candidate i. The search then mixes them."""
        waiting, warnings = iter(sampled), []
        columns: list[list[Candidate]] = []
        if self._was_halved:
            warnings.append("a sentence was too long for the model, and was translated in pieces")
        for piece in self._pieces:
            copy = [Candidate(piece, "copy", 0.0)]
            found, notes = next(waiting) if has_words(piece) else (copy, [])
            warnings += notes
            written = [candidate for candidate in found if candidate.text]
            if len(self._pieces) > 1 and not written:
                warnings.append("the model wrote nothing for a sentence, which stays untranslated")
            columns.append(found if len(self._pieces) == 1 else written or copy)
        origins, joined = max(columns, key=len), []
        for at, lead in enumerate(origins):
            row = [column[at % len(column)] for column in columns]
            text = "".join(gap + own.text for gap, own in zip(self._gaps, row, strict=True))
            joined.append(Candidate(text, lead.origin, sum(own.logprob or 0.0 for own in row)))
        return joined, warnings


def _gap(piece: str, languages: LanguagePair) -> str:
    space = piece[: len(piece) - len(piece.lstrip())]
    if "\n" in space or "\t" in space:
        return space
    return "" if languages.target.code in ("zh", "yue", "ja") else " "
