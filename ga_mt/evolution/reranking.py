"""The start of a segment's search: rerank the candidates, and give the best its required genes."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from random import Random
from typing import Any

from ga_mt.constraints.consistency import penalty_for
from ga_mt.constraints.pool import Pool
from ga_mt.evolution.context import Context, Models
from ga_mt.evolution.fitness import Fitness, ScoreCache, quality_terms
from ga_mt.evolution.genome import Gene
from ga_mt.evolution.loop import Scored, statistics
from ga_mt.evolution.mutations.dictionary import Fix, corrected, find_fixes
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.parts import Passage
from ga_mt.evolution.rewordings import Rewordings
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.llm import LlmClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import ScoringContext, Step, seed_for

_NEAR_TIE = 0.015


@dataclass
class Outcome:
    history: list[Scored]
    """The reranked candidate, and then the best text after each generation."""
    fitness: Fitness
    scores: ScoreCache
    """Those of the candidates, and of the texts with the required genes."""
    layers: list[Sequence[Gene]] = field(default_factory=list)
    """The output's genes. Each layer applies to the text that the one before it leaves."""
    generations: list[dict[str, Any]] = field(default_factory=list)
    front: list[Scored] = field(default_factory=list)
    evaluations: int = 0
    is_repaired: bool = False
    fixes: Sequence[Fix] = ()
    vetoed: str | None = None

    def add(self, best: Scored) -> None:
        """Add a generation that has one individual."""
        self.history.append(best)
        self.generations.append(statistics([best], best.fitness))


@dataclass
class Reranker:
    models: ModelClient
    weights: Mapping[MetricSpec, float]
    operators: Operators
    languages: LanguagePair
    checker: CheckerClient | None = None
    wordlist: Sequence[str] = ()
    veto: MetricSpec | None = None
    llm: LlmClient | None = None
    scorers: dict[ScoringContext, SegmentScorer] = field(default_factory=dict)

    async def ranked(self, pool: Pool) -> list[str]:
        fitness = self._fitness(pool, pool.vote.references, pool.starts)
        return await _ranked(pool, ScoreCache(fitness.evaluate), fitness.unit)

    async def _with_required_genes(
        self, pool: Pool, listed: Container[str]
    ) -> tuple[Pool, Outcome]:
        """Rerank, and give the best candidate the genes that have proof."""
        settings, fixes = self.operators.settings, []
        is_aligned = bool(settings.generations) and settings.operators == "aligned"
        if is_aligned and pool.matches and "dictionary" in self.operators.weights:
            best, context = (await self.ranked(pool))[0], self._context(pool)
            fixes = await find_fixes(best, pool.guards.candidates, context, listed)
        if fixes:
            pool = pool.corrected("dictionary", partial(corrected, fixes=fixes))
        # A candidate is ranked with its corrections, so that none wins for its marks alone.
        mended = replace(pool, starts=pool.corrected_starts()) if is_aligned else pool
        fitness = self._fitness(pool, pool.vote.references, mended.starts)
        scores = ScoreCache(fitness.evaluate)
        steps = mended.starts[(await _ranked(mended, scores, fitness.unit))[0]]
        is_repaired = any(step.operator in ("repair", "glossary") for step in steps)
        reranked, start = steps[0].text, Scored(steps[-1].text, scores.known[steps[-1].text])
        outcome = Outcome([start], fitness, scores)
        if steps[1:]:
            # A candidate that needs a repair may be below the floor that the repaired ones set.
            alone = self._fitness(pool, pool.vote.references, [reranked])
            outcome.history = [Scored(reranked, *await alone.evaluate([reranked]))]
            outcome.add(start)
        outcome.layers, outcome.fixes, outcome.is_repaired = layers_of(steps), fixes, is_repaired
        outcome.evaluations = len({reranked, *scores.known})
        return pool, outcome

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
        return Fitness(
            self._scorer(references), self.weights, settings.floor, list(starts), penalty
        )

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


async def _ranked(pool: Pool, scores: ScoreCache, unit: float) -> list[str]:
    """The pool's starts by fitness, the best first. A doubted one loses a near tie."""
    await scores(list(pool.starts))
    doubted = {text for text, steps in pool.starts.items() if steps[0].text in pool.guards.doubted}
    return sorted(pool.starts, key=lambda t: _NEAR_TIE * unit * (t in doubted) - scores.known[t])


def layers_of(steps: Sequence[Step]) -> list[Sequence[Gene]]:
    """For each step, one gene for each group of linked differences."""
    return [
        [Gene(changes, new.operator) for changes in Rewordings(old.text).groups_to(new.text)]
        for old, new in pairwise(steps)
    ]
