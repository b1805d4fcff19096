"""Read the run folders of earlier releases as if this one had written them."""

import re
from typing import Any

from ga_mt.metrics.registry import FAMILIES
from ga_mt.plugins import Reference, short_name
from ga_mt.redaction import hashed, map_texts, redacted
from ga_mt.runner.manifest import FORMAT_VERSION, Manifest
from ga_mt.segment import Record
from ga_mt.settings import plugin_texts, with_hashes

# What follows in a message came from a command or a server, which may have quoted a key.
_ANSWER = re.compile(r"(crashed with status|reported|wrote|answered HTTP|no chat completion)\b.*")


def as_if_run_today(manifest: Manifest) -> Manifest:
    """Leave out what matters only to a run that has segments left to do."""
    return {k: v for k, v in manifest.items() if k not in ("migrated_from", "search_version")}


def migrate_manifest(manifest: Manifest) -> Manifest:
    if manifest["format_version"] == FORMAT_VERSION:
        return manifest
    settings, texts = manifest["settings"], plugin_texts(manifest["settings"])
    if not (manifest.get("trust") or "quality" in manifest["inputs"]):
        settings = settings | {"trust": None}  # Release 0.2.0 recorded a trust that it had ignored.
    plugins = {text: short_name(text, texts, FAMILIES) for text in texts}
    plugins = {text: name for text, name in plugins.items() if Reference.parse(text).kind}
    targets = {Reference.parse(text).target: name for text, name in plugins.items()}
    manifest = manifest | {
        "format_version": FORMAT_VERSION,
        "migrated_from": manifest["format_version"],
        "settings": with_hashes(settings),
        "models": {targets.get(name, name): code for name, code in manifest["models"].items()},
        # A command may hold a key, so it is found in the records by its length and hash.
        "former_names": [
            [len(spelling), hashed(spelling), plugins[text]]
            for text in sorted(plugins, key=len, reverse=True)
            if Reference.parse(text).kind == "command"
            for spelling in {text.strip(), redacted(text.strip())}
        ],
    }
    return with_short_names(manifest, manifest)


def with_short_names(value: dict[str, Any], manifest: Manifest) -> dict[str, Any]:
    """Before format 4, a command was its metric's name, arguments and all."""

    def rename(text: str) -> str:
        for at in reversed([found.start() for found in re.finditer("(?i)command:", text)]):
            for length, code, name in manifest["former_names"]:
                if hashed(text[at : at + length]) == code:
                    text = text[:at] + name + text[at + length :]
        return text

    return dict(map_texts(rename, value)) if manifest.get("former_names") else value


def migrate_record(record: Record, manifest: Manifest) -> Record:
    """Migrate a translation's or an attack's record. In format 1, a repair showed only in the
    fitness of the unrepaired text, which had been lowered by 1."""
    if "migrated_from" not in manifest:
        return record
    record = with_short_names(record, manifest)
    if manifest["former_names"] or manifest["settings"].get("extra_body"):
        for key in ("failed", "warnings"):
            record[key] = map_texts(lambda text: _ANSWER.sub(r"\1 ***", text), record[key])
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
