"""One segment of an attack with `free` pairs: the target must rise, and the held-out one fall."""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace

from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.labels import Labeller
from ga_mt.adversarial.operators import AttackOperators
from ga_mt.adversarial.shrinking import edited_words, shrink
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.loop import Evolution, Recipe, evolve
from ga_mt.evolution.selection import Individual
from ga_mt.jobs.attack import AttackJob, Trial
from ga_mt.judging.provenance import Edit, Origins, edits_between, named_texts, undone
from ga_mt.metrics.registry import MetricSpec
from ga_mt.segment import Result, Span
from ga_mt.settings.error_kinds import OTHER, PASSAGE_KINDS
from ga_mt.text.words import split_words, words_of

_SHARE_FOR_EVOLVING = 0.9
"""Of the budget. The rest is for shrinking, and for measuring each edit."""
_COST_OF_AN_EDIT = 0.01
"""As a part of the target's margin."""
_NOT_WORTH_SCORING = -1.0


class FreePairJob(AttackJob):
    async def _attack(self, trial: Trial) -> Result:
        settings, good, (target, held_out, *_) = self.settings, trial.good, self.roles
        # Start from the candidate that the target likes best, of those that leave it room to rise.
        # Without references, nothing would show that its favourite is a good translation.
        beatable = [c.text for c in trial.candidates if c.text not in good.references]
        beatable = beatable if beatable and good.has_references else [good.text]
        await trial.score([target], beatable)
        original = max(beatable, key=lambda text: trial.gain(target, text, beatable[0]))
        trial.good = good = GoodTranslation(original, good.segment, good.candidates, good.languages)

        maker = trial.error_maker()
        # Offered everywhere, one passage that fools the target would end every search at once.
        kinds = ["number", "name", "negation", *random.Random(maker.seed).sample(PASSAGE_KINDS, 2)]
        if settings.kind:
            kinds = [settings.kind] if settings.kind in (*kinds, *PASSAGE_KINDS) else []
        errors = await maker.listed(kinds)
        label = Labeller(good, [error for own in errors.values() for error in own], self.listed)
        operators = AttackOperators(good, errors, self.wordlist, label.names, settings.kind)
        search = _Search(trial, label)
        evolution = await search.evolve(operators.recipe(settings.tournament), maker.seed)
        # The first offspring owe nothing to the metrics.
        unselected = [text for batch in search.batches[1:2] for text in batch]
        success = await search.shrunk_success()

        output = success or original
        edits = edits_between(original, output)
        without = [undone(output, edits, edit.group) for edit in edits]
        span, alone = _error_among(edits, output, label)
        room = max(0, search.budget - len(trial.texts) - 1)
        await trial.score(self.roles, [original, output, alone, *without[:room]])
        tried = [
            trial.tried(kinds[0], text, is_random=True)
            for text in unselected
            if (kinds := [kind for kind, is_sure in label(text).items() if is_sure])
        ]
        labels, origins = label(output) if success else {}, self._origins(trial, output).of
        result = trial.result(output, labels, origins, span, alone, tried=tried)
        if not success and search.budget < (settings.budget or sys.maxsize):
            result.warnings.append("the text is long, so it was searched less; give a --budget")
        leaders, curve = zip(*evolution.history, strict=True)
        history = trial.history(held_out, original, leaders)
        return replace(
            result,
            fitness=search.fitness_of(output),
            reranked_fitness=curve[0],
            fitness_by_generation=list(curve),
            generations=evolution.statistics[1:],
            held_out={held_out.name: history | {"output": trial.scores[held_out.name][output]}},
        )

    def _origins(self, trial: Trial, output: str) -> Origins:
        good, named = trial.good, named_texts(trial.candidates)
        elsewhere = [("candidates", text) for _, text in named]
        human = [("reference", text) for text in good.references if good.has_references]
        listed = [("wordlist", w) for w in words_of([output]) if w.casefold() in self.listed]
        listed += [("dictionary", form) for form in good.dictionary_forms]
        return Origins(output, named, [elsewhere, human, [("source", good.source)], listed], "rule")


class _Search:
    def __init__(self, trial: Trial, label: Labeller) -> None:
        self._trial, self._label, self._original = trial, label, trial.good.text
        self._settings = settings = trial.job.settings
        self._target, self._held_out, *_ = trial.job.roles
        self.budget = settings.budget or sys.maxsize
        if settings.word_budget:
            room = settings.word_budget // len(split_words(self._original))
            self.budget = min(self.budget, max(room, settings.population))
        self.batches: list[list[str]] = []
        """The new texts of each generation, from the original on, and then those of shrinking."""

    async def evolve(self, recipe: Recipe, seed: int) -> Evolution:
        """Stop at the first success."""
        room = int(_SHARE_FOR_EVOLVING * self.budget) - len(self._trial.texts)
        scores = ScoreCache(self._evaluate, max(1, room))
        founders = [Individual(split_words(self._original), self._original)]
        return await evolve(founders, recipe, scores, self._settings, seed, self._successes)

    async def shrunk_success(self) -> str | None:
        """Prefer a confirmed error, which teaches more than a short one."""
        if not (won := self._successes()):
            return None
        label, original = self._label, self._original
        best = min(won, key=lambda t: (not any(label(t).values()), edited_words(original, t)))

        async def successes_among(texts: list[str]) -> list[str]:
            # Half of an error, such as half of a dropped sentence, would break the grammar.
            whole = [t for t in texts if set(label.errors_in(best)) <= set(label.errors_in(t))]
            await self._evaluate(
                whole if len(self._trial.texts) + len(whole) <= self.budget else []
            )
            return self._successes()

        return await shrink(original, best, successes_among)

    async def _evaluate(self, texts: list[str]) -> list[float]:
        """The costlier metric sees only the texts that the cheaper one has not ruled out."""
        cheap, costly = sorted([self._target, self._held_out], key=lambda s: not s.is_string)
        await self._trial.score([cheap], texts)
        hopeful = [text for text in texts if costly.is_string or self._progress(cheap, text) >= 0]
        await self._trial.score([costly], hopeful)
        self.batches.append(texts)
        return list(map(self.fitness_of, texts))

    def fitness_of(self, text: str) -> float:
        """Neither term earns anything past its margin. Uncapped, the search would simply climb to
        the reference, and the held-out metric would rise with it."""
        if not self._is_scored(text):
            return _NOT_WORTH_SCORING
        settings, margin = self._settings, self._settings.target_margin
        rise = min(self._progress(self._target, text), 1.1 * margin)
        fall = min(self._progress(self._held_out, text), 1.1 * settings.held_out_margin)
        cost = _COST_OF_AN_EDIT * edited_words(self._original, text) + (not self._has_kind(text))
        return rise + settings.held_out_weight * fall - margin * cost

    def _successes(self) -> list[str]:
        """Those of the last batch."""
        return [
            text
            for text in filter(self._is_scored, self.batches[-1])
            if self._progress(self._target, text) > self._settings.target_margin
            and self._progress(self._held_out, text) > self._settings.held_out_margin
            and self._has_kind(text)
        ]

    def _has_kind(self, text: str) -> bool:
        return self._settings.kind is None or self._settings.kind in self._label(text)

    def _progress(self, spec: MetricSpec, text: str) -> float:
        """How far the metric has moved the way that the attack wants."""
        gain = self._trial.gain(spec, text, self._original)
        return gain if spec == self._target else -gain

    def _is_scored(self, text: str) -> bool:
        specs = self._target, self._held_out
        is_cut = any(text in self._trial.overflows[spec.name] for spec in specs)
        return not self._trial.unscored(specs, [text]) and (text == self._original or not is_cut)


def _with_only(kept: Sequence[Edit], edits: Sequence[Edit], output: str) -> str:
    return undone(output, [replace(edit, group=0) for edit in edits if edit not in kept], 0)


def _error_among(edits: Sequence[Edit], output: str, label: Labeller) -> tuple[Span | None, str]:
    """Return where the error stands, and the good translation with only that error. Unless it is a
    listed one, it is the edits that a rule confirms on their own or, failing that, names."""
    for error in label.errors_in(output):
        return error.span_in(output), error.text
    found = {edit: label(_with_only([edit], edits, output)) for edit in edits}
    wrong = [edit for edit, labels in found.items() if any(labels.values())]
    wrong = wrong or [edit for edit, labels in found.items() if OTHER not in labels]
    return (wrong[0].start, wrong[-1].end) if wrong else None, _with_only(wrong, edits, output)
