"""`run.json`: what a run's results depend on."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ga_mt.engine.plan import Plan
from ga_mt.segment import Segment
from ga_mt.settings import MACHINE_SETTINGS
from ga_mt.version import VERSION

FORMAT_VERSION = 1

Manifest = dict[str, Any]

# Files count by their content, under "inputs".
_FREE_SETTINGS = MACHINE_SETTINGS | {"preset", "dictionary", "wordlist", "glossary"}


def _hash(items: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(json.dumps(item).encode())
    return digest.hexdigest()


def describe_run(
    plan: Plan, segments: Sequence[Segment], wordlist: Sequence[str], models: Mapping[str, str]
) -> Manifest:
    weights = plan.settings.system_weights
    return {
        "format_version": FORMAT_VERSION,
        "ga_mt_version": VERSION,
        "command": "translate",
        "languages": str(plan.languages),
        "segments": len(segments),
        "settings": plan.settings.model_dump(mode="json"),
        "fitness": {spec.typed: weight for spec, weight in plan.fitness.items()},
        "inputs": {
            "source": _hash(segment.source for segment in segments),
            "candidates": _hash(
                [(c.text, c.logprob) for c in segment.candidates] for segment in segments
            ),
            "system weights": _hash(
                [weights.get(c.origin, 1) for c in segment.candidates]
                for segment in segments
                if weights
            ),
            "pseudo-references": _hash(segment.pseudo_references for segment in segments),
            "references": _hash(segment.references for segment in segments),
            "dictionary": _hash(
                [(o.source, o.targets) for o in segment.matches] for segment in segments
            ),
            "glossary": _hash(
                [(o.source, o.targets) for o in segment.terms] for segment in segments
            ),
            "wordlist": _hash([wordlist]),
        },
        "models": dict(models),
    }


def changes(old: Manifest, new: Manifest) -> list[str]:
    """In words, every difference that could change a result."""
    found = [
        f"{key} was {old.get(key)}, now {new.get(key)}"
        for key in ("command", "languages", "shard")
        if old.get(key) != new.get(key)
    ]
    found += [
        f"the {role} input changed"
        for role, digest in new["inputs"].items()
        if old["inputs"].get(role, digest) != digest
    ]
    found += [
        f"setting {name} was {json.dumps(old['settings'][name])}, now {json.dumps(value)}"
        for name, value in new["settings"].items()
        if name not in _FREE_SETTINGS and old["settings"].get(name, value) != value
    ]
    found += [
        f"model {name} was at revision {old['models'][name][:8]}, now {revision[:8]}"
        for name, revision in new["models"].items()
        if old["models"].get(name, revision) != revision
    ]
    return found


def _opposition(settings: Mapping[str, Any]) -> str:
    margins = f"{settings['target_margin']:g},{settings['held_out_margin']:g}"
    return f"{settings['held_out'][0]}=-{settings['held_out_weight']:g}|margins:{margins}"


def run_signature(manifest: Manifest) -> str:
    """One line to cite, in the manner of sacrebleu. The hash covers the settings not spelt out."""
    settings = manifest["settings"]
    binding = {name: value for name, value in settings.items() if name not in _FREE_SETTINGS}
    fields = {
        "ga-mt": manifest["ga_mt_version"],
        "lang": manifest["languages"],
        "fit": ",".join(f"{name}={weight:g}" for name, weight in manifest["fitness"].items()),
        "against": _opposition(settings) if manifest["command"] == "attack" else "",
        "floor": str(settings["floor"]).lower(),
        "ops": settings["operators"],
        "pop": settings["population"],
        "gen": settings["generations"],
        "seed": settings["seed"],
        "models": ",".join(f"{name}@{rev[:8]}" for name, rev in manifest["models"].items()),
        "hash": _hash(sorted(binding.items()))[:8],
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items() if value != "")
