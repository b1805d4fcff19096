"""The pairs that an attack tried. Its target's failures alone are no fair test of others."""

import logging
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from ga_mt.adversarial.errors import Error
from ga_mt.analysis.challenge_set import aces_row, score_columns
from ga_mt.formats.aces import texts_of
from ga_mt.formats.training_data import Row
from ga_mt.metrics.base import Traits
from ga_mt.runner.manifest import Manifest
from ga_mt.segment import Result
from ga_mt.settings.error_kinds import KINDS

_LOG = logging.getLogger("ga_mt")


def tried_pairs(results: Iterable[Result], manifest: Manifest) -> Iterator[dict[str, Any]]:
    """Yield rows in ACES's columns. A score that the run did not need is blank."""
    traits, is_old = manifest.get("metrics", {}), False
    for result in results:
        if not (attack := result.attack):
            continue
        is_old |= "tried" not in attack
        tried = attack["tried"] if "tried" in attack else _from_profile(result, traits)
        by_text = {own["text"]: own for own in tried}
        if attack["success"]:
            scores = {name: own["bad"] for name, own in attack["scores"].items()}
            own = by_text.setdefault(result.output, {"random": False})
            by_text[result.output] = own | {"kind": attack["labels"][0], "scores": scores}
        for text, own in by_text.items():
            if not (row := aces_row(result, True, kind=own["kind"], text=text))["phenomena"]:
                continue
            is_success = attack["success"] and text == result.output
            row |= {"kind": own["kind"], "random": int(own["random"]), "success": int(is_success)}
            for name in manifest["roles"]:
                row |= {f"{name}-good": "", f"{name}-bad": ""}
                if name in own["scores"]:
                    both = attack["scores"][name] | {"bad": own["scores"][name]}
                    row |= score_columns(name, traits, both)
            yield row
    if is_old:
        _LOG.warning(
            "this run of ga-mt %s kept only its successes and its profile's errors, if it has a "
            "profile; attack again with --overwrite to export the other pairs",
            manifest["ga_mt_version"],
        )


def balanced(rows: Iterable[Row], count: int, settings: dict[str, Any]) -> Iterator[Row]:
    """Draw `count` distinct random errors of each kind. A larger count keeps those of a smaller."""
    drawn = list({tuple(texts_of(row)): row for row in rows if row["random"]}.values())
    random.Random(settings["seed"]).shuffle(drawn)
    kinds = KINDS[settings.get("pairs", "free")]
    found = Counter(dict.fromkeys([settings["kind"]] if settings.get("kind") else kinds, 0))
    found.update(row["kind"] for row in drawn)
    if short := ", ".join(f"{kind} {n}" for kind, n in found.items() if n < count):
        _LOG.warning("these kinds have fewer than %d random pairs: %s", count, short)
    return (row for kind in found for row in [r for r in drawn if r["kind"] == kind][:count])


def _from_profile(result: Result, traits: dict[str, Any]) -> list[dict[str, Any]]:
    """Earlier releases kept only a random error and the worst of each kind, with their gains."""
    tried: dict[str, dict[str, Any]] = {}
    for name, kinds in result.attack.get("profile", {}).items():
        good = result.attack["scores"][name]["good"]
        for kind, both in kinds.items():
            for which in ("random", "worst"):
                text = Error.from_record(kind, result.reranked, both[which]).text
                new = {"kind": kind, "text": text, "random": which == "random", "scores": {}}
                score = good + both[which]["gain"] / Traits(**traits[name]).to_fitness
                tried.setdefault(text, new)["scores"][name] = score
    return list(tried.values())
