"""A reader's labels of outputs. They are kept by a hash of the item, and without its text."""

import hashlib
from collections.abc import Sequence
from pathlib import Path


def read_table(path: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in path.read_text("utf-8").splitlines() if line)


def labels_of(items: Sequence[str], stored: Path, sheet: Path) -> list[str] | None:
    """Each item's label. If some have none, they are written to the `sheet`, and a later run takes
    the reader's answers from the `.tsv` file of the same name."""
    keys = [hashlib.sha256(item.encode()).hexdigest()[:10] for item in items]
    labels: dict[str, str] = {}
    for path in filter(Path.exists, (stored, sheet.with_suffix(".tsv"))):
        labels |= read_table(path)
    if lacking := {key: item for key, item in zip(keys, items, strict=True) if key not in labels}:
        sheet.write_text("".join(f"## {k}\n{lacking[k]}\n\n" for k in sorted(lacking)), "utf-8")
        print(f"{len(lacking)} items in {sheet} need labels")
        return None
    stored.write_text("".join(f"{key}\t{labels[key]}\n" for key in sorted(set(keys))))
    return [labels[key] for key in keys]
