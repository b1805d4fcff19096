"""Surprisal and reading times.

Mean self-paced reading times of the 10,256 words of Natural Stories (Futrell et al., 2021), against
GPT-2's surprisal with the whole story as context. The baseline has the length and unigram surprisal
of a word and of the two before it, since effects spill over. R² is for stories left out in turn.
Jon (2024) reports that surprisal predicts reading times, and gives no figure.
"""

from argparse import Namespace
from itertools import groupby

import numpy as np

from experiments.language_models import (
    ENGLISH,
    GPT2,
    cross_validated_r2,
    language_model,
    read_tsv,
)
from experiments.reporting import table, write_results
from ga_mt.information.uniformity import unigram_surprisals

SPILLOVER = 2


def measure(arguments: Namespace) -> None:
    rows = read_tsv(arguments.data / "reading-times/natural_stories.tsv")
    model, blocks = language_model(GPT2), []
    for story, group in groupby(rows, lambda row: int(row["story"])):
        words, times = zip(*((row["word"], float(row["mean_rt"])) for row in group), strict=True)
        [profile] = model.profiles([" ".join(words)])
        own = np.array([list(map(len, words)), unigram_surprisals(words, ENGLISH), profile.bits]).T
        lagged = [own[SPILLOVER - lag : len(own) - lag] for lag in range(SPILLOVER + 1)]
        outcome = np.array([times[SPILLOVER:], [story] * len(lagged[0])]).T
        blocks.append(np.hstack([outcome, *lagged]))
    data = np.vstack(blocks)
    target, stories, features = data[:, 0], data[:, 1].astype(np.int64), data[:, 2:]
    is_surprisal = np.arange(features.shape[1]) % 3 == 2
    design = np.column_stack([features, np.ones(len(target))])
    weights = np.linalg.lstsq(design, target, rcond=None)[0]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * np.var(target - design @ weights))
    fits = [
        ("length and frequency", cross_validated_r2(features[:, ~is_surprisal], target, stories)),
        ("and surprisal", cross_validated_r2(features, target, stories)),
    ]
    names = "this word", "the word before", "two words before"
    slopes = list(zip(names, weights[2::3], errors[2::3], strict=True))
    write_results(
        __file__,
        __doc__,
        table(["predictors", "cross-validated R²"], fits, 3),
        table(["surprisal of", "ms per bit", "standard error"], slopes),
    )
