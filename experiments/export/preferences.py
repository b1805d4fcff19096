"""Whether professional raters share the exported preferences.

Each set's systems are combined by `consensus`, with `--trust` on the QE scores that were published
with the ratings, and without trust. The ratings judge only existing candidates, so the runs stop at
reranking (`--generations 0`). Raters agree with a pair if its chosen text has the better MQM score,
and disagree if it has the worse; the other pairs are ties. The ratio's 95% interval is Wilson's.

The two default margins were set on WMT23 zh-en alone. The constants of `--trust` had been chosen on
both WMT23 sets.
"""

from argparse import Namespace
from pathlib import Path

from scipy.stats import binomtest

import ga_mt
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results

DEVELOPMENT = "wmt23-zh-en"
HEADERS = ["pairs a segment", "agree", "tie", "disagree", "ratio"]


def run_of(rated: RatedSet, estimator: str | None, work: Path) -> Path:
    folder = work / "export" / f"{rated.name}.{estimator}"
    if not (folder / "summary.json").exists():
        rated.translate(estimator, run_dir=folder, trust="given" if estimator else None)
    return folder


def agreement(rated: RatedSet, run: Path, margin: float = 1.0) -> list[object]:
    gaps, index = [], -1
    for row in ga_mt.export(run, "preferences", prompt="{source}", messages=True, margin=margin):
        # Rows come in the set's order, and a source may recur.
        index = next(
            at
            for at in range(index + 1, len(rated.rows))
            if rated.rows[at]["source"] == row["prompt"][0]["content"]
        )
        texts = (row[key][0]["content"] for key in ("chosen", "rejected"))
        chosen, rejected = (rated.rating(index, text) for text in texts)
        if chosen is not None and rejected is not None:  # A repaired text has no rating.
            gaps.append(chosen - rejected)
    agree, disagree = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    ratio = ""
    if disagree:
        shares = binomtest(agree, agree + disagree).proportion_ci(method="wilson")
        low, high = (share / (1 - share) for share in shares)
        ratio = f"{agree / disagree:.1f} ({low:.1f} to {high:.1f})"
    return [len(gaps) / len(rated.rows), agree, len(gaps) - agree - disagree, disagree, ratio]


def measure(arguments: Namespace) -> None:
    rows, margins = [], []
    for rated in (s for s in RatedSet.all_in(arguments.data) if "stored" in s.rows[0]):
        first = rated.rows[0]
        estimators = ["CometKiwi"] * ("quality" in first["candidates"][0]) + list(first["stored"])
        for estimator in (*estimators, None):
            run = run_of(rated, estimator, arguments.work)
            rows.append([rated.name, estimator or "none", *agreement(rated, run)])
            if rated.name == DEVELOPMENT and estimator in ("CometKiwi", None):
                tried = (0, 1, 2, 2.5) if estimator else (0, 0.5, 0.75, 1)
                margins += [[estimator or "none", m, *agreement(rated, run, m)] for m in tried]
    write_results(
        __file__,
        __doc__,
        table(["set", "trust", *HEADERS], rows),
        "### Other margins, on WMT23 zh-en",
        table(["trust", "`--margin`", *HEADERS], margins),
    )
