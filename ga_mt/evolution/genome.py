"""The default genome: a gene is one edit of the best candidate, and an individual a set of them."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.fitness import REJECTED, may_win
from ga_mt.evolution.linkage import Linkage
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.parts import Part, Passage, sentences_of
from ga_mt.evolution.rewordings import Rewording, Rewordings, changes_between
from ga_mt.evolution.selection import Individual
from ga_mt.segment import Step
from ga_mt.text.words import bare_words, word_offsets


class Gene(NamedTuple):
    changes: Rewording
    """They are made together, or not at all."""
    operator: str
    part: int = 0


def layers_of(steps: Sequence[Step]) -> list[Sequence[Gene]]:
    """For each step, one gene for each group of linked differences."""
    return [
        [Gene(changes, new.operator) for changes in Rewordings(old.text).groups_to(new.text)]
        for old, new in pairwise(steps)
    ]


class Genome:
    def __init__(self, base: str, parts: Sequence[Part], pool: Pool, operators: Operators) -> None:
        self.base, self.parts, self.pool, self.operators = base, parts, pool, operators
        self.sentences = sentences_of(base, pool.vote.paragraph)
        self._linkage = Linkage(base, self.sentences, pool, parts[0].context.languages.target)
        self._words = Rewordings(base)
        self._offsets = word_offsets(self._words.words)
        self._starts = [sentence.start for sentence in self.sentences]
        self._conflict = cache(self._cannot_combine)
        self.genes_of: dict[str, tuple[Gene, ...]] = {base: ()}
        self.admitted: list[Gene] = []
        """The genes that a built-in mutation draws from."""

    def text_of(self, genes: Iterable[Gene], passage: Passage | None = None) -> str:
        changes, apply = (change for gene in genes for change in gene.changes), self._words.apply
        return apply(changes, passage.start, passage.end).lstrip() if passage else apply(changes)

    def _sentences_of(self, gene: Gene) -> range:
        first, last = gene.changes[0], gene.changes[-1]
        words = first.start, max(last.start, last.end - 1)
        start, end = (bisect_right(self._starts, word) - 1 for word in words)
        return range(start, end + 1)

    def passage_of(self, gene: Gene, margin: int = 0) -> Passage:
        """The gene's sentences, with so many more on either side."""
        own = self._sentences_of(gene)
        sentences = self.sentences[max(0, own.start - margin) : own.stop + margin]
        return sentences[0].through(sentences[-1])

    def changes_to(self, text: str, passage: Passage) -> Rewording:
        """The changes that make a passage into a text. The white space before it stays."""
        _, _, start, end = passage
        own = self.base[self._offsets[start] : self._offsets[end]]
        return changes_between(own, own.removesuffix(own.lstrip()) + text.lstrip(), start)

    def part_text(self, genes: Sequence[Gene], part: int) -> str:
        """Write one part with its genes, and tell the floor which of them to overlook."""
        own = self.parts[part]
        text = self.text_of(genes, own.passage if len(self.parts) > 1 else None)
        allowance = self.operators.settings.dictionary_allowance
        new = [gene for gene in genes if gene.operator == "dictionary"][:allowance]
        if new := new + [gene for gene in genes if gene.operator in self.operators.with_llm]:
            own.stand_ins[text] = self.text_of(set(genes) - set(new), own.passage)
        return text

    async def gain(self, genes: Sequence[Gene]) -> float:
        """The gain in fitness, which is the mean over the parts by their lengths."""
        total = 0.0
        for at, own in groupby(genes, key=lambda gene: gene.part):
            [gain] = await self.parts[at].gains([self.part_text(list(own), at)])
            if not may_win(gain):
                return REJECTED
            total += gain * len(self.parts[at].text) / len(self.base)
        return total

    def individual(self, genes: Iterable[Gene]) -> Individual:
        own = tuple(sorted(genes, key=lambda gene: (gene.part, gene)))
        text = self.text_of(own) if len(self.parts) > 1 else self.part_text(own, 0)
        return Individual(self.genes_of.setdefault(text, own), text)

    def read(self, text: str, operator: str, part: int, *parents: Individual) -> Individual:
        """Read what an operator made of one part as the parents' genes that it has kept, and one
        new gene. The other parts are the first parent's."""
        new, kept = set(self.changes_to(text, self.parts[part].passage)), []
        for gene in (gene for parent in parents for gene in parent.genes if gene.part == part):
            if new.issuperset(gene.changes):
                kept.append(gene)
                new.difference_update(gene.changes)
        kept += [Gene(tuple(sorted(new)), operator, part)] if new else []
        others = (gene for parent in parents[:1] for gene in parent.genes if gene.part != part)
        return self.individual([*kept, *others])

    async def greedy(self) -> Individual:
        """Take the admitted genes in turn, each if it adds to those before it. Gains nearly add
        up, so under a string metric this is seldom beaten."""
        taken: dict[int, list[Gene]] = defaultdict(list)
        for gene in self.admitted:
            old = taken[gene.part]
            if self._fits(gene, taken):
                is_better = await self.gain([*old, gene]) > await self.gain(old)
                old += [gene] * is_better
        return self.individual(gene for genes in taken.values() for gene in genes)

    async def cross(self, mother: Individual, father: Individual) -> list[Individual]:
        """Exchange the genes that start after a random one."""
        cut = random.choice(self.admitted or [(), *mother.genes, *father.genes])
        return [
            self._combined([*(g for g in head if g < cut), *(g for g in tail if g >= cut)])
            for head, tail in ((mother.genes, father.genes), (father.genes, mother.genes))
        ]

    async def mutate(self, individual: Individual) -> Individual:
        """Put in an admitted gene, in place of any that it conflicts with, or take one out."""
        if not self.admitted:
            return individual
        drawn, genes = random.choice(self.admitted), individual.genes
        return self._combined(
            [g for g in genes if g != drawn] if drawn in genes else [drawn, *genes]
        )

    def _combined(self, wanted: Iterable[Gene]) -> Individual:
        kept: dict[int, list[Gene]] = defaultdict(list)
        for gene in wanted:
            if self._fits(gene, kept):
                kept[gene.part].append(gene)
        return self.individual(gene for genes in kept.values() for gene in genes)

    def _fits(self, gene: Gene, by_part: Mapping[int, Sequence[Gene]]) -> bool:
        nearby = (other for step in (-1, 0, 1) for other in by_part.get(gene.part + step, ()))
        return not any(self._conflict(gene, other) for other in nearby)

    def _cannot_combine(self, first: Gene, second: Gene) -> bool:
        if self._words.conflict(first.changes, second.changes):
            return True
        if self._words.share_a_sentence(first.changes, second.changes):
            ours, theirs = self.holders(first), self.holders(second)
            return bool(ours and theirs) and ours.keys().isdisjoint(theirs)
        return not self.is_linked([first, second])

    def holders(self, gene: Gene, side: int = 1) -> dict[str, float]:
        """The pseudo-references that have all of a gene, or for -1 none, with their shares."""
        passage = self.passage_of(gene)
        old, new = (bare_words(self.text_of(genes, passage)) for genes in ([], [gene])[::side])
        vote, size = self.pool.vote.on(*passage[:2]), Indel.distance(old, new) or None
        return {
            text: share
            for text, share in zip(vote.references, vote.shares, strict=True)
            if Indel.distance(old, own := bare_words(text)) - Indel.distance(new, own) == size
        }

    def is_linked(self, genes: Sequence[Gene]) -> bool:
        """Whether the edited sentences go with their neighbours."""
        edited = {at for gene in genes for at in self._sentences_of(gene)}
        return self._linkage.supports(
            {at: self.text_of(genes, self.sentences[at]) for at in edited}
        )
