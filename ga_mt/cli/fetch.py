"""`ga-mt fetch`."""

import argparse
import sys

from ga_mt.cli import options
from ga_mt.settings import TOPICS

_NAMING_MODELS = ("model", "fitness", "held_out", "trust", "veto", "checker", "lm", "source_lm")


def _add_fetch(parser: options.CommandParser) -> None:
    options.add_languages(parser.files)
    options.add_config(parser)
    options.add_settings(parser, (*_NAMING_MODELS, "replace_model"), TOPICS[0])
    options.add_metrics(parser.groups[TOPICS[0]], required=False)


def _fetch(arguments: argparse.Namespace) -> None:
    from ga_mt.api.fetching import fetch

    settings = options.settings_from(arguments)
    revisions = fetch(arguments.languages, settings=settings, metrics=arguments.metrics)
    for name, revision in revisions.items():
        print(f"{name}\t{revision}")
    if not settings.model:
        print("ga-mt: a run that samples also needs its --model fetched", file=sys.stderr)


FETCH = options.Command(
    "fetch",
    "Download the models of a preset, for a run on a node with no network.",
    "-l en-de",
    "-l en-de --preset light --model google-t5/t5-small",
    _add_fetch,
    _fetch,
)
