"""Sentence crossover: propose another candidate's translation of a sentence."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import regex

from ga_mt.evolution.genome import Gene, Genome
from ga_mt.text.sentence_alignment import Paragraph
from ga_mt.text.words import size

_LARGEST_GROWTH = 1.5
"""A sentence that is so much longer or shorter than another has a clause more or less."""
_LONGEST_RUN = 4
_QUOTATION_MARKS = regex.compile('["„“”«»「」『』]').findall


def exchanges(genome: Genome, paragraph: Paragraph, donors: Sequence[str]) -> Iterator[Gene]:
    """A sentence takes the next ones along, until its quotations are closed and the rest of the
    text goes with it."""
    sentences = genome.linkage.sentences
    for number, part in enumerate(genome.parts if sentences[1:] else ()):
        whole = part.passage
        own = sentences[
            bisect_left(sentences, (whole.first,)) : bisect_left(sentences, (whole.last,))
        ]
        for at, donor in ((at, donor) for at in range(len(own)) for donor in donors):
            for passage in map(own[at].through, own[at : at + _LONGEST_RUN]):
                cuts, old = paragraph.cuts(donor), genome.text_of([], passage)
                new = paragraph.piece(donor, passage.first, passage.last).lstrip()
                if not cuts[passage.first][1] or new == old:
                    break
                if cuts[passage.last][1] and _can_replace(new, old):
                    gene = Gene(genome.changes_to(new, passage), "sentence", number)
                    if genome.is_linked([gene]):
                        yield gene
                        break


def _can_replace(new: str, old: str) -> bool:
    is_alike = (size(old) - 10) / _LARGEST_GROWTH <= size(new) <= (size(old) + 10) * _LARGEST_GROWTH
    return bool(new) and is_alike and not any(len(_QUOTATION_MARKS(t)) % 2 for t in (new, old))
