"""Make a metric of any plug-in, and trust nothing that it answers."""

import math
import numbers
import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.errors import InputError, PluginError
from ga_mt.metrics.base import Sample, SampleMetric, Scored, Traits

_SAMPLES_PER_CALL = 256


def read_traits(name: str, declared: Mapping[str, Any]) -> Traits:
    scale, needs = declared.get("scale"), declared.get("needs")
    checks = {
        "higher_is_better as true or false": isinstance(declared.get("higher_is_better"), bool),
        "scale as a positive number": isinstance(scale, int | float) and 0 < scale < math.inf,
        'needs as a list of "source", "reference" or neither': isinstance(needs, list | tuple)
        and all(need in ("source", "reference") for need in needs),
    }
    for wanted, holds in checks.items():
        if not holds:
            raise InputError(f"metric {name} must declare {wanted}")
    return Traits(
        str(declared.get("signature") or name),
        needs_source="source" in declared["needs"],
        needs_references="reference" in declared["needs"],
        higher_is_better=declared["higher_is_better"],
        scale=declared["scale"],
    )


class PluginMetric(SampleMetric):
    _name: str

    @abstractmethod
    def _call(self, samples: list[Sample]) -> Any: ...

    def score_samples(self, samples: list[Sample]) -> list[Scored]:
        starts = range(0, len(samples), _SAMPLES_PER_CALL)
        return [score for at in starts for score in self._ask(samples[at : at + _SAMPLES_PER_CALL])]

    def _ask(self, samples: list[Sample]) -> list[Scored]:
        answer = self._call([dict(sample) for sample in samples])
        if not isinstance(answer, Mapping):
            answer = {"scores": answer}
        scores = self._listed(answer.get("scores"), "scores", len(samples))
        cut = self._listed(answer.get("truncated", [False] * len(samples)), "flags", len(samples))
        if not all(isinstance(flag, numbers.Real | np.bool_ | None) for flag in cut):
            raise self._unusable(f"{cut!r:.60}, not true or false flags")
        for sample, score in zip(samples, scores, strict=True):
            is_number: bool = isinstance(score, numbers.Real)
            # `math.isfinite` would raise for an integer that is too large for a float.
            if not (is_number and abs(score) <= sys.float_info.max):
                text = sample["translation"][:60]
                raise self._unusable(f"{score!r:.60}, not a finite number, for {text!r}")
        return list(zip(scores, cut, strict=True))

    def _listed(self, values: Any, what: str, count: int) -> Sequence[Any]:
        values = values.tolist() if hasattr(values, "tolist") else values
        if not isinstance(values, list | tuple):
            raise self._unusable(f"{values!r:.60}, not a list of {what}")
        if len(values) != count:
            raise self._unusable(f"{len(values)} {what} for {count} samples")
        return values

    def _unusable(self, answer: str) -> PluginError:
        return PluginError(f"metric {self._name} returned {answer}")
