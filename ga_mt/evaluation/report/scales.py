"""What a change of score means for one metric."""

from dataclasses import dataclass

# Below this share of the scale, two scores differ by float noise only.
_TIE = 1e-6


@dataclass(frozen=True, slots=True)
class Scale:
    higher_is_better: bool
    size: float

    def gain(self, before: float, after: float) -> float:
        """As a share of the scale: positive is better, and a tie is exactly 0."""
        change = (after - before) / self.size
        if not abs(change) > _TIE:
            return 0.0
        return change if self.higher_is_better else -change
