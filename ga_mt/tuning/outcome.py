"""What tuning found: a table for the user, and a file for `--config`."""

import os
from dataclasses import dataclass

import tomli_w
from tabulate import tabulate

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, paired_gain
from ga_mt.metrics.base import Scores
from ga_mt.metrics.registry import local_files
from ga_mt.plugins import recorded
from ga_mt.settings import MACHINE_SETTINGS, Settings, with_hashes
from ga_mt.settings.loading import load_settings
from ga_mt.tuning.objective import TuningObjective


@dataclass(frozen=True)
class Comparison:
    """The start against the tuned settings, by one metric on one part of the set."""

    part: str
    segments: int
    metric: str
    start: float
    tuned: float
    interval: tuple[float, float]


def compare(
    objective: TuningObjective, part: str, start: Scores, tuned: Scores
) -> list[Comparison]:
    def by(name: str) -> Comparison:
        test = paired_gain(start, tuned, lambda totals: objective.scores(totals)[name])
        return Comparison(part, len(start), name, before[name], after[name], test["interval"])

    before, after = (objective.scores(rows.sum(axis=0)) for rows in (start, tuned))
    return list(map(by, before))


@dataclass(frozen=True)
class Tuning:
    """What `tune` found: the best `settings`, their `comparisons` with the start, a `verdict`."""

    settings: Settings
    comparisons: list[Comparison]
    verdict: str

    def table(self) -> str:
        rows = [
            (
                f"{c.part} ({c.segments} segments)",
                c.metric,
                f"{c.start:.4g}",
                f"{c.tuned:.4g}",
                f"{c.tuned - c.start:+.3g}",
                f"{c.interval[0]:+.3g} to {c.interval[1]:+.3g}"
                if c.segments >= FEWEST_FOR_SIGNIFICANCE
                else "too few segments",
            )
            for c in self.comparisons
        ]
        headers = ["part", "metric", "start", "tuned", "gain", "95% interval"]
        return f"{tabulate(rows, headers, disable_numparse=True)}\n\n{self.verdict}"

    def config(self) -> str:
        """Return TOML with the preset and what differs from it, without the machine's settings."""
        settings = self.settings
        anchors = {"fitness": settings.fitness, "operators": settings.operators}
        implied = load_settings(settings.preset, None, **anchors).model_dump()
        differing = {
            name: "none" if value is None else value
            for name, value in settings.model_dump().items()
            if value != implied[name] and name not in MACHINE_SETTINGS
        }
        comment = "".join(f"# {line}".rstrip() + "\n" for line in self.table().splitlines())
        values = with_hashes({"preset": settings.preset, **differing, **anchors}, _for_config)
        return f"{comment}\n{tomli_w.dumps(values)}"


def _for_config(metric: str) -> str:
    """A command whose arguments are all files holds no key, so it stays ready for use."""
    is_plain = recorded(metric) == metric or all(map(os.path.isfile, local_files(metric)[1:]))
    return metric if is_plain else recorded(metric)
