"""`ga-mt train`."""

import argparse
import sys

from ga_mt.cli import options
from ga_mt.settings import TOPICS
from ga_mt.training import TrainingOptions

_METAVARS = {"weight": "X", "learning_rate": "X", "prompt": "TEXT", "device": "NAME"}


def _add_train(parser: options.CommandParser) -> None:
    add = parser.files.add_argument
    add("--model", required=True, help="an encoder-decoder: a hub name or a folder (required)")
    add("--data", required=True, metavar="DIR", help="holds train.en and train.de (required)")
    options.add_languages(parser.files)
    add("-o", "--out", required=True, metavar="DIR", help="for the trained model (required)")
    for name, field in TrainingOptions.model_fields.items():
        default = " ".join(map(str, field.default)) if name == "offsets" else field.default
        note = "required" if field.is_required() else f"default: {default}"
        parser.groups[TOPICS[0]].add_argument(
            f"--{name.replace('_', '-')}",
            required=field.is_required(),
            nargs="+" if name == "offsets" else None,
            default=argparse.SUPPRESS,
            metavar=_METAVARS.get(name, "N"),
            help=field.description if default is None else f"{field.description} ({note})",
        )


def _train(arguments: argparse.Namespace) -> None:
    from ga_mt.api.training import train

    names = ("data", "languages", "model", "out", *TrainingOptions.model_fields)
    given = {name: value for name, value in vars(arguments).items() if name in names}
    print(f"ga-mt: the trained model is in {train(**given, progress=True)}", file=sys.stderr)


TRAIN = options.Command(
    "train",
    "Fine-tune a translation model with contrastive predictive coding.",
    "--model MODEL --data DIR -l en-de --steps N -o DIR",
    "--model google-t5/t5-small --data multi30k -l en-de --steps 3000 -o t5-cpc",
    _add_train,
    _train,
)
