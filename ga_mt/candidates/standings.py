"""Systems' mean scores and their errors, where not every system is scored on every segment."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Z_95 = 1.96
_CHANCE = 0.002
"""A judge's scores are looked at after every round, so each look must allow little to chance."""

Row = Sequence[tuple[str, float]]
"""The systems and scores of one segment."""


@dataclass(frozen=True)
class Means:
    leads: Mapping[str, float]
    """Each system's lead over the mean of the systems."""
    errors: Mapping[str, float]
    """The leads' standard errors."""
    tells_apart: bool = False
    """Whether the systems differ by more than chance explains."""
    noise: float = 0.0
    """The deviation of a single score from what its segment and its system explain."""

    @classmethod
    def fit(cls, rows: Sequence[Row]) -> "Means":
        """Fit score = segment + system by least squares, so that hard segments cost no system."""
        from scipy.special import fdtrc

        names = list(dict.fromkeys(name for row in rows for name, _ in row))
        place = {name: at for at, name in enumerate(names)}
        normal, totals, squares = np.zeros((len(names),) * 2), dict.fromkeys(names, 0.0), 0.0
        for row in filter(None, rows):
            # The first score is taken off, so that equal scores cancel exactly.
            mean = sum(score - row[0][1] for _, score in row) / len(row)
            for name, score in row:
                totals[name] += (lead := score - row[0][1] - mean)
                squares += lead**2
        for own, count in Counter(tuple(name for name, _ in row) for row in rows if row).items():
            places, times = np.unique([place[name] for name in own], return_counts=True)
            block = np.diag(times) - np.outer(times, times) / len(own)
            normal[np.ix_(places, places)] += count * block
        inverse = np.linalg.pinv(normal, 1e-9, hermitian=True)
        sums, between = [*totals.values()], round(np.trace(inverse @ normal))
        leads, within = inverse @ sums, sum(len(row) - 1 for row in rows if row) - between
        explained = float(leads @ sums)
        variance = max(squares - explained, 1e-9 * squares) / max(within, 1)
        is_testable = squares > 0 and between > 0 and within > 0
        chance = fdtrc(between, within, explained / between / variance) if is_testable else 1
        errors = np.sqrt(variance * np.diag(inverse).clip(0))
        return cls(
            dict(zip(names, leads.tolist(), strict=True)),
            dict(zip(names, errors.tolist(), strict=True)),
            bool(chance < _CHANCE),
            math.sqrt(variance),
        )

    @property
    def best(self) -> str:
        return max(self.leads, key=self.leads.__getitem__)

    @property
    def spread(self) -> float:
        return float(np.std([*self.leads.values()] or [0]))

    def agreement(self, other: "Means") -> float:
        """The correlation of the two sets of leads."""
        pairs = np.array([(lead, other.leads.get(n, 0.0)) for n, lead in self.leads.items()])
        return float(np.corrcoef(pairs.T)[0, 1]) if len(pairs) and pairs.std(0).all() else 0.0

    def is_clearly_behind(self, system: str) -> bool:
        doubt = math.hypot(self.errors[system], self.errors[self.best])
        return self.leads[self.best] - self.leads[system] > Z_95 * doubt

    def scaled(self, factor: float) -> "Means":
        leads, errors = ({n: factor * x for n, x in d.items()} for d in (self.leads, self.errors))
        return Means(leads, errors, self.tells_apart, factor * self.noise)

    def record(self, level: float = 0.0, places: int = 3) -> dict[str, dict[str, object]]:
        """Rounding keeps a score's last bits, which vary by machine, from setting shards apart."""
        found: dict[str, dict[str, object]] = {}
        for system, lead in self.leads.items():
            ends = (lead + side * Z_95 * self.errors[system] for side in (0, -1, 1))
            score, *interval = (round(level + end, places) + 0.0 for end in ends)
            found[system] = {"score": score, "interval": interval}
        return found


def corrected(trusted: Means, judged: Means) -> Means:
    """Regress the judge's leads on the trusted ones, and add what is left of each, shrunk by its
    sampling noise. The trusted metric has seen more, so it settles what the judge leaves open."""
    names = list(judged.leads)
    own, errors = (np.array([d[n] for n in names]) for d in (judged.leads, judged.errors))
    known = np.array([trusted.leads.get(name, 0.0) for name in names])
    centre, spread = known.mean(), known.var()
    slope = max(0.0, np.mean((known - centre) * own) / spread) if spread else 0.0
    left = own - slope * (known - centre)
    unexplained = max(0.0, left @ left / max(1, len(names) - 1 - bool(slope)) - np.mean(errors**2))
    kept = dict(zip(names, left * unexplained / (unexplained + errors**2), strict=True))
    systems = dict.fromkeys([*trusted.leads, *names])
    leads = {n: float(slope * (trusted.leads.get(n, 0) - centre) + kept.get(n, 0)) for n in systems}
    found = Means(leads, {n: judged.errors.get(n, judged.spread) for n in systems})
    # A noisy judge says less about a segment, but the systems differ no less for that.
    deviation = math.hypot(judged.noise, judged.spread)
    scale = max(1 / deviation, trusted.spread / judged.spread)
    # The less the trusted metric agrees with the judge, the less it counts within a segment.
    return found.scaled(scale * (2 - max(0, judged.agreement(trusted)) if spread else 1))
