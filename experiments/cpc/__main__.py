"""Fine-tune a translation model with cross-entropy plus contrastive predictive coding."""

import argparse
import logging
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from experiments.cpc.objective import Objective
from experiments.cpc.training import Recipe, train
from ga_mt.errors import GaMtError


def _at_least(least: float, kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        value: float = kind(text)
        if not least <= value < math.inf:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return value

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m experiments.cpc", description=__doc__)
    add, count, amount = parser.add_argument, _at_least(1, int), _at_least(0, float)
    add("--model", required=True, metavar="NAME", help="an encoder-decoder: hub name or folder")
    add("--data", required=True, type=Path, metavar="DIR", help="with train.en and train.de")
    add("-l", "--languages", required=True, metavar="en-de", help="as the files' names end")
    add("--steps", required=True, type=count, metavar="N")
    add("--out", required=True, type=Path, metavar="DIR", help="resumes if it was started")
    add("--prompt", help="the model's input, as for ga-mt translate")
    add("--offsets", type=count, nargs="+", default=Objective.offsets, help="(default: 1 2 4)")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto", help="(default: auto)")
    for flag, kind, default, meaning in (
        ("--weight", amount, Objective.weight, "of InfoNCE; 0 is the baseline"),
        ("--layer", int, Objective.layer, "of the decoder; 1 is the first and -1 the last"),
        ("--span", count, Objective.span, "future states that are averaged into one target"),
        ("--batch-size", count, Recipe.batch_size, "pairs in a step, which give the negatives"),
        ("--learning-rate", amount, Recipe.learning_rate, "at its peak"),
        ("--seed", _at_least(0, int), Recipe.seed, "of the data's order and of dropout"),
        ("--save-every", count, 200, "steps between checkpoints"),
    ):
        add(flag, type=kind, default=default, help=f"{meaning} (default: %(default)s)")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    given = _parser().parse_args(argv)
    recipe = Recipe(
        given.model,
        given.languages,
        given.steps,
        Objective(given.weight, tuple(sorted(set(given.offsets))), given.layer, given.span),
        given.batch_size,
        given.learning_rate,
        given.seed,
        given.prompt,
    )
    try:
        train(recipe, given.data, given.out, given.device, given.save_every)
    except GaMtError as error:
        print(f"cpc: error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("cpc: stopped; the same command goes on from the last checkpoint", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    logging.basicConfig(format="cpc: %(message)s")
    sys.exit(main())
