"""Evolve translations that fool a metric, and write them as a challenge set."""

import argparse
import sys

from ga_mt.cli import options
from ga_mt.settings import AttackSettings, load_attack_settings

_SETTINGS = (
    *("target", "judge", "kind", "wordlist", "held_out_weight", "target_margin", "held_out_margin"),
    *("model", "n", "population", "generations", "patience", "budget", "seed"),
    *options.MODEL_SETTINGS,
    *("ray", "workers", "replicas", "gpu_share", "in_flight", "merge_requests", "ray_timeout"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input and output")
    options.add_source(files, required=True, help="the source text")
    options.add_languages(files)
    options.add_files(files, "--candidates", help="translations to start from and borrow from")
    options.add_files(files, "-r", "--references", help="human translations")
    options.add_formats(files, "source", "candidates", "references")
    options.add_run_folder(files)
    settings = parser.add_argument_group("settings")
    settings.add_argument("--config", metavar="FILE.toml", help="settings that flags override")
    settings.add_argument(
        "--held-out", metavar="METRIC", default=argparse.SUPPRESS, help="the metric that must fall"
    )
    options.add_settings(settings, _SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.adversarial.outputs import companions, write_test_set
    from ga_mt.adversarial.summary import attack_table
    from ga_mt.api.attacking import plan_attack, run_attack
    from ga_mt.api.running import Job
    from ga_mt.cli.finishing import raise_if_failed, run_dir_of
    from ga_mt.formats.inputs import read_input
    from ga_mt.formats.output import check_destination
    from ga_mt.languages import LanguagePair
    from ga_mt.text.decoding import check_read_once

    given = {k: v for k, v in vars(arguments).items() if k in AttackSettings.model_fields}
    settings = load_attack_settings(arguments.config, **given)
    languages = LanguagePair.parse(arguments.languages)
    plan = plan_attack(languages, settings)
    [source], references = options.source_and_references(arguments, languages)
    candidates = options.input_files(arguments, "candidates", arguments.candidates)
    paths = [file.path for file in (source, *candidates, *references)]
    paths += [*settings.wordlist, *filter(None, [arguments.config])]
    check_read_once(paths)
    for destination in (arguments.output, *companions(arguments.output)):
        check_destination(destination, paths)
    has_model = bool(settings.model)
    segments = read_input(
        source,
        languages,
        candidates,
        [],
        references,
        n=settings.n,
        has_model=has_model,
        system_name=None,
    ).segments
    job = Job(run_dir_of(arguments), arguments.overwrite, progress=True)
    with run_attack(plan, settings, segments, job) as (folder, summary):
        write_test_set(folder, arguments.output)
        print(f"\n{attack_table(summary)}", file=sys.stderr)
        raise_if_failed(folder, summary)
    return 0
