"""`run.json`: what a run's results depend on."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ga_mt.errors import InputError
from ga_mt.metrics.registry import FAMILIES
from ga_mt.settings import MACHINE_SETTINGS

FORMAT_VERSION = 2

Manifest = dict[str, Any]

# Files count by their content, under "inputs".
_FREE_SETTINGS = MACHINE_SETTINGS | {"preset", "dictionary", "wordlist", "glossary"}


def digest(items: Iterable[object]) -> str:
    sha = hashlib.sha256()
    for item in items:
        sha.update(json.dumps(item).encode())
    return sha.hexdigest()


# These are the defaults for the settings and inputs that older manifests lack.
_UNSET_SETTINGS = {
    **{"temperature": 1.0, "min_p": 0.0, "pairs": "free"},
    **{"mutations": {}, "crossover": "one-point", "selection": "tournament", "mutation_rate": 1.0},
}
_UNSET_INPUTS = {"documents": digest(()), "document ids": digest(())}


@dataclass(frozen=True, order=True)
class Shard:
    """One of N interleaved parts of a test set."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        """0/N is another name for N/N, so that job arrays may count from 0 or from 1."""
        match = re.fullmatch(r"(\d+)/(\d+)", str(text or "1/1"))
        if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
            raise InputError(f"shard {text}: write I/N, with I from 1 to N")
        return cls(int(match[1]) or int(match[2]), int(match[2]))

    def indices(self, segments: int) -> range:
        """Every Nth segment, so that a hard document is spread over all the jobs."""
        return range(self.number - 1, segments, self.count)

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


def changes(old: Manifest, new: Manifest) -> list[str]:
    """In words, every difference that could change a result."""
    if old.get("command") != new.get("command"):
        return [f"command was {old.get('command')}, now {new.get('command')}"]
    settings = _UNSET_SETTINGS | old["settings"]
    found = [
        f"{key} was {old.get(key)}, now {new.get(key)}"
        for key in ("languages", "shard")
        if old.get(key) != new.get(key)
    ]
    found += [
        f"the {role} input changed"
        for role, now in new["inputs"].items()
        if (_UNSET_INPUTS | old["inputs"]).get(role, now) not in (now, None)
    ]
    found += [
        f"setting {name} was {json.dumps(settings[name])}, now {json.dumps(value)}"
        for name, value in new["settings"].items()
        if name not in _FREE_SETTINGS and settings.get(name, value) != value
    ]
    found += [
        f"option {name} was {json.dumps(before)}, now {json.dumps(value)}"
        for name, value in new.get("options", {}).items()
        if (before := old.get("options", {}).get(name, value)) != value
    ]
    found += [
        f"the code of {name} changed"
        for name, revision in new.get("operators", {}).items()
        if old.get("operators", {}).get(name, revision) != revision
    ]
    before, now = old.get("search_version"), new.get("search_version")
    if before and now and before != now:
        found.append(f"the search changed between releases (version {before}, now {now})")
    if "first_pass" in old and new.get("first_pass", old["first_pass"]) != old["first_pass"]:
        found.append("the first pass had another result")
    found += [
        f"model {name} was at revision {old['models'][name][:8]}, now {revision[:8]}"
        for name, revision in new["models"].items()
        if old["models"].get(name, revision) != revision
    ]
    return found


def binding_settings(manifest: Manifest) -> list[tuple[str, Any]]:
    """Those that can change a result."""
    return sorted(item for item in manifest["settings"].items() if item[0] not in _FREE_SETTINGS)


def _attack_fields(manifest: Manifest) -> dict[str, object]:
    settings = manifest["settings"]
    if settings.get("pairs", "free") != "free":
        return {"against": f"{settings['pairs']}-pairs"}
    return {
        "against": f"{manifest['roles'][1]}=-{settings['held_out_weight']:g}",
        "margins": f"{settings['target_margin']:g},{settings['held_out_margin']:g}",
        "pop": settings["population"],
        "gen": settings["generations"],
    }


def _translation_fields(manifest: Manifest) -> dict[str, object]:
    settings = manifest["settings"]
    # The floor only stands in front of neural metrics and plug-ins.
    families = (FAMILIES.get(name.strip().lower()) for name in manifest["fitness"])
    has_floor = any(family is None or family.network for family in families)
    own: dict[str, Any] = _UNSET_SETTINGS | (settings if settings["generations"] else {})
    return {
        "trust": manifest.get("trust") or settings["trust"] or "",
        "floor": str(settings["floor"]).lower() if has_floor else "",
        "ops": settings["operators"] if settings["generations"] else "",
        "mut": ",".join(f"{name}={weight:g}" for name, weight in own["mutations"].items()),
        "cx": "" if own["crossover"] == "one-point" else own["crossover"] or "none",
        "sel": "" if own["selection"] == "tournament" else own["selection"],
        "code": digest(sorted(code.items()))[:8] if (code := manifest.get("operators")) else "",
        "pop": settings["population"] if settings["generations"] else "",
        "gen": settings["generations"],
    }


def run_signature(manifest: Manifest) -> str:
    """One line to cite, in the manner of sacrebleu. It spells out only what the run used. `data`
    covers the inputs' contents, dictionaries included, and `hash` the other settings."""
    settings = manifest["settings"]
    inputs = dict(manifest["inputs"])
    if manifest["command"] == "translate":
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
