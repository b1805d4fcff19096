"""A translation model's expected information for one source (Meister et al., 2022)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from ga_mt.segment import TextLogprob


def information(sample: TextLogprob) -> dict[str, float]:
    """In bits."""
    total = sample[0] / -math.log(2)
    return {"total": total, "per_token": total / sample[1]}


@dataclass(frozen=True)
class Band:
    """H, and the standard deviation of information around it."""

    entropy: float
    deviation: float
    samples_within: float
    """The share of the model's own samples that fall within H ± σ."""

    def z(self, bits: float) -> float:
        # A model that is certain has no spread, and any other text is then far out.
        return (bits - self.entropy) / max(self.deviation, 1e-3)

    def place(self, bits: float) -> dict[str, float | str]:
        z = self.z(bits)
        falls = "below" if z < -1 else "above" if z > 1 else "within"
        return {"bits": bits, "z": z, "falls": falls}


def estimate_bands(samples: Sequence[TextLogprob]) -> dict[str, Band]:
    """The Monte Carlo estimate, in total and per token. The samples must be ancestral."""
    rows, bands = [information(sample) for sample in samples], {}
    for unit in rows[0]:
        bits = [row[unit] for row in rows]
        mean, deviation = fmean(bits), stdev(bits)
        bands[unit] = Band(mean, deviation, fmean(abs(own - mean) <= deviation for own in bits))
    return bands
