"""`ga-mt train`."""

import sys
from argparse import Namespace

from ga_mt.api.training import train
from ga_mt.training import TrainingOptions


def run_train(arguments: Namespace) -> None:
    names = ("data", "languages", "model", "out", *TrainingOptions.model_fields)
    given = {name: value for name, value in vars(arguments).items() if name in names}
    print(f"ga-mt: the trained model is in {train(**given)}", file=sys.stderr)
