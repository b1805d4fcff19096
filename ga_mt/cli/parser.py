"""All the commands, in one parser."""

import argparse

from ga_mt.cli import attack, export, information, runs, sample, score, table, train, translate
from ga_mt.cli.options import CommandParser
from ga_mt.version import VERSION

COMMANDS = (
    translate.TRANSLATE,
    score.SCORE,
    table.TABLE,
    runs.REPORT,
    export.EXPORT,
    translate.TUNE,
    runs.MERGE,
    attack.ATTACK,
    attack.CHALLENGE,
    attack.REVIEW,
    sample.SAMPLE,
    information.SURPRISAL,
    information.COMPARE,
    sample.ENTROPY,
    train.TRAIN,
    translate.FETCH,
)


def build_parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="ga-mt",
        description="A genetic-algorithm decoder for machine translation.",
        epilog="ga-mt COMMAND --help lists a command's flags, and ends with an example.",
    )
    parser.add_argument("--version", action="version", version=f"ga-mt {VERSION}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", parser_class=CommandParser
    )
    for command in COMMANDS:
        own = commands.add_parser(
            command.name,
            help=command.summary,
            description=command.summary,
            usage=f"%(prog)s {command.required} [options]",
            epilog=f"example:\n  ga-mt {command.name} {command.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # A new flag would break the scripts that used an abbreviation.
        )
        command.add_arguments(own)
        own.set_defaults(execute=command.run)
    return parser
