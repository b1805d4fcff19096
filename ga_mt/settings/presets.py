"""The values that come with a preset, or with the published operators."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

from ga_mt.redaction import redacted

PRESETS = ("consensus", "light", "qe", "comet", "paper")
DEFAULT_PRESET = "light"

# The authors' settings. They come with the operators, under anything that the user sets.
_PAPER_SEARCH = {
    "population": 1000,
    "generations": 300,
    "patience": None,
    "elite": 0,
    "crossover_rate": 0.1,
}
# A user who names the metrics expects plain MBR under them, and no other model.
_TUNED_WITH_FITNESS = ("local_quotes", "least_gain", "checker")


@cache
def preset_values(preset: str) -> Mapping[str, Any]:
    path = resources.files("ga_mt") / "presets" / f"{preset}.toml"
    return tomllib.loads(path.read_text("utf-8"))


def _leaves_room_for(checker: str, given: dict[str, Any]) -> bool:
    """Not if the user holds that model out, or has local models for all but this one."""
    replaced = given.get("replace_model")
    is_held_out = checker in str(given.get("held_out"))
    return not is_held_out and (not replaced or checker in str(replaced))


def with_preset(given: dict[str, Any]) -> dict[str, Any]:
    if (preset := str(given["preset"]).lower()) not in PRESETS:
        raise ValueError(f"unknown preset {redacted(preset)!r}; choose from {', '.join(PRESETS)}")
    values = dict(preset_values(preset))
    if "fitness" in given:
        if values.get("trust") in list(values["fitness"]):
            # The preset trusts a metric of its own fitness, so a new fitness drops that trust.
            del values["trust"]
        values = {name: value for name, value in values.items() if name not in _TUNED_WITH_FITNESS}
    if (checker := values.get("checker")) and not _leaves_room_for(checker, given):
        del values["checker"]
    values = {**values, **given, "preset": preset}
    return {**_PAPER_SEARCH, **values} if values.get("operators") == "paper" else values
