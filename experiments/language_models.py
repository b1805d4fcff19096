"""What the surprisal studies share."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ga_mt import Settings
from ga_mt.information.masked import MaskedLanguageModel
from ga_mt.information.surprisal import LanguageModel, surprisal_model
from ga_mt.languages import Language, LanguagePair
from ga_mt.model_loader import ModelLoader

GPT2 = "openai-community/gpt2"
ENGLISH = Language.parse("en")

Floats = NDArray[np.float64]
SurprisalModel = LanguageModel | MaskedLanguageModel


def language_model(name: str) -> SurprisalModel:
    return surprisal_model(name, ModelLoader(LanguagePair(ENGLISH, ENGLISH), Settings()))


def read_tsv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def cross_validated_r2(features: Floats, target: Floats, folds: NDArray[np.int64]) -> float:
    """Of a linear regression, with each fold predicted from the others."""
    design = np.column_stack([np.ones(len(target)), features])
    errors = np.empty(len(target))
    for fold in np.unique(folds):
        held = folds == fold
        weights = np.linalg.lstsq(design[~held], target[~held], rcond=None)[0]
        errors[held] = target[held] - design[held] @ weights
    return float(1 - np.mean(errors**2) / target.var())
