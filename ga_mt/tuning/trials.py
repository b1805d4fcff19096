"""Optuna's search of the space. Trials are kept in a journal, from which a search goes on."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from ga_mt.errors import InputError
from ga_mt.formats.output import naming_write_errors
from ga_mt.segment import Segment
from ga_mt.settings import Settings
from ga_mt.tuning.objective import TuningObjective
from ga_mt.tuning.space import SearchSpace

_ROUNDS = 4
"""After each, a trial that is behind the median of the finished ones is dropped."""
_LEAST_ROUND = 50
_RANDOM_TRIALS = 8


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
        """Yields after each trial, until `count` are finished."""
        rounds = max(1, min(_ROUNDS, len(segments) // _LEAST_ROUND))
        guesses = self._space.first_guesses()
        for number in range(self.finished, count):
            # A seed for each trial, so that a stop changes nothing.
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
        recorded = journal.read_bytes()
        if recorded[:1] not in (b"", b"{"):
            raise ValueError("it does not start with a record")
        # A kill or a full disk can leave half a record, to which the next would be appended.
        os.truncate(journal, recorded.rfind(b"\n") + 1)
    return JournalStorage(_Journal(str(journal), JournalFileOpenLock(str(journal))))
