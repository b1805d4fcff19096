"""The default recipe: find the single edits that improve the best text, and evolve their sets."""

import math
import random
from collections.abc import Iterable, Sequence
from functools import cache

from rapidfuzz.distance import Indel

from ga_mt.evolution.context import Context
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.rewordings import Rewording
from ga_mt.evolution.selection import Individual
from ga_mt.segment import ScoringContext, Step
from ga_mt.text.words import bare_words, changed_words

_MOST_STEPS = 20
_LEAST_GAIN_IN_WORDS = 0.3
LEAST_LEAD = 0.2 - 1e-9
"""A fifth of the vote, less what rounding may take from a sum of shares."""


class AlignedGenome:
    """A gene is one edit of the base text, with all the changes that must be made together."""

    def __init__(self, base: str, context: Context) -> None:
        self._base, self._accepts = base, context.accepts
        self._rewordings = rewordings = context.rewordings(base)
        self._conflict = cache(rewordings.conflict)
        self._text = cache(lambda genes: rewordings.apply(c for gene in genes for c in gene))
        self._genes: dict[str, tuple[Rewording, ...]] = {base: ()}
        """Maps each offspring's text to its genes."""
        self._steps: dict[Rewording, list[Step]] = {}
        """Maps each gene to the operators' steps that have gone into it."""
        self._refused: set[Rewording] = set()
        self.gaining: list[Rewording] = []
        """The edits that improve the base text alone, which a built-in mutation draws from."""
        self.listed: set[str] = set()
        """The mutations that have offered all their edits, and so need not be called again."""

    async def single_edits(self, operators: Operators, context: Context) -> dict[str, str]:
        """Apply each mutation to the base text, and map the results to the mutations' names."""
        settings, total = operators.settings, sum(operators.weights.values())
        found: dict[str, str] = {}
        for name, weight in operators.weights.items():
            for _ in range(
                math.ceil(settings.population * settings.mutation_rate * weight / total)
            ):
                texts = await operators.mutate(name, self._base, context)
                for text in [texts] if isinstance(texts, str) else texts:
                    found.setdefault(text, name)
                if not isinstance(texts, str):
                    self.listed.add(name)
                    break
        return {text: name for text, name in found.items() if text.strip()}

    def is_padding(self, text: str, references: ScoringContext) -> bool:
        """chrF stresses recall, so it rewards a candidate's word that few others have, even if the
        text says the same in other words. Under edit distance, such a word needs a majority."""
        rewording = self._rewordings.by_text.get(text)
        if rewording is None or not self._rewordings.only_adds(rewording):
            return False
        votes = zip(references.references, references.shares, strict=True)
        return (
            sum(w * (Indel.distance(text, t) - Indel.distance(self._base, t)) for t, w in votes)
            >= 0
        )

    def lacks_evidence(self, text: str, gain: float, references: ScoringContext) -> bool:
        """Raters find as many errors in a candidate's wording as in the base's, unless it gains
        clearly for the text's length, and clearly more of the vote has all of it than none."""
        if text not in self._rewordings.by_text:
            return False
        old, new = bare_words(self._base), bare_words(text)
        if gain * len(old) < _LEAST_GAIN_IN_WORDS:
            return True
        size, lead = Indel.distance(old, new), 0.0
        for reference, share in zip(references.references, references.shares, strict=True):
            words = bare_words(reference)
            nearer = Indel.distance(old, words) - Indel.distance(new, words)
            lead += share * (nearer / size if size and abs(nearer) == size else 0)
        return lead < LEAST_LEAD

    def individual(self, text: str, operator: str, *parents: Individual) -> Individual:
        """Read an operator's result as the parents' genes that it has kept, and one new gene."""
        if text not in self._genes:
            rewordings = self._rewordings
            changes = set(rewordings.by_text.get(text) or rewordings.changes_to(text))
            new, kept = set(changes), []
            for gene in (gene for parent in parents for gene in parent.genes):
                if (own := set(rewordings.changes_to(self._text((gene,))))) <= new:
                    kept.append(gene)
                    new -= own
            genes = tuple(sorted(filter(None, [*kept, tuple(sorted(new))])))
            self._genes[text] = genes if self._text(genes) == text else (tuple(sorted(changes)),)
            lost = (g for parent in parents for g in parent.genes if g not in self._genes[text])
            steps = [step for gene in lost for step in self._steps[gene]][-_MOST_STEPS:]
            steps.append(
                Step(operator, changed_words(parents[0].text if parents else self._base, text))
            )
            for gene in self._genes[text]:
                self._steps.setdefault(gene, steps)
        return Individual(self._genes[text], text)

    async def cross(self, mother: Individual, father: Individual) -> list[Individual]:
        """Exchange the genes that start after a random one."""
        cut = random.choice(self.gaining or [(), *mother.genes, *father.genes])
        return [
            self._with_genes([*(g for g in head if g < cut), *(g for g in tail if g >= cut)])
            for head, tail in ((mother.genes, father.genes), (father.genes, mother.genes))
        ]

    async def mutate(self, individual: Individual) -> Individual:
        """Make a gaining edit, in place of any that it conflicts with, or undo one."""
        if not self.gaining:
            return individual
        drawn, genes = random.choice(self.gaining), individual.genes
        return self._with_genes(
            [g for g in genes if g != drawn] if drawn in genes else [drawn, *genes]
        )

    def _with_genes(self, wanted: Iterable[Rewording]) -> Individual:
        kept: list[Rewording] = []
        for gene in [gene for gene in wanted if gene not in self._refused] or self.gaining[:1]:
            if not any(self._conflict(gene, other) for other in kept):
                kept.append(gene)
        text = self._text(genes := tuple(sorted(kept)))
        return Individual(self._genes.setdefault(text, genes), text)

    async def accepts(self, text: str) -> bool:
        """Have the checker read each of the text's edits alone. One that it refuses dies out."""
        for gene in self._genes.get(text, ()):
            if not await self._accepts(self._base, self._text((gene,))):
                self._refused.add(gene)
                self.gaining = [other for other in self.gaining if other != gene]
                return False
        return True

    def steps_to(self, text: str) -> Sequence[Step]:
        return [step for gene in self._genes[text] for step in self._steps[gene]]
