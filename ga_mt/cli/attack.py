"""`ga-mt attack`, which writes a challenge set, and `ga-mt challenge`, which scores one."""

import json
import logging
from pathlib import Path

from tabulate import tabulate

from ga_mt.analysis.attack_summary import attack_table, finish_attack
from ga_mt.analysis.challenge_set import challenge_set, companions
from ga_mt.analysis.table import closing_lines
from ga_mt.api.attacks import Challenge, challenge, prepare_attack
from ga_mt.api.reviewing import review
from ga_mt.cli.inputs import check_paths, read_segments
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import run_and_write, write, write_companion
from ga_mt.formats.aces import CONFIRMED_BY, aces_lines, read_aces
from ga_mt.formats.output import write_whole
from ga_mt.runner.run_folder import RunFolder
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.loading import load_attack_settings

_LOG = logging.getLogger("ga_mt")


def run_attack(arguments: Arguments) -> None:
    flags = {k: v for k, v in vars(arguments).items() if k in AttackSettings.model_fields}
    arguments.settings = settings = load_attack_settings(arguments.config, **flags)
    given = read_segments(arguments, *companions(arguments.output), system_name=None)
    prepared = prepare_attack(given, arguments.languages, settings)
    run_and_write(arguments, prepared, finish_set)


def finish_set(folder: RunFolder, arguments: Arguments) -> str:
    summary = finish_attack(folder)
    pairs, records, sheet = challenge_set(folder, aces_labels=arguments.aces_labels)
    if unnamed := summary["successes"] - len(records):
        _LOG.warning("the set lacks %d pairs of the kind other, which has no ACES label", unnamed)
    write(arguments, pairs)
    beside = zip(companions(arguments.output), (records, sheet), strict=False)
    step = "Add -o SET.tsv, which also gives a sheet for readers."
    if places := [write_companion(folder, path, pieces) for path, pieces in beside]:
        step = f"Have readers fill in {places[1]}, for ga-mt review."
    step = step if records else "Try other --pairs, more segments, or a larger --budget."
    return attack_table(summary) if arguments.verbose else closing_lines(summary, step)


def run_challenge(arguments: Arguments) -> None:
    settings, path, files = arguments.settings, arguments.set, arguments.scores
    check_paths(arguments, [path, f"{Path(path)}.key", *files])
    found = challenge(path, arguments.languages, arguments.metrics, scores=files, settings=settings)
    if arguments.output:
        write(arguments, aces_lines(list(found.rows[0]), found.rows))
    figures = found.accuracy or found.means
    write_whole(None, [json.dumps(figures) if arguments.json else _table(found), "\n"])


def _table(found: Challenge) -> str:
    if means := list(found.means.values()):
        rows = [[system, *(own[system] for own in means)] for system in means[0]]
        return tabulate(rows, ["mean score (the set has no key)", *found.means], floatfmt=".3f")
    first, *_ = columns = found.accuracy.values()
    apart = [kind for kind in first if kind.startswith(("random: ", "chosen: "))]
    rows = [
        [kind, first[kind]["pairs"], *(f"{column[kind]['accuracy']:.0%}" for column in columns)]
        for kind in apart or first
    ]
    return tabulate(rows, ["prefers the good one", "pairs", *found.accuracy], disable_numparse=True)


def run_review(arguments: Arguments) -> None:
    inputs = [arguments.set, *arguments.sheets, *map(str, companions(Path(arguments.set))[:1])]
    check_paths(arguments, inputs)
    found = review(arguments.set, arguments.sheets)
    if arguments.output:
        columns = list(read_aces(arguments.set)[0] | {CONFIRMED_BY: ""})
        write(arguments, aces_lines(columns, found.rows))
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
