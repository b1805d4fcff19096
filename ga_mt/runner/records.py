"""Tell whether a line of `segments.jsonl` is a whole record of this run."""

import dataclasses
from typing import Any

from ga_mt.runner.manifest import Manifest, binding_settings, digest, own_indices
from ga_mt.segment import Record, Result

RESULT_COMMANDS = ("translate", "attack")
"""Their records are `Result`s."""
STAMP = "check"

_KINDS = {"str": str, "int": int, "list": list, "dict": dict}
_FIELDS = {
    field.name: _KINDS.get(getattr(field.type, "__name__", ""), object)
    for field in dataclasses.fields(Result)
}
_ADDED_LATER = {
    "fixed_words",
    "reranked_from",
    "repaired",
    "system_counts",
    "generations",
    "front",
    "document",
    "choices",
    "nbest",
}
"""The records of an older release may lack these fields."""


def run_id(manifest: Manifest) -> str:
    """The same for every shard of a run."""
    parts = [sorted(manifest[key].items()) for key in ("inputs", "models")]
    return digest([manifest["command"], manifest["languages"], *parts, binding_settings(manifest)])[
        :12
    ]


def _stamp(record: Record, run: str) -> str:
    keys = sorted(record.keys() - {STAMP})
    return digest([run, record["index"], record.get("source"), keys])[:8]


def stamped(record: Record, run: str | None) -> Record:
    """A folder of format 1 has no id, and its records no stamp."""
    return record | {STAMP: _stamp(record, run)} if run else record


class RecordCheck:
    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._indices = set(own_indices(manifest))
        self._holds_results = manifest["command"] in RESULT_COMMANDS
        self._sources: dict[int, str] = {}

    def fault_of(self, record: Any) -> str | None:
        if not isinstance(record, dict):
            return "damaged"
        fields = _FIELDS if self._holds_results else {"index": int}
        for key, kind in fields.items():
            if key not in record and key not in _ADDED_LATER:
                return f'damaged, as it has no "{key}"'
            if key in record and not isinstance(record[key], kind):
                return f'damaged, as its "{key}" is of the wrong kind'
        if self._holds_results and (unknown := record.keys() - {STAMP, *fields}):
            return f'damaged, as it has an unknown key "{min(unknown)}"'
        index, run = record["index"], self._manifest.get("id")
        if index not in self._indices:
            return f"index {index} is not one of this run's"
        if run and record.get(STAMP) != _stamp(record, run):
            return "it is from another run, or its index, source or keys were changed"
        if self._holds_results and not run:
            source = self._sources.setdefault(index, record["source"])
            if source != record["source"]:
                return f"an earlier record has index {index} and another source"
        return None

    def has_right_sources(self) -> bool:
        """Without stamps, only a whole run can be told from another."""
        if not self._holds_results or len(self._sources) < self._manifest["segments"]:
            return True
        found = digest(self._sources[index] for index in sorted(self._indices))
        return bool(found == self._manifest["inputs"]["source"])
