"""One segment's search: rerank, collect genes for the best candidate, and evolve their sets."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from random import Random

from ga_mt.constraints.consistency import penalty_for
from ga_mt.constraints.pool import Pool
from ga_mt.constraints.register import keeps_register
from ga_mt.evolution.context import Context, Models
from ga_mt.evolution.fitness import REJECTED, Fitness, ScoreCache, quality_terms
from ga_mt.evolution.genome import Gene, Genome, layers_of
from ga_mt.evolution.loop import Evolution, Scored
from ga_mt.evolution.mutations.dictionary import Fix, corrected, find_fixes
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.parts import Part, Passage, grouped, sentences_of
from ga_mt.evolution.proposals import proposals
from ga_mt.evolution.recipes import evolve_edits, evolve_words
from ga_mt.evolution.witnesses import Witnesses
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.llm import LlmClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import ScoringContext, seed_for
from ga_mt.text.words import split_words

SEARCH_VERSION = 5
"""This rises when the same settings come to give other translations, so that no run mixes them."""
_NEAR_TIE = 0.015


@dataclass
class Outcome(Evolution):
    """Its generation 0 is the reranked candidate."""

    fitness: Fitness
    scores: ScoreCache
    """Those of the candidates, and of the texts with the required genes."""
    layers: list[Sequence[Gene]]
    """The output's genes. Each layer applies to the text that the one before it leaves."""
    evaluations: int
    is_repaired: bool
    fixes: Sequence[Fix]
    vetoed: str | None = None


@dataclass
class SegmentSearch:
    models: ModelClient
    weights: Mapping[MetricSpec, float]
    operators: Operators
    languages: LanguagePair
    checker: CheckerClient | None = None
    wordlist: Sequence[str] = ()
    veto: MetricSpec | None = None
    llm: LlmClient | None = None
    scorers: dict[ScoringContext, SegmentScorer] = field(default_factory=dict)

    async def run(self, pool: Pool, listed: Container[str] = ()) -> Outcome:
        """`listed` is the wordlist in lower case."""
        settings = self.operators.settings
        pool, outcome = await self._with_required_genes(pool, listed)
        if not settings.generations:
            return outcome
        base, genome = outcome.best, self._genome(pool, outcome)
        witnesses = Witnesses(genome)
        proposed, native = await proposals(genome, self._context(pool), witnesses)
        genome.admitted = await witnesses.admitted(proposed)
        if is_published := settings.operators == "paper":
            evolution, layers = await evolve_words(genome, outcome.scores.known)
        else:
            evolution = await evolve_edits(genome, base.fitness, witnesses, native)
            layers = [genome.genes_of[evolution.best.text]]
        # The published founders are only the candidates, and so are no new generation.
        outcome.history += evolution.history[is_published:]
        outcome.statistics += evolution.statistics[is_published:]
        outcome.front = evolution.front
        outcome.evaluations += sum(len(part.scores.known) for part in genome.parts)
        outcome.evaluations -= len(outcome.scores.known) * (len(genome.parts) == 1)
        # The veto steers the result, so it sees only the pseudo-references.
        best, scorer = evolution.best, outcome.fitness.scorer
        if self.veto and best.text != base.text:
            await scorer.score([self.veto], [base.text, best.text])
            if scorer.gain(self.veto, best.text, base.text) < 0:
                outcome.vetoed, best, layers = best.text, base, []
        if best != outcome.best:
            outcome.add(best)
        outcome.layers += layers
        return outcome

    async def ranked(self, pool: Pool) -> list[str]:
        return (await self._rerank(pool))[0]

    async def _rerank(self, pool: Pool) -> tuple[list[str], Fitness, ScoreCache]:
        """The pool's starts by fitness, the best first. A doubted one loses a near tie."""
        fitness, starts = self._fitness(pool, pool.vote.references, pool.starts), pool.starts
        scores, tie = ScoreCache(fitness.evaluate), _NEAR_TIE * fitness.unit
        await scores(list(starts))
        doubted = {text for text, steps in starts.items() if steps[0].text in pool.guards.doubted}
        return sorted(starts, key=lambda t: tie * (t in doubted) - scores.known[t]), fitness, scores

    async def _with_required_genes(
        self, pool: Pool, listed: Container[str]
    ) -> tuple[Pool, Outcome]:
        """Rerank, and give the best candidate the genes that have proof."""
        settings, fixes = self.operators.settings, []
        is_aligned = bool(settings.generations) and settings.operators == "aligned"
        if is_aligned and pool.matches and "dictionary" in self.operators.weights:
            context = replace(self._context(pool), candidates=pool.guards.candidates)
            fixes = await find_fixes((await self.ranked(pool))[0], context, listed)
        if fixes:
            pool = pool.corrected("dictionary", partial(corrected, fixes=fixes))
        # A candidate is ranked with its corrections, so that none wins for its marks alone.
        mended = replace(pool, starts=pool.corrected_starts()) if is_aligned else pool
        [best, *_], fitness, scores = await self._rerank(mended)
        steps = mended.starts[best]
        reranked, evaluations = steps[0].text, len({steps[0].text, *scores.known})
        is_repaired = any(step.operator in ("repair", "glossary") for step in steps)
        outcome = Outcome(fitness, scores, layers_of(steps), evaluations, is_repaired, fixes)
        if steps[1:]:
            # A candidate that needs a repair may be below the floor that the repaired ones set.
            alone = self._fitness(pool, pool.vote.references, [reranked])
            outcome.add(Scored(reranked, *await alone.evaluate([reranked])))
        outcome.add(Scored(best, scores.known[best]))
        return pool, outcome

    def _genome(self, pool: Pool, outcome: Outcome) -> Genome:
        settings, base = self.operators.settings, outcome.best
        passages = list(grouped(sentences_of(base.text, pool.vote.paragraph)))
        share = settings.budget and (settings.budget - outcome.evaluations) // len(passages)
        is_whole = settings.operators == "paper" or self.operators.is_multi_objective
        if is_whole or len(passages) == 1 or (share is not None and share < 2):
            whole = passages[0].through(passages[-1])
            spent = outcome.evaluations - len(outcome.scores.known)
            budget = settings.budget and settings.budget - spent
            parts = [self._part(pool, base.text, whole, budget, outcome.fitness)]
            # A candidate that is fitter than the base has lost a near tie, and may not win later.
            for text, score in outcome.scores.known.items():
                parts[0].scores.known[text] = score + REJECTED * (score > base.fitness)
        else:
            parts = [self._part(pool, base.text, passage, share, None) for passage in passages]
        return Genome(base.text, parts, pool, self.operators)

    def _part(
        self, pool: Pool, base: str, passage: Passage, budget: int | None, whole: Fitness | None
    ) -> Part:
        """`whole` is the segment's own fitness if the passage is the whole text, and else None."""
        text = base if whole else "".join(split_words(base)[passage.start : passage.end]).lstrip()
        settings, context = self.operators.settings, self._context(pool, None if whole else passage)
        fitness = whole or self._fitness(pool, context.models.scorer.context, [text])

        def guard(new: str) -> bool:
            # A part cannot show the register of the whole text, so that is checked apart.
            fits = not settings.guards or keeps_register(base, new, self.languages.target)
            return fits and pool.allows(text, new)

        stand_ins: dict[str, str] = {}
        evaluate = partial(
            fitness.evaluate,
            edited=text,
            guard=guard,
            guards_all=self.operators.is_multi_objective,
            stand_ins=stand_ins,
        )
        return Part(passage, text, context, fitness, ScoreCache(evaluate, budget), stand_ins)

    @property
    def neural_evaluations(self) -> int:
        neural = [spec.name for spec in self.weights if not spec.is_string]
        return sum(len(s.scores[name]) for s in self.scorers.values() for name in neural[:1])

    def _scorer(self, references: ScoringContext) -> SegmentScorer:
        metrics = [*self.weights, *filter(None, [self.veto])]
        return self.scorers.setdefault(references, SegmentScorer(self.models, references, metrics))

    def _fitness(self, pool: Pool, references: ScoringContext, starts: Iterable[str]) -> Fitness:
        settings = self.operators.settings
        penalty = penalty_for(pool.choices, self.languages.target, references, settings.consistency)
        return Fitness(self._scorer(references), self.weights, settings.floor, starts, penalty)

    def _context(self, pool: Pool, passage: Passage | None = None) -> Context:
        """Of the whole segment, or of one part."""
        settings, vote = self.operators.settings, pool.vote
        references, donors, matches = vote.references, list(pool.donors), list(pool.matches)
        if passage:
            references = vote.on(passage.first, passage.last)
            pieces = (vote.paragraph.piece(text, passage.first, passage.last) for text in donors)
            donors = [piece.lstrip() for piece in pieces if piece.strip()]
            source = references.source
            matches = [
                replace(m, position=m.position and source.index(m.source) / len(source))
                for m in matches
                if m.source in source
            ]
        metrics = {spec.name: spec for spec in self.weights}
        traits = {name: self.models.traits(spec) for name, spec in metrics.items()}
        estimators = quality_terms(self.weights, traits)
        return Context(
            references.source,
            tuple(donors),
            self.languages,
            Random(seed_for(settings.seed, references.source)),
            Models(self._scorer(references), metrics, self.checker, self.llm, estimators),
            matches,
            self.wordlist,
            most_edits=2 * settings.population,
        )
