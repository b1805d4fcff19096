"""The settings that tuning may change, and Optuna's search among them.

Trials are kept in a journal, from which a search goes on.
"""

import math
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from ga_mt.errors import InputError
from ga_mt.formats.output import naming_write_errors
from ga_mt.journal import read_journal
from ga_mt.segment import Segment
from ga_mt.settings import Settings
from ga_mt.tuning.objective import TuningObjective

Point = Mapping[str, Any]

_FLOOR = FloatDistribution(0.002, 0.2, log=True)
_LEAST_GAIN = FloatDistribution(0, 0.01)
_TRUST = {
    "trust_sharpness": FloatDistribution(0.25, 8, log=True),
    "trust_system_factor": FloatDistribution(0, 8),
}
_SHARPNESS_GUESSES = (1.0, 2.0)
_ROUNDS = 4
"""After each round, a trial that is behind the median of the finished ones is dropped."""
_LEAST_ROUND = 50
_RANDOM_TRIALS = 8
_RECORD_START = b'{"op_code"'


class SearchSpace:
    """A system's weight is exp(sharpness × its strength) × a factor of its own. One number thus
    moves all the weights the right way, which a few dozen trials could not do one by one."""

    def __init__(
        self,
        start: Settings,
        fitness: Mapping[str, float],
        strengths: Mapping[str, float],
        fixed: Collection[str],
        *,
        has_floor: bool,
    ) -> None:
        """`fitness` has every metric to weigh, with its weight at the start, which may be 0.
        Those of `start.fitness` come first, under their short names."""
        self._start = start
        self._fitness = fitness
        self._typed = dict(zip(fitness, start.fitness, strict=False))
        self._strengths = {} if "system_weights" in fixed else strengths
        plain: dict[str, BaseDistribution] = {
            "local_quotes": CategoricalDistribution([False, True])
        }
        if has_floor:
            plain["floor"] = _FLOOR
        if start.trust:
            plain |= _TRUST
        if start.generations:
            plain["least_gain"] = _LEAST_GAIN
        self._plain = {name: values for name, values in plain.items() if name not in fixed}
        self.ranges: dict[str, BaseDistribution] = {
            **self._plain,
            **{f"fitness {name}": FloatDistribution(0, 1) for name in fitness},
            **({"sharpness": FloatDistribution(0, 3)} if self._strengths else {}),
            **{f"system {name}": FloatDistribution(0.5, 2, log=True) for name in self._strengths},
        }

    def first_guesses(self) -> list[Point]:
        """Return the start, as near as the ranges allow, and variants that favour good systems."""
        most = max(map(abs, self._fitness.values()))
        start = {
            **{n: _nearest(getattr(self._start, n), values) for n, values in self._plain.items()},
            **{f"fitness {name}": abs(weight) / most for name, weight in self._fitness.items()},
            **{f"system {name}": 1.0 for name in self._strengths},
        }
        if not self._strengths:
            return [start]
        return [{**start, "sharpness": sharpness} for sharpness in (*_SHARPNESS_GUESSES, 0.0)]

    def settings_at(self, point: Point) -> Settings:
        """The values are rounded, so that the file holds exactly what was measured."""
        changes = {name: _rounded(point[name]) for name in self._plain}
        total = sum(point[f"fitness {name}"] for name in self._fitness)
        if total:
            changes["fitness"] = {
                self._typed.get(name, name): round(
                    math.copysign(point[f"fitness {name}"] / total, weight), 2
                )
                for name, weight in self._fitness.items()
            }
        if self._strengths:
            changes["system_weights"] = {
                name: _rounded(math.exp(point["sharpness"] * strength) * point[f"system {name}"])
                for name, strength in self._strengths.items()
            }
        return Settings(**{**self._start.model_dump(), **changes})


def _nearest(value: Any, values: BaseDistribution) -> Any:
    if not isinstance(values, FloatDistribution):
        return value
    return values.high if value is None else min(max(value, values.low), values.high)


def _rounded(value: Any) -> Any:
    return float(f"{value:.2g}") if isinstance(value, float) else value


class Trials:
    def __init__(self, space: SearchSpace, journal: Path | None, name: str, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = space
        self._seed = seed
        try:
            self._study = optuna.create_study(
                storage=_storage(journal) if journal else None,
                study_name=name,
                direction="maximize",
                pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
                load_if_exists=True,
            )
        except (ValueError, KeyError, TypeError, AssertionError) as error:
            raise InputError(f"{journal}: not a journal of trials; move or delete it") from error

    @property
    def finished(self) -> int:
        return len(self._study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED)))

    def run(
        self, objective: TuningObjective, segments: Sequence[Segment], count: int
    ) -> Iterator[None]:
        """Yield after each trial, until `count` are finished."""
        rounds = max(1, min(_ROUNDS, len(segments) // _LEAST_ROUND))
        guesses = self._space.first_guesses()
        for number in range(self.finished, count):
            # Each trial has its own seed, so that stopping and resuming changes nothing.
            self._study.sampler = optuna.samplers.TPESampler(
                seed=(self._seed + number) % 2**32, n_startup_trials=_RANDOM_TRIALS
            )
            if number < len(guesses):
                self._study.enqueue_trial(dict(guesses[number]))
            trial = self._study.ask(self._space.ranges)
            settings, totals = self._space.settings_at(trial.params), np.zeros(1)
            for step in range(rounds):
                totals = totals + objective.statistics(settings, segments[step::rounds]).sum(axis=0)
                trial.report(objective.value(totals), step)
                if step + 1 < rounds and trial.should_prune():
                    self._study.tell(trial, state=TrialState.PRUNED)
                    break
            else:
                self._study.tell(trial, objective.value(totals))
            yield

    @property
    def best(self) -> Settings:
        return self._space.settings_at(self._study.best_params)


class _Journal(JournalFileBackend):
    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        with naming_write_errors(Path(self._file_path)):
            super().append_logs(logs)


def _storage(journal: Path) -> JournalStorage:
    with naming_write_errors(journal):
        journal.parent.mkdir(parents=True, exist_ok=True)
        journal.touch()
        if not _RECORD_START.startswith(journal.read_bytes()[: len(_RECORD_START)]):
            raise ValueError("it does not start with a record")
        # Optuna would append the next record to a torn one.
        os.truncate(journal, b"".join(line for _, line in read_journal(journal)).rfind(b"\n") + 1)
    return JournalStorage(_Journal(str(journal), JournalFileOpenLock(str(journal))))
