"""Tell whether a line of `segments.jsonl` is a whole record of this run."""

import dataclasses
from collections.abc import Container
from typing import Any

from ga_mt.runner.manifest import Manifest, binding_settings, digest
from ga_mt.segment import Record, Result

RESULT_COMMANDS = ("translate", "attack")
"""Their records are `Result`s."""
STAMP = "check"

_KINDS = {"str": str, "int": int, "list": list, "dict": dict}
_FIELDS = {
    field.name: _KINDS.get(getattr(field.type, "__name__", ""), object)
    for field in dataclasses.fields(Result)
}
_ALWAYS = ("index", "source", "output")
"""The records of an earlier release may lack any other field."""


def run_id(manifest: Manifest) -> str:
    """The same for every shard of a run."""
    parts = [sorted(manifest[key].items()) for key in ("inputs", "models")]
    facts = manifest["command"], manifest["languages"], *parts, binding_settings(manifest)
    return digest(facts)[:12]


def _stamp(record: Record, run: str) -> str:
    keys = sorted(record.keys() - {STAMP})
    return digest([run, record["index"], record.get("source"), keys])[:8]


def stamped(record: Record, run: str | None) -> Record:
    """A folder of format 1 has no id, and its records no stamp."""
    return record | {STAMP: _stamp(record, run)} if run else record


def fault_of(record: Any, manifest: Manifest, indices: Container[int]) -> str | None:
    """`indices` are the segments that the run's folder is for."""
    if not isinstance(record, dict):
        return "damaged"
    holds_results = manifest["command"] in RESULT_COMMANDS
    fields = _FIELDS if holds_results else {"index": int}
    for key, kind in fields.items():
        if key not in record and (key in _ALWAYS or "migrated_from" not in manifest):
            return f'damaged, as it has no "{key}"'
        if key in record and not isinstance(record[key], kind):
            return f'damaged, as its "{key}" is of the wrong kind'
    if holds_results and (unknown := record.keys() - {STAMP, *fields}):
        return f'damaged, as it has an unknown key "{min(unknown)}"'
    if record["index"] not in indices:
        return f"index {record['index']} is not one of this run's"
    if (run := manifest.get("id")) and record.get(STAMP) != _stamp(record, run):
        return "it is from another run, or its index, source or keys were changed"
    return None
