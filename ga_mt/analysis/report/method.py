"""A paragraph for a paper: those sentences of `method.txt` whose facts the run has recorded."""

from importlib.resources import files
from string import Template
from typing import Any

from ga_mt.runner.manifest import Manifest, digest
from ga_mt.settings import Settings


def has_input(manifest: Manifest, role: str) -> bool:
    return bool(manifest["inputs"][role] != digest([] for _ in range(manifest["segments"])))


def method_paragraph(manifest: Manifest, summary: dict[str, Any], voters: str) -> str:
    own, inputs, models = manifest["settings"], manifest["inputs"], manifest["models"]
    is_attack = manifest["command"] == "attack"
    judge, systems = manifest.get("first_pass", {}).get("judge", {}), manifest.get("systems")
    origins = [f"the outputs of {', '.join(systems)}" if systems else "given translations"]
    origins *= has_input(manifest, "candidates")
    if own["model"] or not (origins or is_attack):
        count, model = Settings.model_construct(**own).candidate_count, next(iter(models))
        origins.append(f"{count} a segment from {model}, by {own['strategy']} decoding")
    fitness = {} if is_attack else manifest["fitness"]
    searches = own["generations"] and summary.get("pairs", "free") == "free"
    held_out = [f"{n} (with {s['against']})" for n, s in summary.get("held_out", {}).items()]
    held_out += [f"corpus {name} (with references)" for name in summary.get("references", ())]
    facts = {"selection": "tournament", **manifest, **own, **summary} | {
        "translated": not is_attack and summary["segments"],
        "origins": " and ".join(origins),
        "left_out": ", ".join(manifest.get("options", {}).get("left out", ())),
        "weights": ", ".join(f"{name}={w:g}" for name, w in own["system_weights"].items()),
        "trust": manifest.get("trust") or ("quality" in inputs and "the given scores"),
        "judge": judge.get("name"),
        "judged": judge.get("segments"),
        "ruling": "set the standings" if judge.get("tells_apart") else "changed nothing",
        "judges_references": judge.get("uses_references") and "references",
        "fitness": " + ".join(f"{weight:g} {name}" for name, weight in fitness.items()),
        "voters": any(manifest["metrics"][name]["needs_references"] for name in fitness) and voters,
        "consistency": inputs.get("document ids", digest(())) != digest(()) and own["consistency"],
        "generations": searches and own["generations"],
        "lowered": searches and summary.get("held_out_metric"),
        "pairs": not searches and summary.get("pairs"),
        "lists": " and a ".join(n for n in ("dictionary", "glossary", "wordlist") if own[n]),
        "veto": searches and own["veto"],
        "held_out": ", ".join(held_out),
    }
    lines = map(Template, files(__package__).joinpath("method.txt").read_text("utf-8").splitlines())
    return " ".join(t.substitute(facts) for t in lines if all(map(facts.get, t.get_identifiers())))
