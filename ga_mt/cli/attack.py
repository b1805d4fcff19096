"""`ga-mt attack`, which writes a challenge set, and `ga-mt challenge`, which scores one."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, Outputs, run_and_write
from ga_mt.formats.output import write_whole
from ga_mt.settings import TOPICS, AttackSettings, Settings, load_attack_settings

if TYPE_CHECKING:
    from ga_mt.runner.run_folder import RunFolder

_SETTINGS = (
    *("pairs", "compare", "checker", "dictionary", "dictionary_format"),
    *("judge", "kind", "wordlist", "held_out_weight", "target_margin", "held_out_margin"),
    *("model", "n", "population", "generations", "patience", "budget", "seed"),
    *options.MODEL_SETTINGS,
    *options.RUNNER_SETTINGS,
)


def add_aces_labels(flags: options.Flags) -> None:
    flags.add_argument(
        "--aces-labels", action="store_true", help="give a set of free pairs ACES's own labels"
    )


def _add_attack(parser: options.CommandParser) -> None:
    files = parser.files
    options.add_source(files, required=True, help="the source text")
    options.add_languages(files)
    options.add_files(
        files,
        "--candidates",
        help="translations to start from (required, unless there is a --model)",
    )
    options.add_files(
        files,
        "-r",
        "--references",
        help="human translations (required, unless the source has them)",
    )
    options.add_output(files, "SET.tsv", "the challenge set")
    options.add_formats(parser, "source", "candidates", "references")
    options.add_run_folder(parser)
    add_aces_labels(files)
    for flag, role in (
        ("--target", "to fool (required, here or in --config)"),
        ("--held-out", "that must fall (required for --pairs free)"),
    ):
        parser.groups[TOPICS[0]].add_argument(
            flag,
            metavar="METRIC",
            default=argparse.SUPPRESS,
            help=f"the metric {role}",
        )
    options.add_config(parser, with_preset=False)
    options.add_settings(parser, _SETTINGS)


def _attack(arguments: argparse.Namespace) -> None:
    from ga_mt.analysis.challenge_set import companions
    from ga_mt.api.attacks import prepare_attack
    from ga_mt.cli.inputs import read_segments

    flags = {k: v for k, v in vars(arguments).items() if k in AttackSettings.model_fields}
    settings, beside = load_attack_settings(arguments.config, **flags), companions(arguments.output)
    given = read_segments(arguments, settings, *beside, system_name=None)
    prepared = prepare_attack(given, arguments.languages, settings)
    run_and_write(arguments, prepared, finish_set)


def finish_set(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    from ga_mt.analysis.attack_summary import attack_table, finish_attack
    from ga_mt.analysis.challenge_set import challenge_set, companions

    summary = finish_attack(folder)
    closing, made = attack_table(summary), challenge_set(folder, aces_labels=arguments.aces_labels)
    if unnamed := summary["successes"] - len(made.records):
        closing += (
            f"\nThe set lacks {unnamed} pairs of the kind other, for which ACES has no label."
        )
    return Finished(
        [(arguments.output, made.pairs)],
        closing,
        list(zip(companions(arguments.output), (made.records, made.sheet), strict=False)),
        "The records are in {}, and a sheet for readers in {}.",
    )


def _add_challenge(parser: options.CommandParser) -> None:
    files = parser.files
    files.add_argument("set", metavar="SET.tsv", help="from ga-mt attack, or ACES itself")
    options.add_languages(files)
    options.add_metrics(files)
    files.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="also write the set with the new scores"
    )
    options.add_overwrite(files)
    files.add_argument("--json", action="store_true", help="print JSON, with ACES's tau too")
    options.add_settings(parser, options.MODEL_SETTINGS)


def _challenge(arguments: argparse.Namespace) -> None:
    from tabulate import tabulate

    from ga_mt.api.attacks import challenge
    from ga_mt.cli.inputs import check_paths
    from ga_mt.formats.aces import aces_lines

    settings = options.settings_from(arguments)
    check_paths(arguments, settings, [arguments.set], arguments.output)
    found = challenge(arguments.set, arguments.languages, arguments.metrics, settings=settings)
    if arguments.output:
        Outputs(arguments).write(arguments.output, aces_lines(list(found.rows[0]), found.rows))
    columns = list(found.accuracy.values())
    table = [
        [kind, first["pairs"], *(f"{column[kind]['accuracy']:.0%}" for column in columns)]
        for kind, first in columns[0].items()
    ]
    headers = ["prefers the good one", "pairs", *found.accuracy]
    shown = tabulate(table, headers, disable_numparse=True)
    write_whole(None, [json.dumps(found.accuracy) if arguments.json else shown, "\n"])


def _add_review(parser: options.CommandParser) -> None:
    files = parser.files
    files.add_argument("set", metavar="SET.tsv", help="from ga-mt attack, with SET.jsonl beside it")
    files.add_argument("sheets", nargs="+", metavar="SHEET.csv", help="one for each reader")
    files.add_argument("-o", "--output", type=Path, metavar="FILE", help="the confirmed pairs")
    options.add_overwrite(files)
    files.add_argument("--json", action="store_true", help="print the figures as JSON")


def _review(arguments: argparse.Namespace) -> None:
    from tabulate import tabulate

    from ga_mt.analysis.challenge_set import companions
    from ga_mt.api.reviewing import review
    from ga_mt.cli.inputs import check_paths
    from ga_mt.formats.aces import CONFIRMED_BY, aces_lines, read_aces

    inputs = [arguments.set, *arguments.sheets, *map(str, companions(Path(arguments.set))[:1])]
    check_paths(arguments, Settings(), inputs, arguments.output)
    found = review(arguments.set, arguments.sheets)
    if arguments.output:
        columns = list(read_aces(arguments.set)[0] | {CONFIRMED_BY: ""})
        Outputs(arguments).write(arguments.output, aces_lines(columns, found.rows))
    summary = found.summary
    tables = []
    for heading, group in (("sheet", summary["sheets"]), ("kind, in all sheets", summary["kinds"])):
        rows = [
            [name, own["judged"], own["valid"], f"{own['valid'] / own['judged']:.0%}"]
            for name, own in group.items()
            if own["judged"]
        ]
        tables += [tabulate(rows, [heading, "judged", "valid", "share"]), ""]
    lines = [
        *tables,
        f"Of {summary['pairs']} pairs, {summary['judged']} were judged and {summary['confirmed']} "
        f"confirmed ({summary['confirmed'] / summary['judged']:.0%}).",
    ]
    if "agreement" in summary:
        kappa = "" if summary["kappa"] is None else f" (Cohen's kappa {summary['kappa']:.2f})"
        lines.append(f"The sheets agree on {summary['agreement']:.0%} of the answers{kappa}.")
    write_whole(None, [json.dumps(summary) if arguments.json else "\n".join(lines), "\n"])


ATTACK = options.Command(
    "attack",
    "Evolve translations that fool a metric, and write them as a challenge set.",
    "(-s FILE | --test-set NAME) -l en-de -r FILE --target METRIC",
    "-s source.en -l en-de -r reference.de --candidates systems/*.de \\\n"
    "    --target bleu --held-out chrf -o set.tsv",
    _add_attack,
    _attack,
)
CHALLENGE = options.Command(
    "challenge",
    "Score an ACES-style challenge set with any metrics, by kind of error.",
    "SET.tsv -l en-de -m METRIC [METRIC ...]",
    "set.tsv -l en-de -m chrf bertscore",
    _add_challenge,
    _challenge,
)
REVIEW = options.Command(
    "review",
    "Read an attack's filled-in sheets, and keep the pairs that they confirm.",
    "SET.tsv SHEET.csv [SHEET.csv ...]",
    "set.tsv first.csv second.csv -o confirmed.tsv",
    _add_review,
    _review,
)
