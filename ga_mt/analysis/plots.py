"""Pictures of a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from ga_mt.formats.output import naming_write_errors, note_as_ours
from ga_mt.information.profile import Profile
from ga_mt.plugins import short_name

_MOST_WORDS = 60
_PLAIN_TEXT: Any = {"text.parse_math": False}


def _save(figure: Figure, path: Path) -> None:
    with naming_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=80)
        note_as_ours(path)


@rc_context(_PLAIN_TEXT)
def plot_thresholds(points: Sequence[Mapping[str, Any]], metric: str, path: Path) -> None:
    """Figure 6 on the left; on the right, Figure 7, for all segments and the better half."""
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    curves, bars = figure.subplots(1, 2)
    names = list(points[0]["lv"])
    for name in names:
        means = [point["lv"][name] for point in points]
        curves.plot([point["threshold"] for point in points], means, marker=".", label=name)
    least = f"least {short_name(metric)} of the machine translations"
    curves.set(xlabel=least, ylabel="mean LV")
    curves.legend()
    half = min(points, key=lambda point: abs(2 * point["segments"] - points[0]["segments"]))
    for shift, label, point in ((-0.2, "all segments", points[0]), (0.2, "the better half", half)):
        heights = [point["lv"][name] or 0 for name in names]
        bars.bar([at + shift for at in range(len(names))], heights, 0.4, label=label)
    bars.set_xticks(range(len(names)), names)
    bars.legend(loc="lower right")
    _save(figure, path)


@rc_context(_PLAIN_TEXT)
def plot_profiles(profiles: Mapping[str, Profile], path: Path) -> None:
    """One segment's words in each text."""
    figure = Figure(figsize=(11, 1.9 * len(profiles)), layout="constrained")
    axes = figure.subplots(len(profiles), 1, sharey=True, squeeze=False)[:, 0]
    for axis, (name, profile) in zip(axes, profiles.items(), strict=True):
        words, bits = profile.words[:_MOST_WORDS], profile.bits[:_MOST_WORDS]
        axis.plot(bits, marker="o")
        axis.set_xticks(range(len(words)), words, rotation=40, ha="right")
        cut = f", first {_MOST_WORDS} words" if len(profile.words) > _MOST_WORDS else ""
        axis.set_title(name + cut, loc="left", fontsize=10)
        axis.set_ylabel("bits")
    _save(figure, path)
