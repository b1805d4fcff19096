"""Uniformity and acceptability.

Figure 5 of Jon (2024), with GPT-2: every sixth sentence of CoLA's training set (Warstadt et al.;
labels by the linguists quoted) and every third of the BNC set (Lau et al.; crowd ratings). Each
cell is Pearson's r with acceptability, then the R² of a linear regression on the measure and the
sentence's length, over ten folds. The paper finds that SLOR correlates better, and predicts
slightly better, for k above 1. Only SL and SLOR have an exponent.
"""

from argparse import Namespace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from experiments.language_models import (
    ENGLISH,
    GPT2,
    cross_validated_r2,
    language_model,
    read_tsv,
)
from experiments.reporting import table, write_results
from ga_mt.analysis.comparison import measure_all

SETS = {"CoLA": ("cola_train.tsv", "label", 6), "BNC": ("bnc.tsv", "mean_rating", 3)}
EXPONENTS = (0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0)
Fits = dict[tuple[str, float | None], tuple[float, float]]


def study(path: Path, column: str, step: int) -> Fits:
    rows = [row for row in read_tsv(path)[::step] if len(row["sentence"].split()) > 1]
    profiles = language_model(GPT2).profiles([row["sentence"] for row in rows])
    ratings = np.array([float(row[column]) for row in rows])
    lengths, folds = [len(p.words) for p in profiles], np.arange(len(rows)) % 10
    fits: Fits = {}
    for exponent in EXPONENTS:
        measures = measure_all(profiles, ENGLISH, exponent)
        for name in measures[0]:
            values = np.array([row[name] for row in measures], dtype=float)
            r2 = cross_validated_r2(np.column_stack([values, lengths]), ratings, folds)
            key = name, exponent if name in ("sl", "slor") else None
            fits[key] = float(np.corrcoef(values, ratings)[0, 1]), r2
    return fits


def measure(arguments: Namespace) -> None:
    folder = arguments.data / "acceptability"
    found = {name: study(folder / file, key, step) for name, (file, key, step) in SETS.items()}
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
    for axis, (name, fits) in zip(axes, found.items(), strict=True):
        for measure in ("sl", "slor"):
            axis.plot(EXPONENTS, [-fits[measure, k][0] for k in EXPONENTS], ".-", label=measure)
        axis.set(title=name, xlabel="k", ylabel="−r with acceptability")
        axis.legend()
    figure.savefig(Path(__file__).with_name("figure5.png"), dpi=80)
    rows = [
        (key[0], f"{key[1] or '':}", *("{:+.3f}, {:.3f}".format(*f[key]) for f in found.values()))
        for key in sorted(found["CoLA"], key=lambda key: (key[0], key[1] or 0))
    ]
    picture = "![Correlation against the exponent](figure5.png)"
    write_results(__file__, __doc__, table(["measure", "k", *found], rows), picture)
