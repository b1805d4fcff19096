"""The one place that admits a gene. A gain in chrF and BLEU alone is as often an error as a fix.

Repairs, terms, quotation marks and dictionary fixes have proof, and every individual has them. Any
other gene needs a model that prefers it clearly, or one of two votes that have been seen to pay:
most candidates against one, or many samples against a slip of their own model.
"""

from collections import Counter

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.genome import LLM_OPERATORS, Gene, Genome
from ga_mt.evolution.operators import Operators
from ga_mt.text.content_words import is_content, plain_words
from ga_mt.text.morphology import stem
from ga_mt.text.words import bare_words

_METRIC_MARGIN, _LLM_MARGIN = 0.01, 0.04
"""For one sentence, on a scale of 0 to 1. With less, a poor LLM wins by the estimate's noise."""
_TRUST_MARGIN = 0.25
"""For one sentence, in standard deviations of the candidates' quality estimates."""
_MAJORITY, _RARE = 0.5 + 1e-9, 0.1
_NOISE = 1e-6


class Witnesses:
    def __init__(self, genome: Genome, pool: Pool, operators: Operators) -> None:
        self._genome, self._pool = genome, pool
        self._are_needed = operators.settings.evidence and not operators.is_multi_objective
        self.is_vote_alone = self._are_needed and not (
            pool.estimate or genome.parts[0].fitness.has_models
        )
        self._verdicts: dict[Gene, bool] = {}

    async def admit(self, gene: Gene) -> bool:
        if gene not in self._verdicts:
            self._verdicts[gene] = await self._judge(gene)
        return self._verdicts[gene]

    async def _judge(self, gene: Gene) -> bool:
        if gene.operator in LLM_OPERATORS:
            # The candidates and the checker would refuse whatever is new in such a text.
            return await self._metric_gain(gene) >= _LLM_MARGIN
        new, old = (self._genome.holders(gene, side) for side in (1, -1))
        has_majority = len(old) <= 1 and sum(new.values()) > _MAJORITY
        is_outvoted = (has_majority or self._suits_document(gene, new)) and self._swaps_a_word(gene)
        is_noise = self._pool.is_sampled and len(old) <= 1 and self._is_noise(gene, new, old)
        if self.is_vote_alone and not (is_outvoted or is_noise):
            return False
        if not self._genome.is_linked([gene]):
            return False
        if (trusted := await self._trusted_gain(gene)) < -_NOISE:
            return False
        # The checker does not read the source, and would refuse most of these edits' fixes.
        if self._are_needed and (is_outvoted or trusted >= _TRUST_MARGIN):
            return True
        if not self._are_needed or await self._metric_gain(gene) >= _METRIC_MARGIN:
            return await self._is_fluent(gene)
        return is_noise and await self._is_likelier(gene) and await self._is_fluent(gene)

    def _swaps_a_word(self, gene: Gene) -> bool:
        """Whether it exchanges content words in one place. With a good system's endings, function
        words and word order, a majority is as often wrong as right."""
        genome, language = self._genome, self._genome.linkage.language
        texts = (genome.text_of(genes, genome.passage_of(gene)) for genes in ([], [gene]))
        old, new = ([w for w in plain_words(t, language) if is_content(w, language)] for t in texts)
        # A name that the source has is better kept than translated by a majority.
        if any(word.istitle() and word in self._pool.vote.source for word in {*old} - {*new}):
            return False
        before, after = (Counter(stem(word, 4) for word in words) for words in (old, new))
        return len(gene.changes) == 1 and bool(before - after and after - before)

    def _suits_document(self, gene: Gene, new: dict[str, float]) -> bool:
        """Whether the rest of the document votes for the wording that some candidates have here."""
        part = self._genome.parts[gene.part]
        penalty, text = part.fitness.penalty, self._genome.part_text([gene], gene.part)
        return bool(new and penalty and penalty(text) < penalty(part.text))

    def _is_noise(self, gene: Gene, new: dict[str, float], old: dict[str, float]) -> bool:
        """Whether a sample has wording that its model all but never repeats. The rarest word that
        the gene brings must be commoner than the rarest that it removes."""
        passage = self._genome.passage_of(gene)
        vote = self._pool.vote.on(passage.first, passage.last)
        before, after = ({*bare_words(self._genome.text_of(g, passage))} for g in ([], [gene]))

        def rarest(words: set[str]) -> float:
            votes = list(zip(map(bare_words, vote.references), vote.shares, strict=True))
            shares = (sum(n for own, n in votes if word in own) for word in words if word.isalpha())
            return min(shares, default=1)

        is_rare = gene.operator == "rewording" and sum(old.values()) <= _RARE and bool(new)
        return is_rare and rarest(after - before) > rarest(before - after) + _NOISE

    def _in_context(self, gene: Gene) -> tuple[str, list[str]]:
        """The source, the text and the edited text, with a sentence more on either side."""
        passage = self._genome.passage_of(gene, margin=1)
        texts = [self._genome.text_of(genes, passage) for genes in ([], [gene])]
        return self._pool.vote.paragraph.source_of(passage.first, passage.last), texts

    async def _is_fluent(self, gene: Gene) -> bool:
        checker = self._genome.parts[gene.part].context.models.checker
        return not checker or await checker.accepts(*self._in_context(gene)[1])

    async def _is_likelier(self, gene: Gene) -> bool:
        if not self._pool.likelihood:
            return True
        old, new = await self._pool.likelihood(*self._in_context(gene))
        return new > old

    def _share(self, gene: Gene, text: str) -> float:
        """How much of a longer text the gene's sentences are, which dilutes their gain."""
        return min(1, len(self._genome.text_of([], self._genome.passage_of(gene))) / len(text))

    async def _trusted_gain(self, gene: Gene) -> float:
        if not self._pool.estimate:
            return 0
        source, texts = self._in_context(gene)
        old, new = await self._pool.estimate(source, texts)
        return (new - old) / self._share(gene, texts[0])

    async def _metric_gain(self, gene: Gene) -> float:
        """The fitness's models and plug-ins read the edit within its whole part."""
        part, text = self._genome.parts[gene.part], self._genome.part_text([gene], gene.part)
        await part.scores([text])
        return part.fitness.gain_by_models(text, part.text) / self._share(gene, part.text)
