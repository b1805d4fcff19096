"""The one place that admits a gene. A gain in chrF and BLEU alone is as often an error as a fix.

Repairs, terms, quotation marks and dictionary fixes have proof, and every individual has them. Any
other gene needs a model that has read the source and prefers it, or the one kind of vote that has
been seen to pay: most candidates against one, over a content word.
"""

from collections import Counter
from collections.abc import Sequence

from ga_mt.evolution.fitness import may_win
from ga_mt.evolution.genome import Gene, Genome
from ga_mt.evolution.loop import LEAST_VISIBLE_GAIN
from ga_mt.text.content_words import is_content, plain_words
from ga_mt.text.morphology import stem

_METRIC_MARGIN, _LLM_MARGIN = 0.01, 0.04
"""For one sentence, on a scale of 0 to 1. With less, a poor LLM wins by the estimate's noise."""
_TRUST_MARGIN = 0.25
"""For one sentence, in standard deviations of the candidates' quality estimates."""
_MAJORITY = 0.5 + 1e-9
_NOISE = 1e-6


class Witnesses:
    def __init__(self, genome: Genome) -> None:
        self._genome, self._pool, operators = genome, genome.pool, genome.operators
        self._are_needed = operators.settings.evidence and not operators.is_multi_objective
        self._checks_all = operators.settings.checks_every_edit
        has_judge = self._pool.estimate or genome.parts[0].fitness.has_models
        self.can_judge_sentences = bool(has_judge) or not self._are_needed
        self._has_a_model = self.can_judge_sentences or bool(self._pool.likelihood)
        self._verdicts: dict[Gene, bool] = {}

    async def admitted(self, genes: Sequence[Gene]) -> list[Gene]:
        """Those that gain enough alone, or in any objective, and have a witness; the best first."""
        genome, operators = self._genome, self._genome.operators
        by_part: list[dict[str, Gene]] = [{} for _ in genome.parts]
        # With no model for a witness, only a swap of words can pass, so the rest need no score.
        for gene in genes if self._has_a_model else filter(self._swaps_a_word, genes):
            by_part[gene.part].setdefault(genome.part_text([gene], gene.part), gene)
        gains, least = {}, max(operators.settings.least_gain, LEAST_VISIBLE_GAIN)
        for part, own in zip(genome.parts, by_part, strict=True):
            objectives = part.fitness.objectives
            for (text, gene), gain in zip(own.items(), await part.gains(list(own)), strict=True):
                if gain >= least * part.fitness.unit or (
                    operators.is_multi_objective
                    and may_win(gain)
                    and any(map(float.__gt__, objectives(text), objectives(part.text)))
                ):
                    gains[gene] = gain
        return [gene for gene in sorted(gains, key=lambda g: -gains[g]) if await self.admit(gene)]

    async def admit(self, gene: Gene) -> bool:
        if gene not in self._verdicts:
            self._verdicts[gene] = await self._judge(gene)
        return self._verdicts[gene]

    async def _judge(self, gene: Gene) -> bool:
        if gene.operator in self._genome.operators.with_llm:
            # The candidates and the checker would refuse whatever is new in such a text.
            return await self._metric_gain(gene) >= _LLM_MARGIN
        is_outvoted = self._swaps_a_word(gene) and self._has_majority(gene)
        if not ((is_outvoted or self._has_a_model) and self._genome.is_linked([gene])):
            return False
        if (trusted := await self._trusted_gain(gene)) < -_NOISE:
            return False
        if not self._are_needed or await self._metric_gain(gene) >= _METRIC_MARGIN:
            # The search can climb its own fitness, so the checker reads these edits too.
            return await self._is_fluent(gene)
        has_witness = is_outvoted or trusted >= _TRUST_MARGIN or await self._is_likelier(gene)
        return has_witness and (not self._checks_all or await self._is_fluent(gene))

    def _swaps_a_word(self, gene: Gene) -> bool:
        """Whether it exchanges content words in one place. With a good system's endings, function
        words and word order, a majority is as often wrong as right."""
        if len(gene.changes) != 1:
            return False
        genome, language = self._genome, self._genome.parts[0].context.languages.target
        texts = (genome.text_of(genes, genome.passage_of(gene)) for genes in ([], [gene]))
        old, new = ([w for w in plain_words(t, language) if is_content(w, language)] for t in texts)
        # A name that the source has is better kept than translated by a majority.
        if any(word.istitle() and word in self._pool.vote.source for word in {*old} - {*new}):
            return False
        before, after = (Counter(stem(word, 4) for word in words) for words in (old, new))
        return bool(before - after and after - before)

    def _has_majority(self, gene: Gene) -> bool:
        """Whether most of the vote is against one candidate, or else the rest of the document."""
        new, old = (self._genome.holders(gene, side) for side in (1, -1))
        part, text = self._genome.parts[gene.part], self._genome.part_text([gene], gene.part)
        if new and (penalty := part.fitness.penalty) and penalty(text) < penalty(part.text):
            return True
        return len(old) <= 1 and sum(new.values()) > _MAJORITY

    def _in_context(self, gene: Gene) -> tuple[str, list[str]]:
        """The source, the text and the edited text, with a sentence more on either side."""
        passage = self._genome.passage_of(gene, margin=1)
        texts = [self._genome.text_of(genes, passage) for genes in ([], [gene])]
        return self._pool.vote.paragraph.source_of(passage.first, passage.last), texts

    async def _is_fluent(self, gene: Gene) -> bool:
        checker = self._genome.parts[gene.part].context.models.checker
        return not checker or await checker.accepts(*self._in_context(gene)[1])

    async def _is_likelier(self, gene: Gene) -> bool:
        if not (self._pool.likelihood and gene.operator == "rewording"):
            return False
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
