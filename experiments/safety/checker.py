"""The checker beside that of the last release, which masked one token at a time in float32.

Both read the edits that are labelled as adding or fixing an error: those of WMT24 en-cs and en-ja
in `more-ratings/edits-model-labelled.jsonl.gz`, and those of `consensus` in [edits](#edits). All
the labels are model-labelled. The way of masking was chosen among three on the first set.
"""

import json
from argparse import Namespace
from pathlib import Path

from experiments.labels import labels_of
from experiments.measuring import RELEASE, last_release, run_module
from experiments.reporting import table, write_results
from experiments.safety.edits import sampled_edits
from ga_mt.text.decoding import read_lines

KINDS = {"damaged": "adds an error", "fixed": "fixes an error"}


def measure(arguments: Namespace) -> None:
    lines = read_lines(arguments.data / "more-ratings" / "edits-model-labelled.jsonl.gz")
    rows = [row for row in map(json.loads, lines) if row["label"] in KINDS]
    edits = [("en-cs and en-ja", KINDS[r["label"]], (r["before"], r["after"])) for r in rows]
    own, work = sampled_edits(arguments, "consensus"), arguments.work
    stored = work / "checker-labels.tsv"
    stored.write_bytes(Path(__file__).with_name("labels.tsv").read_bytes())
    answers = labels_of([edit.item for edit in own], stored, work / "checker-sheet.md")
    if not answers:
        return
    labelled = zip(own, answers, strict=True)
    edits += [("`edits`", e.label(a), e.texts) for e, a in labelled if e.label(a) in KINDS.values()]
    (asked := work / "checker.json").write_text(json.dumps([texts for *_, texts in edits]))
    columns = []
    for package in (last_release(work), None):
        run_module("experiments.safety.run_checker", asked, log=work / "passed", package=package)
        columns.append(json.loads((work / "passed").read_text()))
    found = []
    for kind in sorted({edit[:2] for edit in edits}):
        places = [at for at, edit in enumerate(edits) if edit[:2] == kind]
        found.append([*kind, len(places), *(sum(own[at] for at in places) for own in columns)])
    headers = ["set", "label", "edits", f"passed by {RELEASE}", "passed now"]
    write_results(__file__, __doc__, table(headers, found))
