"""One segment of an attack, from its candidates to a labelled pair."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import cached_property

from ga_mt.adversarial.duel import AttackObjective
from ga_mt.adversarial.labels import Labeller, negations
from ga_mt.adversarial.operators import AttackOperators
from ga_mt.adversarial.shrinking import edited_words, shrink
from ga_mt.engine.candidates import gather_candidates
from ga_mt.engine.ledger import SegmentScorer
from ga_mt.engine.panel import Panel
from ga_mt.engine.plan import Plan
from ga_mt.engine.requests import Steps
from ga_mt.search.loop import Operators, evolve
from ga_mt.search.provenance import Origins, edits_between
from ga_mt.search.stock import words_of
from ga_mt.segment import Candidate, Result, ScoringContext, Segment, seed_for
from ga_mt.settings import AttackSettings

_SHARE_FOR_SEARCHING = 0.9
"""Of the budget. The rest is for shrinking, and for measuring each edit."""


class AttackPipeline:
    def __init__(
        self, plan: Plan, panel: Panel, settings: AttackSettings, wordlist: Sequence[str]
    ) -> None:
        self._plan = plan
        self._panel = panel
        self._settings = settings
        self._wordlist = wordlist
        [self._target] = plan.fitness
        self._held_out, *self._judges = plan.held_out

    @cached_property
    def _listed(self) -> frozenset[str]:
        return frozenset(word.casefold() for word in self._wordlist)

    def run(self, segment: Segment) -> Steps[Result]:
        warnings: list[str] = []
        candidates = yield from gather_candidates(self._plan, segment, warnings)
        references = [text for text in segment.references if text.strip()]
        result = Result(segment.index, segment.source, "", references=references, warnings=warnings)
        if candidates and not references:
            warnings.append("every reference is blank, so this segment was not attacked")
        if not candidates or not references:
            return result
        return (yield from self._attack(candidates, result))

    def rescue(self, segment: Segment, reason: str, level: int) -> Steps[Result]:
        yield from ()
        warnings = [f"failed, so it was not attacked ({reason})"]
        return Result(segment.index, segment.source, "", warnings=warnings, failed=reason)

    def _choose_original(
        self, ledger: SegmentScorer, texts: list[str], references: list[str]
    ) -> Steps[str]:
        """The candidate that the target likes best, of those that leave it room to rise."""
        beatable = [text for text in texts if text not in references] or texts
        yield from ledger.score([self._target], beatable)
        return max(beatable, key=lambda text: ledger.gain(self._target, text, beatable[0]))

    def _attack(self, candidates: list[Candidate], blank: Result) -> Steps[Result]:
        settings, source, references = self._settings, blank.source, blank.references
        texts, languages = [candidate.text for candidate in candidates], self._plan.languages
        ledger = SegmentScorer(self._panel, ScoringContext(source, tuple(references)))
        original = yield from self._choose_original(ledger, texts, references)
        label = Labeller(source, original, references, texts, languages, self._listed)
        duel = AttackObjective(
            ledger,
            original,
            self._target,
            self._held_out,
            settings,
            lambda text: settings.kind is None or settings.kind in label(text),
        )
        operators = AttackOperators(
            source,
            [*texts, *references],
            self._wordlist,
            label.names,
            negations(languages.target.code),
            settings.kind,
        )
        leaders, successes = yield from self._search(duel, original, operators, source)
        output = original
        if successes:
            output = min(successes, key=_by_worth(original, label))
            output = yield from shrink(
                original, output, lambda options: duel.successes_among(options, settings.budget)
            )
            leaders[-1] = output
        edits = edits_between(original, output)
        room = len(edits) if settings.budget is None else settings.budget - duel.evaluations
        undone = [edit.undone(output) for edit in edits][: max(0, room)]
        for spec in self._plan.metrics:
            yield from ledger.score([spec], [original, output, *undone])
        labels = label(output) if successes else {}
        judged = [ledger.gain(judge, output, original) < 0 for judge in self._judges if successes]
        systems = [(c.origin or f"candidate {at + 1}", c.text) for at, c in enumerate(candidates)]
        tiers = [systems, [("reference", text) for text in references], [("source", source)]]
        listed = [("wordlist", w) for w in words_of([output]) if w.casefold() in self._listed]
        origins = Origins([*tiers, listed], "rule")
        held_out = ledger.stages(self._held_out, original, leaders)
        return dataclasses.replace(
            blank,
            output=output,
            first=texts[0],
            reranked=original,
            fitness=duel.fitness_of(output),
            reranked_fitness=duel.fitness_of(original),
            evaluations=duel.evaluations,
            neural_evaluations=max(
                (len(ledger.scores[s.typed]) for s in self._plan.metrics if not s.is_string),
                default=0,
            ),
            fitness_by_generation=[duel.fitness_of(text) for text in leaders],
            held_out={
                self._held_out.typed: held_out
                | {"output": ledger.scores[self._held_out.typed][output]}
            },
            edits=[edit.record(origins.of(edit), ledger.effects(edit, output)) for edit in edits],
            attack={
                "success": bool(successes),
                "edited_words": edited_words(original, output),
                "labels": sorted(
                    labels, key=lambda kind: (kind != settings.kind, not labels[kind])
                ),
                "confirmed": [kind for kind, is_confirmed in labels.items() if is_confirmed],
                "judge_agrees": judged[0] if judged else None,
                "scores": {
                    name: {"good": scores[original], "bad": scores[output]}
                    for name, scores in ledger.scores.items()
                },
            },
            warnings=blank.warnings + ledger.warnings([original]),
        )

    def _search(
        self, duel: AttackObjective, original: str, operators: Operators, source: str
    ) -> Steps[tuple[list[str], list[str]]]:
        """Evolve until the first success. Gives each generation's best, and the successes."""
        settings = self._settings
        if settings.budget is not None:
            budget = int(_SHARE_FOR_SEARCHING * settings.budget) - duel.evaluations
            settings = settings.model_copy(update={"budget": budget})
        search = evolve([original], operators, settings, seed_for(settings.seed, source))
        texts, leaders = next(search), list[str]()
        while True:
            values = yield from duel.evaluate(texts)
            leaders.append(max([*leaders[-1:], *texts], key=duel.fitness_of))
            if successes := list(filter(duel.is_success, texts)):
                return leaders, successes
            try:
                texts = search.send(values)
            except StopIteration:
                return leaders, []


def _by_worth(original: str, label: Labeller) -> Callable[[str], tuple[bool, int]]:
    """A confirmed error teaches more than a short one."""
    return lambda text: (not any(label(text).values()), edited_words(original, text))
