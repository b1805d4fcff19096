"""The two recipes for translation, which differ in their genome and their first generation."""

from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

from ga_mt.constraints.pool import Correction
from ga_mt.evolution.aligned import AlignedGenome
from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import Fitness, ScoreCache
from ga_mt.evolution.loop import (
    LEAST_VISIBLE_GAIN,
    Crossover,
    Evolution,
    Mutation,
    OwnRandom,
    Recipe,
    Scored,
    evolve,
    statistics,
)
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.selection import Individual
from ga_mt.segment import Step, seed_for
from ga_mt.text.words import changed_words


@dataclass(frozen=True)
class Search:
    """One search, of a whole text or of a part. `scores` already holds those of the candidates."""

    operators: Operators
    context: Context
    fitness: Fitness
    scores: ScoreCache
    best: Scored

    async def aligned(self, corrections: Sequence[Correction]) -> tuple[Evolution, list[Step]]:
        """Generation 1 tries single edits of the best candidate, and later ones combine them."""
        operators, context, scores = self.operators, self.context, self.scores
        settings, base, steps = operators.settings, self.best, []
        candidates = scores.admitted()
        for name, correct in corrections:
            if await self._gaining([corrected := correct(base.text)], base):
                steps.append(Step(name, changed_words(base.text, corrected)))
                base = Scored(corrected, scores.known[corrected])

        genome = AlignedGenome(base.text, context)
        singles = await OwnRandom(self._seed).lend_to(genome.single_edits(operators, context))
        gaining = await self._gaining(list(singles), base)
        references = context.models.scorer.context
        has_chrf = any(spec.family.startswith("chrf") for spec in context.models.metrics.values())
        for text in [text for text in gaining if text not in candidates]:
            gain = scores.known[text] - base.fitness
            if (has_chrf and genome.is_padding(text, references)) or (
                settings.evidence
                and not operators.is_multi_objective
                and genome.lacks_evidence(text, gain, references)
            ):
                scores.reject(text)
                gaining.remove(text)
        founders = [genome.individual(text, singles[text]) for text in gaining]
        genome.gaining = [gene for founder in founders for gene in founder.genes]
        while founders and not await genome.accepts(founders[0].text):
            scores.reject(founders.pop(0).text)
        first = statistics(
            [(t, scores.known[t]) for t in (base.text, *singles) if t in scores.known]
        )

        has_own_crossover = not operators.is_built_in("crossover", settings.crossover)
        finds_more = has_own_crossover or genome.listed != set(operators.weights)
        if finds_more or operators.is_multi_objective or not founders:
            others = [base.text, *(candidates if has_own_crossover else ())]
            founders += [genome.individual(text, "rewording") for text in dict.fromkeys(others)]
            founders.sort(key=lambda founder: -scores.known[founder.text])
        later = settings.generations - 1 if finds_more or len(genome.gaining) > 1 else 0
        evolution = await self._evolve(
            founders[: settings.population], genome, genome.listed, genome.accepts, later
        )
        steps += genome.steps_to(evolution.best.text)
        evolution.best_by_generation.insert(0, self.best)
        evolution.generations.insert(0, first)
        return evolution, steps

    async def paper(self) -> tuple[Evolution, list[Step]]:
        """The population starts as the candidates, repeated."""
        settings, known, checker = (
            self.operators.settings,
            self.scores.known,
            self.context.models.checker,
        )
        ranked = sorted(known, key=lambda text: -known[text])
        genome = PaperGenome.of(ranked, self.context)
        founders = list(islice(cycle(map(genome.individual, ranked)), settings.population))

        async def accepts(text: str) -> bool:
            return not checker or text in ranked or await checker.accepts(self.best.text, text)

        native = ["paper"] if self.operators.is_built_in("mutation", "paper") else []
        evolution = await self._evolve(founders, genome, native, accepts, settings.generations)
        return evolution, _ancestry(evolution, ranked)

    @property
    def _seed(self) -> int:
        return seed_for(self.operators.settings.seed, self.context.source)

    @property
    def _least_gain(self) -> float:
        return 0.0 if self.operators.is_multi_objective else self.operators.settings.least_gain

    async def _gaining(self, texts: list[str], base: Scored) -> list[str]:
        """The texts that beat the base by enough, or in any objective, with the best first."""
        scores = dict(zip(texts, await self.scores(texts), strict=True))
        least = max(self._least_gain, LEAST_VISIBLE_GAIN)
        gaining = [text for text in scores if scores[text] - base.fitness >= least]
        if self.operators.is_multi_objective:
            admitted, objectives = set(self.scores.admitted()), self.fitness.objectives
            gaining = [
                text
                for text in scores
                if text in admitted
                and any(map(float.__gt__, objectives(text), objectives(base.text)))
            ]
        return sorted(gaining, key=lambda text: -scores[text])

    async def _evolve(
        self,
        founders: list[Individual],
        genome: AlignedGenome | PaperGenome,
        native: Container[str],
        accepts: Callable[[str], Awaitable[bool]],
        generations: int,
    ) -> Evolution:
        """The genome's own mutation stands for the `native` ones, and the others work on text."""
        operators, context, settings = self.operators, self.context, self.operators.settings

        def on_text(name: str) -> Mutation:
            async def mutate(parent: Individual) -> Individual:
                found = await operators.mutate(name, parent.text, context)
                text = found if isinstance(found, str) else context.random.choice(found or [""])
                is_new = text.strip() and text != parent.text
                return genome.individual(text, name, parent) if is_new else parent

            return Mutation(name, mutate, operators.weights[name])

        async def cross_texts(*parents: Individual) -> list[Individual]:
            texts = await operators.cross(parents[0].text, parents[1].text, context)
            return [genome.individual(text, str(settings.crossover), *parents) for text in texts]

        mutations = [on_text(name) for name in operators.weights if name not in native]
        if own := [name for name in operators.weights if name in native]:
            weight = sum(operators.weights[name] for name in own)
            mutations.append(Mutation(own[0], genome.mutate, weight))
        crossover = Crossover(str(settings.crossover), cross_texts)
        if operators.is_built_in("crossover", settings.crossover):
            crossover = Crossover("one-point", genome.cross)
        recipe = Recipe(
            mutations,
            crossover if settings.crossover else None,
            operators.selection,
            accepts,
            self.fitness.objectives if operators.is_multi_objective else None,
        )
        limited = settings.model_copy(update={"generations": generations})
        evolution = await evolve(founders, recipe, self.scores, limited, self._seed)
        history = evolution.best_by_generation
        least = history[0].fitness + self._least_gain
        history[:] = [best if best.fitness >= least else history[0] for best in history]
        return evolution


def _ancestry(evolution: Evolution, candidates: Sequence[str]) -> list[Step]:
    """The steps that led to the best text. Mutations come first, as crossover only moves words."""
    texts, steps = [evolution.best.text], []
    seen = {*candidates}
    for text in texts:
        if text not in seen and text in evolution.parents:
            seen.add(text)
            operator, parents = evolution.parents[text]
            texts += parents
            steps.append((len(parents), Step(operator, changed_words(parents[0], text))))
    steps.sort(key=lambda step: step[0])
    # What is left is the wording of another candidate, from which the best text descends.
    roots = [text for text in dict.fromkeys(texts) if text in candidates]
    first = evolution.best_by_generation[0].text
    return [
        *(step for _, step in steps),
        *(Step("candidate", changed_words(first, t)) for t in roots),
    ]
