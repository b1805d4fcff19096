"""One segment's search: collect genes for the best candidate, admit some, and evolve their sets."""

from collections.abc import Container, Sequence
from functools import partial
from itertools import cycle, islice

from rapidfuzz.distance import Indel

from ga_mt.constraints.pool import Pool
from ga_mt.constraints.register import keeps_register
from ga_mt.evolution.fitness import REJECTED, Fitness, ScoreCache
from ga_mt.evolution.genome import Gene, Genome
from ga_mt.evolution.linkage import Linkage
from ga_mt.evolution.loop import Evolution, Scored, evolve
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.parts import Part, Passage, grouped, sentences_of
from ga_mt.evolution.proposals import gaining, proposals
from ga_mt.evolution.recipes import recipe_for
from ga_mt.evolution.reranking import Outcome, Reranker, layers_of
from ga_mt.evolution.witnesses import Witnesses
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.segment import Step, seed_for
from ga_mt.text.words import split_words

SEARCH_VERSION = 5
"""This rises when the same settings come to give other translations, so that no run mixes them."""


class SegmentSearch(Reranker):
    async def run(self, pool: Pool, listed: Container[str] = ()) -> Outcome:
        """`listed` is the wordlist in lower case."""
        settings = self.operators.settings
        pool, outcome = await self._with_required_genes(pool, listed)
        if not settings.generations:
            return outcome
        base = outcome.history[-1]
        genome = self._genome(pool, outcome)
        witnesses = Witnesses(genome, pool, self.operators)
        context = self._context(pool)
        proposed, native = await proposals(genome, pool, self.operators, context, witnesses)
        genome.admitted = [
            g for g in await gaining(genome, proposed, self.operators) if await witnesses.admit(g)
        ]
        if settings.operators == "paper":
            evolution, layers = await self._evolve_words(genome, outcome)
        else:
            evolution = await self._evolve_edits(genome, witnesses, native, pool, base)
            layers = [genome.genes_of[evolution.best.text]]
        outcome.history += evolution.best_by_generation[1:]
        outcome.generations += evolution.generations
        outcome.front = evolution.front
        outcome.evaluations += sum(len(part.scores.known) for part in genome.parts)
        outcome.evaluations -= len(outcome.scores.known) * (len(genome.parts) == 1)
        if await self._is_vetoed(evolution.best.text, base.text, outcome.fitness.scorer):
            outcome.vetoed = evolution.best.text
            outcome.add(base)
        else:
            outcome.layers += layers
        return outcome

    def _genome(self, pool: Pool, outcome: Outcome) -> Genome:
        settings, base = self.operators.settings, outcome.history[-1]
        sentences = sentences_of(base.text, pool.vote.paragraph)
        passages, budget = list(grouped(sentences)), settings.budget
        share = budget and (budget - outcome.evaluations) // len(passages)
        is_whole = settings.operators == "paper" or self.operators.is_multi_objective
        if is_whole or len(passages) == 1 or (share is not None and share < 2):
            whole = passages[0].through(passages[-1])
            budget = budget and budget - outcome.evaluations + len(outcome.scores.known)
            parts = [self._part(pool, base.text, whole, budget, outcome.fitness)]
            # A candidate that is fitter than the base has lost a near tie, and may not win later.
            for text, score in outcome.scores.known.items():
                parts[0].scores.known[text] = score + REJECTED * (score > base.fitness)
        else:
            parts = [self._part(pool, base.text, passage, share, None) for passage in passages]
        linkage = Linkage(base.text, sentences, pool, self.languages.target)
        return Genome(base.text, parts, linkage, self.operators)

    def _part(
        self, pool: Pool, base: str, passage: Passage, budget: int | None, whole: Fitness | None
    ) -> Part:
        """`whole` is the segment's own fitness if the passage is the whole text, and else None."""
        text = base if whole else "".join(split_words(base)[passage.start : passage.end]).lstrip()
        context = self._context(pool, None if whole else passage)
        fitness = whole or self._fitness(pool, context.models.scorer.context, [text])
        # A part cannot show the register of the whole text, so that has a guard of its own.
        is_guarded, language = self.operators.settings.guards and not whole, self.languages.target

        def guard(new: str) -> bool:
            return pool.allows(text, new) and (
                not is_guarded or keeps_register(base, new, language)
            )

        stand_ins: dict[str, str] = {}
        evaluate = partial(
            fitness.evaluate,
            edited=text,
            guard=guard,
            guards_all=self.operators.is_multi_objective,
            stand_ins=stand_ins,
        )
        return Part(passage, text, context, fitness, ScoreCache(evaluate, budget), stand_ins)

    async def _evolve_edits(
        self, genome: Genome, witnesses: Witnesses, native: set[str], pool: Pool, base: Scored
    ) -> Evolution:
        """Generation 1 has the base text, each admitted gene alone, and the greedy text."""
        operators, settings = self.operators, self.operators.settings
        whole, *more_parts = genome.parts

        async def evaluate(texts: list[str]) -> list[float]:
            return [base.fitness + await genome.gain(genome.genes_of[text]) for text in texts]

        async def accepts(text: str) -> bool:
            for gene in genome.genes_of.get(text, ()):
                if not await witnesses.admit(gene):
                    return False
            return not more_parts or pool.allows(base.text, text)

        founders = [genome.individual([]), await genome.greedy()]
        founders += [genome.individual([gene]) for gene in genome.admitted[: settings.population]]
        has_crossover = not operators.is_built_in("crossover", settings.crossover)
        for at, part in enumerate(genome.parts if has_crossover else ()):
            founders += [genome.read(text, "rewording", at) for text in part.context.candidates]
        founders = list({founder.text: founder for founder in founders}.values())
        finds_more = has_crossover or native != set(operators.weights) or genome.admitted[1:]
        later = {"generations": settings.generations - 1 if finds_more else 0}
        evolution = await evolve(
            founders[: settings.population],
            recipe_for(operators, genome, native, accepts),
            ScoreCache(evaluate) if more_parts else whole.scores,
            settings.model_copy(update=later),
            seed_for(settings.seed, pool.vote.source),
        )
        evolution.best_by_generation.insert(0, base)
        evolution.generations.insert(0, evolution.founders)
        return evolution

    async def _evolve_words(
        self, genome: Genome, outcome: Outcome
    ) -> tuple[Evolution, list[Sequence[Gene]]]:
        """The published search, whose population starts as the candidates, repeated."""
        settings, [part], base = self.operators.settings, genome.parts, outcome.history[-1]
        known = part.scores.known
        roots = dict.fromkeys(outcome.scores.known, "candidate")
        roots |= {genome.part_text([gene], 0): gene.operator for gene in genome.admitted}
        ranked = sorted(roots, key=lambda text: (text != base.text, -known[text]))
        paper = PaperGenome.of(ranked, part.context)

        async def accepts(text: str) -> bool:
            if known[text] - base.fitness < settings.least_gain * part.fitness.unit:
                return self.operators.is_multi_objective
            return not self.checker or text in roots or await self.checker.accepts(base.text, text)

        native = ["paper"] if self.operators.is_built_in("mutation", "paper") else []
        founders = list(islice(cycle(map(paper.read, ranked)), settings.population))
        recipe = recipe_for(self.operators, genome, native, accepts, paper)
        seed = seed_for(settings.seed, part.context.source)
        evolution = await evolve(founders, recipe, part.scores, settings, seed)
        steps, text = [], evolution.best.text
        while text not in roots:
            operator, parents = evolution.parents[text]
            steps.append(Step(operator, text))
            text = min(parents, key=partial(Indel.distance, text))
        return evolution, layers_of([Step("", base.text), Step(roots[text], text), *steps[::-1]])

    async def _is_vetoed(self, text: str, base: str, scorer: SegmentScorer) -> bool:
        """The veto steers the result, so it sees only the pseudo-references."""
        if not self.veto or text == base:
            return False
        await scorer.score([self.veto], [base, text])
        return scorer.gain(self.veto, text, base) < 0
