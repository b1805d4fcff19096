"""Read the run folders of earlier releases as if this one had written them."""

from ga_mt.runner.manifest import FORMAT_VERSION, Manifest
from ga_mt.segment import Record
from ga_mt.version import VERSION

# These are the values that a preset has since given up, by release and preset.
_FORMER_DEFAULTS: dict[tuple[str, str], dict[str, object]] = {
    ("0.1.0", "consensus"): {"least_gain": 0.002},
    ("0.1.0", "light"): {
        "fitness": {"chrf": 0.4, "bleu": 0.4, "embedding-source": 0.2},
        "checker": None,
    },
    ("0.1.0", "comet"): {"floor": 0.05, "checker": None, "trust": None},
}
_FORMER_ERROR_SEARCH: dict[str, object] = {
    "population": 3,
    "elite": 1,
    "patience": 10,
    "generations": 200,
}


def as_if_run_today(manifest: Manifest) -> Manifest:
    """Leave out what the same command would now record differently, unasked by the user."""
    settings = manifest["settings"]
    is_old = manifest["ga_mt_version"] != VERSION
    former = _FORMER_DEFAULTS.get((manifest["ga_mt_version"], settings["preset"]), {})
    if is_old and settings.get("pairs", "free") != "free":
        former = _FORMER_ERROR_SEARCH
    kept = {n: value for n, value in settings.items() if n not in former or former[n] != value}
    # Earlier releases searched without the ids that a source file holds.
    inputs = {"document ids": None} | manifest["inputs"]
    today = {"search_version": None, "settings": kept, "inputs": inputs}
    return manifest | today | ({"options": {}} if is_old else {})


def migrate_manifest(manifest: Manifest) -> Manifest:
    if manifest["format_version"] == 1 and manifest.get("command") == "translate":
        settings = manifest["settings"]
        searches = settings["generations"] and settings["operators"] == "aligned"
        manifest = manifest | {
            "search_version": 1 if searches else None,
            "settings": {"checker": None, "trust": None} | settings,
            "options": {"left out": []},
        }
    if manifest["settings"].get("pairs", "free") != "free":
        manifest = {"search_version": 1} | manifest
    is_served = manifest["settings"].get("server") and manifest["settings"].get("model")
    if is_served and manifest["format_version"] == 2:
        options = manifest.get("options", {}) | {"cut-offs": "also the server's own"}
        manifest = manifest | {"options": options}
    has_trusted = manifest.get("trust") or "quality" in manifest["inputs"]
    if manifest.get("command") == "translate" and not has_trusted:
        # Release 0.2.0 recorded a trust that it had ignored.
        manifest = manifest | {"settings": manifest["settings"] | {"trust": None}}
    return manifest | {"format_version": FORMAT_VERSION}


def migrate_record(record: Record, manifest: Manifest) -> Record:
    """Migrate a translation's or an attack's record. In format 1, a repair showed only in the
    fitness of the unrepaired text, which had been lowered by 1."""
    if "repaired" in record:
        return record
    first, *later = record.get("fitness_by_generation") or [0.0]
    may_repair = manifest["command"] == "translate" and (
        manifest["settings"]["guards"] or record.get("glossary")
    )
    is_repaired = bool(may_repair and later and later[0] - first > 1 - 1e-9)
    edits = [edit | {"group": at} for at, edit in enumerate(record.get("edits", ()))]
    record = record | {"edits": edits, "repaired": is_repaired}
    if is_repaired:
        record |= {"reranked_fitness": first + 1, "fitness_by_generation": [first + 1, *later]}
    return record
