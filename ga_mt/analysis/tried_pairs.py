"""The pairs that an attack tried. Its target's failures alone are no fair test of others."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from ga_mt.adversarial.errors import aces_label
from ga_mt.analysis.weakness_profile import recorded_error
from ga_mt.formats.aces import COLUMNS, score_columns
from ga_mt.metrics.base import Traits
from ga_mt.runner.manifest import Manifest
from ga_mt.segment import Result


def tried_pairs(results: Iterable[Result], manifest: Manifest) -> Iterator[dict[str, Any]]:
    """Yield rows in ACES's columns. A score that the run did not need is blank."""
    traits = {name: Traits(**own) for name, own in manifest.get("metrics", {}).items()}
    is_old, failed = False, 0
    for result in results:
        failed += bool(result.failed)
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
            is_success = attack["success"] and text == result.output
            alone = attack.get("error", {}).get("alone", text) if is_success else text
            if not (label := aces_label(own["kind"], result.source, result.reranked, alone)):
                continue
            texts = result.source, result.reranked, text, "".join(result.references[:1]), label
            row: dict[str, Any] = dict(zip(COLUMNS, texts, strict=True))
            row |= {"kind": own["kind"], "random": int(own["random"]), "success": int(is_success)}
            for name in manifest["roles"]:
                row |= {f"{name}-good": "", f"{name}-bad": ""}
                if name in own["scores"]:
                    both = attack["scores"][name]["good"], own["scores"][name]
                    row |= score_columns(
                        name, *both, higher_is_better=traits[name].higher_is_better
                    )
            yield row
    log = logging.getLogger("ga_mt")
    if failed:
        log.warning("left out %d failed segment(s); the run's command tries them again", failed)
    if is_old:
        log.warning(
            "this run of ga-mt %s kept only its successes and its profile's errors, if it has a "
            "profile; attack again with --overwrite to export the other pairs",
            manifest["ga_mt_version"],
        )


def _from_profile(result: Result, traits: dict[str, Traits]) -> list[dict[str, Any]]:
    """Earlier releases kept only a random error and the worst of each kind, with their gains."""
    tried: dict[str, dict[str, Any]] = {}
    for name, kinds in result.attack.get("profile", {}).items():
        good = result.attack["scores"][name]["good"]
        for kind, both in kinds.items():
            for which in ("random", "worst"):
                text = recorded_error(kind, result.reranked, both[which]).text
                new = {"kind": kind, "text": text, "random": which == "random", "scores": {}}
                score = good + both[which]["gain"] / traits[name].to_fitness
                tried.setdefault(text, new)["scores"][name] = score
    return list(tried.values())
