"""The settings that tuning may change, and their ranges."""

import math
from collections.abc import Collection, Mapping
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from ga_mt.settings import Settings

Point = Mapping[str, Any]

_FLOOR = FloatDistribution(0.002, 0.2, log=True)
_ANY_SEARCH = {
    "least_gain": FloatDistribution(0, 0.01),
    "tournament": IntDistribution(2, 5),
    "crossover_rate": FloatDistribution(0, 0.8),
}
_ALIGNED_SEARCH = {
    "population": IntDistribution(16, 64, log=True),
    "patience": IntDistribution(2, 8),
}
_TRUST = {
    "trust_sharpness": FloatDistribution(0.25, 8, log=True),
    "trust_system_factor": FloatDistribution(0, 8),
}
_SHARPNESS_GUESSES = (1.0, 2.0)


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
        """`fitness` has every metric to weigh, with its weight at the start, which may be 0."""
        self._start = start
        self._fitness = fitness
        self._strengths = {} if "system_weights" in fixed else strengths
        plain: dict[str, BaseDistribution] = {
            "local_quotes": CategoricalDistribution([False, True]),
            **({"floor": _FLOOR} if has_floor else {}),
            **(_TRUST if start.trust else {}),
            **(_ANY_SEARCH if start.generations else {}),
            **(_ALIGNED_SEARCH if start.generations and start.operators == "aligned" else {}),
        }
        self._plain = {name: values for name, values in plain.items() if name not in fixed}
        self.ranges: dict[str, BaseDistribution] = {
            **self._plain,
            **{f"fitness {name}": FloatDistribution(0, 1) for name in fitness},
            **({"sharpness": FloatDistribution(0, 3)} if self._strengths else {}),
            **{f"system {name}": FloatDistribution(0.5, 2, log=True) for name in self._strengths},
        }

    def first_guesses(self) -> list[Point]:
        """The start, as near as the ranges allow, and then with the better systems favoured."""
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
        """Rounded, so that the file holds exactly what was measured."""
        changes = {name: _rounded(point[name]) for name in self._plain}
        total = sum(point[f"fitness {name}"] for name in self._fitness)
        if total:
            changes["fitness"] = {
                name: round(math.copysign(point[f"fitness {name}"] / total, weight), 2)
                for name, weight in self._fitness.items()
            }
        if self._strengths:
            changes["system_weights"] = {
                name: _rounded(math.exp(point["sharpness"] * strength) * point[f"system {name}"])
                for name, strength in self._strengths.items()
            }
        return Settings(**{**self._start.model_dump(), **changes})


def _nearest(value: Any, values: BaseDistribution) -> Any:
    if not isinstance(values, FloatDistribution | IntDistribution):
        return value
    return values.high if value is None else min(max(value, values.low), values.high)


def _rounded(value: Any) -> Any:
    return float(f"{value:.2g}") if isinstance(value, float) else value
