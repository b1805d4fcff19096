"""`run.json`: what a run's results depend on."""

import hashlib
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ga_mt.errors import InputError
from ga_mt.metrics.registry import FAMILIES
from ga_mt.plugins import short_name
from ga_mt.settings import MACHINE_SETTINGS
from ga_mt.settings.attack import AttackSettings

FORMAT_VERSION = 4

Manifest = dict[str, Any]

# Files count by their content, under "inputs".
_FREE_SETTINGS = MACHINE_SETTINGS | {"preset", "dictionary", "wordlist", "glossary", "ratings"}
_NOISE, _ROUNDING = 0.02, 0.1
"""As shares of the largest number beside it: how far noise may move a number of a first pass, and
how far it may move one by tipping its last digit."""


def digest(items: Iterable[object]) -> str:
    sha = hashlib.sha256()
    for item in items:
        sha.update(json.dumps(item).encode())
    return sha.hexdigest()


# An older manifest lacks the settings that came later.
_UNSET_SETTINGS = {name: field.default for name, field in AttackSettings.model_fields.items()}


@dataclass(frozen=True, order=True)
class Shard:
    """One of N parts of a test set."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        """0/N is another name for N/N, so that job arrays may count from 0 or from 1."""
        match = re.fullmatch(r"(\d+)/(\d+)", str(text or "1/1"))
        if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
            raise InputError(f"shard {text}: write I/N, with I from 1 to N")
        return cls(int(match[1]) or int(match[2]), int(match[2]))

    def ranges(self, segments: Sequence[Any]) -> list[list[int]]:
        """Return its segments as the arguments of ranges. Documents stay whole: each, from the
        longest down, goes to the shard that has the least text so far."""
        if self.count == 1 or all(getattr(s, "document", None) is None for s in segments):
            return [[self.number - 1, len(segments), self.count]]
        documents: dict[str | int, list[int]] = defaultdict(list)
        for at, segment in enumerate(segments):
            documents[at if segment.document is None else segment.document].append(at)
        sizes = [(sum(len(segments[at].source) + 1 for at in d), d) for d in documents.values()]
        loads, mine = [0] * self.count, set[int]()
        for size, document in sorted(sizes, key=lambda pair: -pair[0]):
            lightest = loads.index(min(loads))
            loads[lightest] += size
            mine.update(document if lightest == self.number - 1 else ())
        starts = sorted(at for at in mine if at - 1 not in mine)
        ends = sorted(at + 1 for at in mine if at + 1 not in mine)
        return [[start, end] for start, end in zip(starts, ends, strict=True)]

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


def own_indices(manifest: Manifest) -> list[int]:
    """The segments that a run's folder is for. Before format 3, a shard took every Nth."""
    shard = Shard.parse(manifest["shard"])
    ranges = manifest.get("ranges", [[shard.number - 1, manifest["segments"], shard.count]])
    return [index for limits in ranges for index in range(*limits)]


def differs_by_noise(first: Any, second: Any, size: float = 0) -> bool:
    """Compare two JSON values, in which only the floats may differ. Those in one list or object
    are taken to be on one scale, so that a number near 0 has as much room as its neighbours."""
    if isinstance(first, dict) and isinstance(second, dict) and first.keys() == second.keys():
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        size = max((abs(n) for n in first + second if isinstance(n, float)), default=0)
        return all(differs_by_noise(a, b, size) for a, b in zip(first, second, strict=True))
    if not all(isinstance(n, float) and math.isfinite(n) for n in (first, second)):
        return json.dumps(first) == json.dumps(second)
    size = max(size if math.isfinite(size) else 0, abs(first), abs(second))
    exponents = (Decimal(str(n)).normalize().as_tuple().exponent for n in (first, second))
    digit = 10.0 ** min(map(int, exponents))
    return bool(abs(first - second) <= max(_NOISE * size, min(digit, _ROUNDING * size)) + 1e-6)


def shares_first_pass(other: Manifest, manifest: Manifest) -> bool:
    """Tell whether the other run's first pass is the one that this run would make."""
    return (
        all(other.get(key) == manifest.get(key) for key in ("id", "ga_mt_version", "systems"))
        and "first_pass_from" not in other
        and not changes(other | {"shard": manifest["shard"]}, manifest)
    )


def changes(old: Manifest, new: Manifest) -> list[str]:
    """In words, every difference that could change a result."""
    if old.get("command") != new.get("command"):
        return [f"command was {old.get('command')}, now {new.get('command')}"]
    settings = json.loads(json.dumps(_UNSET_SETTINGS | old["settings"]))
    inputs = dict.fromkeys(new["inputs"], digest(())) | old["inputs"]
    old = old | {"settings": settings, "inputs": inputs}
    keys = [key for key in ("languages", "shard") if old[key] != new[key]]
    found = [f"{key} was {old[key]}, now {new[key]}" for key in keys]
    if old.get("migrated_from") != new.get("migrated_from"):
        earlier = old if "migrated_from" in old else new
        found.append(f"release {earlier['ga_mt_version']} began it")
    found += [f"the {role} input changed" for role, *_ in _differences("inputs", old, new)]
    for kind in ("setting", "option"):
        for name, before, now in _differences(f"{kind}s", old, new):
            if name not in _FREE_SETTINGS:
                found.append(f"{kind} {name} was {json.dumps(before)}, now {json.dumps(now)}")
    found += [f"the code of {name} changed" for name, *_ in _differences("operators", old, new)]
    before, now = old.get("search_version"), new.get("search_version")
    if before and now and before != now:
        found.append(f"the search changed between releases (version {before}, now {now})")
    passes = [run["first_pass"] for run in (old, new) if "first_pass" in run]
    if len(passes) == 2 and not differs_by_noise(*passes):
        found.append("the first pass had another result")
    for name, before, now in _differences("models", old, new):
        found.append(f"model {name} was at revision {before[:8]}, now {now[:8]}")
    return found


def _differences(key: str, old: Manifest, new: Manifest) -> list[tuple[str, Any, Any]]:
    """Each name that both have under the key with different values, and those values."""
    before = old.get(key, {})
    return [(n, before[n], now) for n, now in new.get(key, {}).items() if before.get(n, now) != now]


def binding_settings(manifest: Manifest) -> list[tuple[str, Any]]:
    """Those that can change a result."""
    return sorted(item for item in manifest["settings"].items() if item[0] not in _FREE_SETTINGS)


def _attack_fields(manifest: Manifest) -> dict[str, object]:
    settings = manifest["settings"]
    if settings.get("pairs", "free") != "free":
        return {"against": f"{settings['pairs']}-pairs"}
    if settings.get("universal"):
        return {"against": f"universal-{settings['universal']}", "budget": settings["budget"]}
    return {
        "against": f"{manifest['roles'][1]}=-{settings['held_out_weight']:g}",
        "margins": f"{settings['target_margin']:g},{settings['held_out_margin']:g}",
        "pop": settings["population"],
        "gen": settings["generations"],
    }


def _translation_fields(manifest: Manifest) -> dict[str, object]:
    settings = manifest["settings"]
    # The floor only stands in front of neural metrics and plug-ins.
    families = (FAMILIES.get(name.strip().lower()) for name in settings["fitness"])
    has_floor = any(family is None or family.network for family in families)
    own: dict[str, Any] = _UNSET_SETTINGS | (settings if settings["generations"] else {})
    mutations = (f"{short_name(name)}={weight:g}" for name, weight in own["mutations"].items())
    return {
        "trust": manifest.get("trust") or settings["trust"] or "",
        "judge": manifest.get("options", {}).get("system judge") or "",
        "floor": str(settings["floor"]).lower() if has_floor else "",
        "ops": settings["operators"] if settings["generations"] else "",
        "mut": ",".join(mutations),
        "cx": "" if own["crossover"] == "auto" else short_name(own["crossover"] or "none"),
        "sel": "" if own["selection"] == "tournament" else short_name(own["selection"]),
        "code": digest(sorted(code.items()))[:8] if (code := manifest.get("operators")) else "",
        "pop": settings["population"] if settings["generations"] else "",
        "gen": settings["generations"],
    }


def run_signature(manifest: Manifest) -> str:
    """One line to cite, in the manner of sacrebleu. It spells out only what the run used. `data`
    covers the inputs' contents, dictionaries included, and `hash` the other settings."""
    settings = manifest["settings"]
    inputs = dict(manifest["inputs"])
    is_steered = manifest.get("first_pass", {}).get("judge", {}).get("uses_references")
    if manifest["command"] == "translate" and not is_steered:
        del inputs["references"]  # They only judge.
    fields = {
        "ga-mt": manifest["ga_mt_version"],
        "lang": manifest["languages"],
        "fit": ",".join(f"{name}={weight:g}" for name, weight in manifest["fitness"].items()),
        **(_attack_fields if manifest["command"] == "attack" else _translation_fields)(manifest),
        "seed": settings["seed"],
        "models": ",".join(f"{name}@{rev[:8]}" for name, rev in manifest["models"].items()),
        "data": digest(sorted(inputs.items()))[:8],
        "hash": digest(binding_settings(manifest))[:8],
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items() if value != "")
