"""The run's output file in pieces, from which the page builds it without the rejected edits."""

import uuid
from collections.abc import Iterable
from typing import Any

from ga_mt.formats.layout import Layout
from ga_mt.segment import Result


def file_pieces(results: Iterable[Result], layout: Layout) -> dict[str, Any]:
    """`fixed` has the text before, between and after the `edits`, each [key, old, new]."""
    gap, edits, outputs = uuid.uuid4().hex, [], []
    for result in results:
        kept, position = [], 0
        for edit in result.edits:
            kept.append(result.output[position : edit["start"]])
            position = edit["end"]
            texts = map(layout.escape_inside, (edit["old"], edit["new"]))
            edits.append([edit_key(result, edit["group"]), *texts])
        outputs.append(gap.join([*kept, result.output[position:]]))
    return {"fixed": "".join(layout.fill(outputs)).split(gap), "edits": edits}


def edit_key(result: Result, group: int) -> str:
    return f"{result.index + 1}.{group + 1}"
