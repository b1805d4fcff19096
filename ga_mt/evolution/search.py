"""One segment's whole search: from the constrained candidates, and part by part if it is long."""

import dataclasses
import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import zip_longest
from random import Random
from statistics import fmean
from typing import Any

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.context import Context, Models
from ga_mt.evolution.fitness import REJECTED, Fitness, ScoreCache, quality_terms
from ga_mt.evolution.loop import Evolution, Scored
from ga_mt.evolution.mutations.dictionary import Allowance, Fix, corrected, find_fixes
from ga_mt.evolution.operators import Operators
from ga_mt.evolution.parts import LONGEST_PART, Parts
from ga_mt.evolution.recipes import Search
from ga_mt.evolution.rewriting import rewrites
from ga_mt.evolution.sentences import loci
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.client import ModelClient
from ga_mt.inference.llm import LlmClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import DictionaryMatch, ScoringContext, Step, seed_for
from ga_mt.text.sentence_alignment import Paragraph
from ga_mt.text.words import changed_words, split_words

SEARCH_VERSION = 4
"""This rises when the same settings come to give other translations, so that no run mixes them."""
_NEAR_TIE = 0.015
_MOST_JOINED = 64
"""Each costs a scoring of the whole text, so a limit keeps a document's cost linear."""


@dataclass
class Outcome:
    history: list[Scored]
    """The best text of each generation, from the reranked candidate to the output."""
    scorer: SegmentScorer
    evaluations: int
    steps: list[Step] = field(default_factory=list)
    generations: list[dict[str, Any]] = field(default_factory=list)
    front: list[dict[str, Any]] = field(default_factory=list)
    fixes: Sequence[Fix] = ()
    vetoed: str | None = None
    ranked: list[dict[str, Any]] = field(default_factory=list)
    """The `text`, `fitness` and `scores` of the output, and then of each start, the best first."""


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
        settings, fixes = self.operators.settings, []
        is_aligned = bool(settings.generations) and settings.operators == "aligned"
        if is_aligned and pool.matches and "dictionary" in self.operators.weights:
            best = (await self.ranked(pool))[0]
            fixes = await find_fixes(best, pool.candidates, self._context(pool), listed)
        if fixes:
            pool = pool.corrected("dictionary", lambda text: corrected(text, fixes))
        whole = self._fitness(pool, may_overflow := set(pool.starts))
        crossed = await self._cross_sentences(pool, whole, may_overflow)
        edited = (
            pool
            if crossed is None
            else dataclasses.replace(pool, starts=[crossed.history[-1].text])
        )
        calls = settings.llm_calls if self.llm and self.operators.with_llm else 0
        budget = settings.budget and max(
            1, settings.budget - calls - (crossed.evaluations if crossed else 0)
        )
        longest = max(edited.starts, key=lambda text: (len(text), text))
        is_long = len(longest) > LONGEST_PART and len(split_words(longest)) > LONGEST_PART
        if is_long and is_aligned and not self.operators.is_multi_objective:
            outcome = await self._by_parts(edited, budget, whole, may_overflow)
        else:
            outcome = await self._search(edited, settings.generations, budget, whole)
        if crossed:
            outcome.history = [crossed.history[0], *(outcome.history[1:] or outcome.history)]
            outcome.steps += crossed.steps
            outcome.evaluations += crossed.evaluations - 1
        if calls:
            await self._rewrite(pool, outcome)
        outcome.fixes = fixes
        await self._apply_veto(outcome)
        outcome.ranked = _output_and_starts(outcome.history[-1], whole)
        if pool.is_repaired:
            given = await self._search(dataclasses.replace(pool, starts=pool.closest), 0, None)
            outcome.history.insert(0, given.history[0])
            outcome.evaluations += given.evaluations
        return outcome

    @property
    def neural_evaluations(self) -> int:
        neural = [spec.name for spec in self.weights if not spec.is_string]
        return sum(
            len(scorer.scores[name]) for scorer in self.scorers.values() for name in neural[:1]
        )

    async def ranked(self, pool: Pool) -> list[str]:
        """The pool's starts by fitness, the best first."""
        texts = list(dict.fromkeys(pool.starts))
        scores = await self._fitness(pool, texts).evaluate(texts)
        return _ranked(dict(zip(texts, scores, strict=True)), pool.doubted)

    async def _search(
        self, pool: Pool, generations: int, budget: int | None, fitness: Fitness | None = None
    ) -> Outcome:
        fitness = fitness or self._fitness(pool, pool.starts)
        scores = ScoreCache(fitness.evaluate)
        await scores(pool.starts)
        text = _ranked(scores.known, pool.doubted)[0]
        best, scorer = Scored(text, scores.known[text]), self._scorer(pool.references)
        if not generations:
            return Outcome([best], scorer, len(scores.known))
        for text in [text for text, score in scores.known.items() if score > best.fitness]:
            scores.reject(text)  # It has lost a near tie.
        scores.budget = budget
        self._constrain(fitness, best, pool)
        search = Search(self.operators, self._context(pool), fitness, scores, best)
        is_aligned = self.operators.settings.operators == "aligned"
        evolution, steps = await (
            search.aligned(pool.corrections) if is_aligned else search.paper()
        )
        front = [
            {"text": text, "fitness": score, "scores": fitness.scores_of(text)}
            for text, score in _output_first(evolution)
        ]
        history, spent = evolution.best_by_generation, len(scores.known)
        return Outcome(history, scorer, spent, steps, evolution.generations, front)

    def _scorer(self, references: ScoringContext) -> SegmentScorer:
        metrics = [*self.weights, *filter(None, [self.veto])]
        return self.scorers.setdefault(references, SegmentScorer(self.models, references, metrics))

    def _fitness(self, pool: Pool, may_overflow: Container[str]) -> Fitness:
        floor = self.operators.settings.floor
        return Fitness(
            self._scorer(pool.references), self.weights, floor, may_overflow, pool.penalty
        )

    def _context(self, pool: Pool) -> Context:
        settings, source = self.operators.settings, pool.references.source
        metrics, scorer = {spec.name: spec for spec in self.weights}, self._scorer(pool.references)
        estimators = quality_terms(
            self.weights, {n: self.models.traits(s) for n, s in metrics.items()}
        )
        return Context(
            source,
            tuple(pool.donors),
            self.languages,
            Random(seed_for(settings.seed, source)),
            Models(scorer, metrics, self.checker, pool.estimate, self.llm, estimators),
            pool.matches,
            self.wordlist,
            2 * settings.population,
        )

    def _constrain(self, fitness: Fitness, baseline: Scored, pool: Pool, parts: int = 1) -> None:
        """From now on, a text must pass the guards against the baseline."""
        settings, guard_from = self.operators.settings, cache(pool.guard_from)
        # Most segments have no text that could win, and so never need their guard.
        fitness.guard = lambda text: guard_from(baseline.text)(text)
        if not self.operators.is_multi_objective:
            fitness.to_beat = baseline.fitness
        if pool.matches and settings.dictionary_allowance and settings.operators == "aligned":
            limit = parts * settings.dictionary_allowance
            fitness.stand_in = Allowance(baseline.text, pool.matches, pool.donors, limit)

    async def _rewrite(self, pool: Pool, outcome: Outcome) -> None:
        budget, context = self.operators.settings.budget or math.inf, self._context(pool)
        if outcome.evaluations >= budget:
            return
        # The vote ranks the mates, since the floor has spared most of them a neural score.
        votes = self.models.string_scorer("chrf", pool.references)(pool.donors)
        mates = _ranked(dict(zip(pool.donors, votes, strict=True)), pool.doubted)
        best = outcome.history[-1]
        async for name, won in rewrites(best, mates, pool, self.weights, self.operators, context):
            outcome.evaluations += 1
            if won:
                outcome.steps.append(Step(name, changed_words(outcome.history[-1].text, won.text)))
                outcome.history.append(won)
            if outcome.evaluations >= budget:
                break

    async def _apply_veto(self, outcome: Outcome) -> None:
        """The veto steers the result, so it sees only the pseudo-references."""
        start, best = outcome.history[0], outcome.history[-1]
        if self.veto and best.text != start.text:
            await outcome.scorer.score([self.veto], [start.text, best.text])
            if outcome.scorer.gain(self.veto, best.text, start.text) < 0:
                outcome.history.append(start)
                outcome.vetoed = best.text

    async def _cross_sentences(
        self, pool: Pool, whole: Fitness, may_overflow: set[str]
    ) -> Outcome | None:
        """Each sentence's fitness depends on that sentence alone, so the best of all the children
        that crossover could give is found one sentence at a time."""
        settings, source = self.operators.settings, pool.references.source
        if not settings.crosses_sentences or self.operators.is_multi_objective:
            return None
        paragraph = pool.paragraph or Paragraph(source, pool.donors, self.languages)
        if len(paragraph) < 2:
            return None
        outcome = await self._search(pool, 0, None, whole)
        [base] = outcome.history
        places = list(loci(base.text, pool, paragraph))
        spent = sum(len(locus.options) for locus in places)
        if len(places) < 2 or outcome.evaluations + 2 * spent > (settings.budget or math.inf):
            return outcome
        keeps_register, chosen = cache(partial(pool.screening.register_of, base.text)), []
        # Where a QE model has scored each sentence, it is the better judge.
        checker = None if pool.sentence_votes else self.checker
        for locus in places:
            own = dataclasses.replace(pool, references=locus.references)
            scores = await self._fitness(own, locus.options).evaluate(locus.options)
            guard = cache(partial(pool.guard_from, locus.options[0]))
            gaining, own_text = locus.gaining(scores), locus.options[0]
            # The checker cannot see a fluent mistranslation, but the other candidates show it.
            if checker and settings.evidence:
                gaining = [
                    t for t in gaining if locus.has_evidence(t) or pool.suits_document(t, own_text)
                ]
            text = next((t for t in gaining if guard()(t) and keeps_register()(t)), own_text)
            is_refused = checker and text != own_text and not await checker.accepts(own_text, text)
            chosen.append(own_text if is_refused else text)

        def join(texts: Sequence[str]) -> str:
            return "".join(locus.gap + text for locus, text in zip(places, texts, strict=True))

        old = [locus.options[0] for locus in places]
        best, tried = await self._joined(pool, base, whole, may_overflow, old, chosen, join)
        outcome.history.append(best)
        outcome.evaluations += spent + tried
        changed = (pair for pair in zip(old, chosen, strict=True) if pair[0] != pair[1])
        outcome.steps = [Step("sentence", changed_words(f" {a}", f" {b}")) for a, b in changed]
        return outcome

    async def _by_parts(
        self, pool: Pool, budget: int | None, whole: Fitness, may_overflow: set[str]
    ) -> Outcome:
        settings = self.operators.settings
        outcome = await self._search(pool, 0, None, whole)
        [pivot] = outcome.history
        parts = Parts(pivot.text, pool.references.source, self.languages)
        if budget is not None:
            # Each part gets its share, less two, which pay for scoring the joined texts.
            budget = (budget - outcome.evaluations) // len(parts.texts) - 2
            if budget < 2:
                return outcome
        found = [await self._search(own, settings.generations, budget) for own in _cut(pool, parts)]

        new = [part.history[-1].text for part in found]
        best, tried = await self._joined(
            pool, pivot, whole, may_overflow, parts.texts, new, parts.join
        )
        outcome.history.append(best)
        outcome.evaluations += sum(part.evaluations for part in found) + tried
        outcome.steps = [step for part in found for step in part.steps]
        outcome.generations = _mean_over_parts([part.generations for part in found])
        return outcome

    async def _joined(
        self,
        pool: Pool,
        base: Scored,
        whole: Fitness,
        may_overflow: set[str],
        old: Sequence[str],
        new: Sequence[str],
        join: Callable[[Sequence[str]], str],
    ) -> tuple[Scored, int]:
        """Take the new parts that the whole text gains by, and count the texts tried. If it
        refuses some parts together, each half is tried, so that one bad part voids no other."""
        self._constrain(whole, base, pool, parts=len(old))
        taken, best, tried = list(old), base, 0
        waiting = [[at for at, text in enumerate(new) if text != old[at]]]
        while waiting and (places := waiting.pop()) and tried < _MOST_JOINED:
            texts = list(taken)
            for at in places:
                texts[at] = new[at]
            may_overflow.add(text := join(texts))
            [fitness], tried = await whole.evaluate([text]), tried + 1
            if fitness > best.fitness:
                taken, best = texts, Scored(text, fitness)
            elif half := len(places) // 2:
                waiting += [places[half:], places[:half]]
        return best, tried


def _ranked(scores: Mapping[str, float], doubted: Container[str]) -> list[str]:
    return sorted(scores, key=lambda text: _NEAR_TIE * (text in doubted) - scores[text])


def _output_and_starts(output: Scored, fitness: Fitness) -> list[dict[str, Any]]:
    values = fitness.first | {output.text: output.fitness}
    return [
        {
            "text": text,
            "fitness": values[text] if values[text] > REJECTED / 2 else None,
            "scores": fitness.known_scores(text),
        }
        for text in dict.fromkeys([output.text, *_ranked(values, ())])
    ]


def _output_first(evolution: Evolution) -> list[Scored]:
    """Another text of the front may have the output's objectives, and then gives way to it."""
    best, front = evolution.best, evolution.front
    others = [each for each in front[(best not in front) :] if each != best]
    return [best, *others] if front else []


def _cut(pool: Pool, parts: Parts) -> list[Pool]:
    whole = pool.references
    cut = {text: parts.of(text) for text in {*pool.donors, *whole.references}}
    pools = []
    for at, (start, source) in enumerate(zip(parts.texts, parts.sources, strict=True)):
        shares = zip(whole.references, whole.shares, strict=True)
        votes = [(cut[text][at], share) for text, share in shares if cut[text][at]]
        pools.append(
            dataclasses.replace(
                pool,
                references=ScoringContext.pseudo(
                    source, *zip(*votes or [(start, 1.0)], strict=True)
                ),
                starts=[start],
                donors=[start, *(cut[text][at] for text in pool.donors if cut[text][at])],
                matches=_matches_in(pool.matches, source, *parts.shares[at]),
            )
        )
    return pools


def _matches_in(
    matches: Sequence[DictionaryMatch], source: str, start: float, end: float
) -> list[DictionaryMatch]:
    return [
        match
        if match.position is None
        else dataclasses.replace(match, position=(match.position - start) / (end - start))
        for match in matches
        if match.source in source
    ]


def _mean_over_parts(parts: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    """A part whose search has ended keeps its last figures."""
    means = []
    for row in zip_longest(*parts):
        filled = [own or part[-1] for own, part in zip(row, parts, strict=True)]
        known = {key: [own[key] for own in filled if own[key] is not None] for key in filled[0]}
        means.append({key: fmean(values) if values else None for key, values in known.items()})
    return means
