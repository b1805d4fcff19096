"""Every command's flags. Its work is in another module, so that `--help` need not import it."""

import argparse
import inspect
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ga_mt import api
from ga_mt.cli.options import COMMON, FILES, FORMATS, RUN_FOLDER, Arguments, CommandParser
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.output import write_whole
from ga_mt.formats.training_data import KINDS
from ga_mt.information import DEFAULT_EXPONENT
from ga_mt.settings import JUDGE_SETTINGS, RAY_SETTINGS, SERVER_SETTINGS, Settings
from ga_mt.training import TrainingOptions
from ga_mt.version import VERSION

_DEVICE_SETTINGS = ("device", "dtype", "batch_tokens")
_MODEL_SETTINGS = (
    *(*_DEVICE_SETTINGS, "plugin_timeout", "replace_model"),
    *(*SERVER_SETTINGS, *JUDGE_SETTINGS, "extra_body"),
)
_RUNNER_SETTINGS = (*RAY_SETTINGS, "in_flight", "merge_requests")
_SAMPLER_SETTINGS = ("prompt", "system_prompt", "seed", *_DEVICE_SETTINGS, *_RUNNER_SETTINGS)
_SOURCE = "[-s FILE] -l en-de"
_SYSTEMS = "-t [NAME=]FILE... -l en-de -m METRIC..."
_NEEDS_REFERENCES = "human translations (required, if -s has none)"
_SWITCH, _FILE = {"action": "store_true"}, {"metavar": "FILE", "type": Path}
_SAMPLES_HELP = "of samples; plain is N lines per source (default: jsonl for a .jsonl output)"

OUTPUT_FLAGS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "--plain-output": ("translate", "a line a segment, whatever the source's format", _SWITCH),
    "--format": ("sample", _SAMPLES_HELP, {"choices": ("plain", "jsonl")}),
    "--logprobs": ("sample", "a log-probability for each plain sample", _FILE),
    "--aces-labels": ("attack", "give a set of free pairs ACES's own labels", _SWITCH),
    "--summary": ("surprisal", "JSON with surprisal's means, and each document's", _FILE),
}
"""Each shapes the output of one command, and `merge` takes it for that command's shards."""
AddFlags = Callable[[CommandParser], None]
COMMANDS: dict[str, tuple[str, str, tuple[str, ...], AddFlags]] = {}


def _command(module: str, usage: str, *formats: str) -> Callable[[AddFlags], None]:
    """`run_NAME` in that module does the work. The output has one of the `formats`, if any, and by
    default the first. The docstring is a summary and two examples."""
    return lambda add: COMMANDS.update({add.__name__: (module, usage, formats, add)})


class _ShortHelp(argparse.Action):
    def __call__(self, parser: Any, *_: Any) -> None:
        write_whole(None, [parser.short_help(), "\n"])
        parser.exit()


def parse(argv: Sequence[str] | None) -> Arguments:
    parser = CommandParser(
        prog="ga-mt",
        description="A genetic-algorithm decoder for machine translation.",
        epilog="ga-mt COMMAND --help gives a command's main flags, and two examples.",
    )
    parser.add_argument("--version", action="version", version=f"ga-mt {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, usage, _, add_flags) in COMMANDS.items():
        summary, examples = str(inspect.getdoc(add_flags)).split("\n\n")
        own = commands.add_parser(
            name,
            help=summary,
            description=summary,
            usage=f"%(prog)s {usage} [options]",
            epilog=f"examples:\n{textwrap.indent(examples, '  ')}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
        )
        own.add_argument("-h", "--help", action=_ShortHelp, nargs=0, help="main flags")
        own.add_argument("--help-all", action="help", help="every flag")
        add_flags(own)
        for flag, (owner, help, options) in OUTPUT_FLAGS.items():
            if name in (owner, "merge"):
                own.groups[FILES].add_argument(flag, help=help, **options)
        own.add_shared()
        own.set_defaults(work=f"ga_mt.cli.{module}:run_{name}")
    return parser.parse_args(argv, Arguments())


@_command("translate", _SOURCE)
def translate(parser: CommandParser) -> None:
    """Translate with a model, or combine several systems' translations.

    echo Hello | ga-mt translate -l en-de --model google-t5/t5-small
    ga-mt translate -s source.en -l en-de --candidates systems/*.de -o out.de"""
    _add_translation_input(parser, "human translations, which only judge")
    parser.add_output("the translations")
    parser.add_run_folder("documents or segments")
    parser.add("--first-pass", "RUN", "take that run's trust and checks", RUN_FOLDER, type=Path)
    parser.add_switch("--show-changes", "print each segment that the search changed")
    help = "the output's name in XML (default: %(default)s)"
    parser.add("--system-name", "NAME", help, FORMATS, type=_printable, default=DEFAULT_SYSTEM_NAME)


def _add_translation_input(parser: CommandParser, references_help: str) -> None:
    parser.add_source()
    parser.add_list("--candidates", "a file for each system, or n-best lists")
    parser.add_list("-r --references", references_help)
    help = "what the fitness compares with (default: the candidates)"
    parser.add_list("--pseudo-references", help, under="pseudo-references")
    help = "for --trust given: a file of scores for each file of candidates"
    parser.add_list("--quality", help, under="pseudo-references", dest="quality_files")
    parser.add_documents()
    parser.add_config()
    parser.add_settings([name for name in Settings.model_fields if name != "preset"])


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is blank or has an unprintable character")
    return text


@_command("scoring", _SYSTEMS, "text", "markdown", "latex", "json")
def score(parser: CommandParser) -> None:
    """Score translations with any of the metrics.

    ga-mt score -t out.de -l en-de -r reference.de -m bleu chrf
    ga-mt score -t base.de out.de -s source.en -l en-de -m comet-qe"""
    _add_systems(parser, "files or runs; each is tested against the first")
    parser.add("--system-name", "NAME", "which of a file's systems to score")
    parser.add_output("the scores")
    parser.add_switch("--json", "print JSON, with segment scores")
    parser.add("--format", None, "(default: text)", choices=("text", "markdown", "latex", "json"))


@_command("scoring", _SYSTEMS, "markdown", "latex", "json")
def table(parser: CommandParser) -> None:
    """Make a paper's table of systems, in Markdown or LaTeX.

    ga-mt table -t out.de.run -l en-de -m bleu chrf --scores ESA=esa.tsv
    ga-mt table -t Base=a.de Ours=b.de -l en-de -r ref.de -m chrf -o table.tex"""
    _add_systems(parser, "a row for each [NAME=]FILE; a run alone gives all its systems", False)
    parser.add_list("--scores", "a column for each [NAME=]FILE of segment, system and score")
    parser.add("--baseline", "NAME", "the row to test against (default: first)")
    help = "columns for each domain: WMT's .docs, or a domain a line (default: the XML's own)"
    parser.add("--domains", "FILE", help, nargs="?", const="")
    help = "columns for each test set, whose name stands for {set} in the files and in -l"
    parser.add_list("--sets", help, "NAME")
    parser.add_output("the table")
    help = "json has the p-values (default: by the ending of -o, or else markdown)"
    parser.add("--format", None, help, choices=("markdown", "latex", "json"))


def _add_systems(parser: CommandParser, help: str, needs_metrics: bool = True) -> None:
    parser.add_list("-t --translations", help, required=True)
    parser.add_metrics(required=needs_metrics)
    parser.add_source(required=False)
    parser.add_list("-r --references", "for the metrics that read them")
    parser.add_settings(_MODEL_SETTINGS)


@_command("runs", "RUN")
def report(parser: CommandParser) -> None:
    """Write one HTML page about a translation or an attack.

    ga-mt report out.de
    ga-mt report out.de.run -o report.html"""
    parser.add("run", "RUN", "the run's folder or its output", type=Path)
    parser.add("-o --output", "PAGE.html", "a file or - (default: RUN/report.html)", type=Path)


@_command("export", "RUN")
def export(parser: CommandParser) -> None:
    """Write a run as training data, n-best lists or a sheet to rate.

    ga-mt export out.de --keep 0.5 -o best.parquet
    ga-mt export out.de --as preferences -o pairs.jsonl"""
    parser.add("run", "RUN", "a run's folder or output, or a reviewed set", type=Path)
    parser.add("--as", "KIND", ", ".join(KINDS), dest="kind", default=KINDS[0], choices=KINDS)
    parser.add_output(".jsonl, .parquet, .csv for a sheet, or NAME for NAME.en and NAME.de")
    parser.add("--keep", "SHARE", "only the best rows: 0.5 keeps half", type=float)
    parser.add("--min-score", "X", "only the rows that score at least as well", type=float)
    parser.add("--by", "METRIC", "the score for these (default: --trust's, or else the vote's)")
    parser.add_switch("--unique", "only the best row of each source", default=None)
    parser.add_switch("--scores", "add each row's index and scores", default=None)
    parser.add("--prompt", "TEXT", "a template with {source} (default: the run's, if any)")
    parser.add_switch("--messages", "as turns, to train a chat model", default=None)
    parser.add("--margin", "X", "multiplies the gap that a pair needs", type=float)
    parser.add("-l --languages", "en-de", "of a reviewed set, or as wmt is to spell them")
    parser.add("--per-kind", "N", "that many random errors of each kind, in pairs or wmt", type=int)
    parser.add("-n", "N", "most texts of a segment in nbest, or segments in a sheet", type=int)


@_command("translate", f"{_SOURCE} -r FILE", "toml")
def tune(parser: CommandParser) -> None:
    """Find the settings that do best on a development set.

    ga-mt tune -s dev.en -l en-de -r dev.de --candidates dev/*.de -o tuned.toml
    ga-mt tune --test-set wmt21 -l en-de --candidates dev/*.de --trials 20"""
    _add_translation_input(parser, _NEEDS_REFERENCES)
    parser.add_output("the best settings", "FILE.toml")
    note = "A flag fixes its setting, but --fitness names the metrics to weigh."
    parser.groups["tuning"].description = note
    parser.add_value("--trials", "N", "settings to try", "tuning", api.DEFAULT_TRIALS)
    parser.add_value("--hold-out", "SHARE", "kept to test the gain", "tuning", api.DEFAULT_HOLD_OUT)
    parser.add_value("--objective", "METRIC", "what to raise", "tuning", api.DEFAULT_OBJECTIVE)


@_command("runs", "RUN...")
def merge(parser: CommandParser) -> None:
    """Join the shards of a job array into one output and run folder.

    ga-mt merge part.1.run part.2.run -o out.de
    ga-mt merge part.*.run --plain-output -o out.txt"""
    parser.add("shards", "RUN", "each shard's run folder or output", nargs="+", type=Path)
    parser.add_output("what one whole run would have written")
    parser.add_run_folder(shards_of=None)


@_command("attack", f"{_SOURCE} --target METRIC", "tsv")
def attack(parser: CommandParser) -> None:
    """Evolve translations that fool a metric, as a challenge set.

    ga-mt attack -s source.en -l en-de -r ref.de --candidates systems/*.de \\
        --target bleu --held-out chrf -o set.tsv
    ga-mt attack -s source.en -l en-de --candidates systems/*.de \\
        --target embedding-source --pairs minimal -o set.tsv"""
    parser.add_source()
    parser.add_list("--candidates", "translations to start from, unless a --model")
    parser.add_list(
        "-r --references", "human translations; without them, other candidates stand in"
    )
    parser.add_output("the challenge set", "SET.tsv")
    parser.add_run_folder()
    parser.add_settings(["target"], COMMON)
    help = "the metric that must fall, for --pairs free"
    parser.add("--held-out", "METRIC", help, COMMON, default=argparse.SUPPRESS)
    parser.add_config(with_preset=False)
    parser.add_settings(("pairs", "compare", "checker", "dictionary", "dictionary_format", "judge"))
    parser.add_settings(("universal", "universal_sample", "trust"))
    parser.add_settings(("kind", "wordlist", "held_out_weight", "target_margin", "held_out_margin"))
    parser.add_settings(("model", "n", "population", "generations", "patience", "budget", "seed"))
    parser.add_settings((*_MODEL_SETTINGS, *_RUNNER_SETTINGS))


@_command("attack", "SET [-l en-de] [-m METRIC...]", "tsv")
def challenge(parser: CommandParser) -> None:
    """Score a challenge set with any metrics, by kind of error.

    ga-mt challenge set.tsv -l en-de -m chrf bertscore
    ga-mt challenge sent --scores returned/*.tsv -o scored.tsv"""
    parser.add("set", "SET", "a .tsv in ACES's layout, or a folder in WMT's")
    parser.add("-l --languages", "en-de", "the language pair of a .tsv")
    parser.add_metrics(required=False)
    parser.add_list("--scores", "what WMT returned: METRIC.tsv for each metric")
    parser.add("-o --output", "FILE", "also write the set with the new scores", type=Path)
    parser.add_switch("--json", "print JSON, with ACES's tau too")
    parser.add_settings(_MODEL_SETTINGS)


@_command("attack", "SET.tsv SHEET.csv...", "tsv")
def review(parser: CommandParser) -> None:
    """Keep the pairs of an attack that filled-in sheets confirm.

    ga-mt review set.tsv set.sheet.csv
    ga-mt review set.tsv first.csv second.csv -o confirmed.tsv"""
    parser.add("set", "SET.tsv", "from ga-mt attack, with SET.jsonl beside it")
    parser.add("sheets", "SHEET.csv", "one for each reader", nargs="+")
    parser.add("-o --output", "FILE", "the confirmed pairs", type=Path)
    parser.add_switch("--json", "print the figures as JSON")


@_command("sample", _SOURCE, "plain", "jsonl")
def sample(parser: CommandParser) -> None:
    """Write a model's candidates and their log-probabilities.

    echo Hello | ga-mt sample -l en-de --model google-t5/t5-small -n 5
    ga-mt sample -s source.en -l en-de -n 20 -o samples.jsonl"""
    parser.add_source()
    parser.add_output("the candidates")
    parser.add_run_folder()
    parser.add_settings(("model", "n", "strategy", "beam_size", "epsilon", "top_k", "top_p"))
    parser.add_settings(("diversity", "regulariser", *_SAMPLER_SETTINGS))
    parser.add_documents("sampling from a model")
    parser.add_settings(("temperature", "min_p", "context_segments"))
    parser.add_settings((*SERVER_SETTINGS, "max_tokens", "extra_body"))


@_command("information", "[FILE]", "jsonl")
def surprisal(parser: CommandParser) -> None:
    """Measure each word's surprisal, and how evenly that is spread.

    echo The dog sleeps | ga-mt surprisal
    ga-mt surprisal reference.de -l de -o surprisal.jsonl"""
    parser.add("file", "FILE", "the text (default: standard input)", nargs="?")
    parser.piped = "file"
    parser.add_value("-l --language", "en", "for SLOR's frequencies", FILES, api.DEFAULT_LANGUAGE)
    parser.add_output("a record for each line", "OUT.jsonl")
    parser.add("--system-name", "NAME", "read this system's translations, not the sources")
    _add_reading(parser)
    parser.add_run_folder("passages (64 lines, or a document)")
    parser.add_settings(_RUNNER_SETTINGS)


@_command("information", _SOURCE)
def compare(parser: CommandParser) -> None:
    """Compare a source's uniformity with its translations'.

    ga-mt compare -s source.en -l en-de -t out.de
    ga-mt compare -s source.en -l en-de -r ref.de -t systems/*.de --plots plots"""
    parser.add_source()
    parser.add_list("-r --references", "human translations")
    parser.add_list("-t --translations", "machine translations")
    parser.add("--quality", "METRIC", "for the quality-threshold curves")
    parser.add("--plots", "DIR", "where to put pictures", type=Path)
    parser.add_value("--profile", "LINE", "lines to plot", FILES, api.DEFAULT_PROFILE)
    parser.add_switch("--json", "print JSON, with every measure")
    _add_reading(parser)
    parser.add_settings(["source_lm"], COMMON)


def _add_reading(parser: CommandParser) -> None:
    parser.add("--documents", "FILE", "a document id for each line (default: the file's own)")
    parser.add_settings(["lm"], COMMON)
    parser.add_value("--context", "UNIT", "line or document", COMMON, api.DEFAULT_CONTEXT)
    parser.add_value("--exponent", "K", "k of SL and SLOR", COMMON, DEFAULT_EXPONENT)
    parser.add_settings(_DEVICE_SETTINGS)


@_command("sample", _SOURCE, "jsonl")
def entropy(parser: CommandParser) -> None:
    """Estimate a model's entropy, and place translations against it.

    echo Hello | ga-mt entropy -l en-de --model google-t5/t5-small
    ga-mt entropy -s source.en -l en-de -t reference.de -o entropy.jsonl"""
    parser.add_source()
    parser.add_list("-t --translations", "texts to place against H")
    parser.add_output("a record for each source", "OUT.jsonl")
    parser.add_run_folder()
    parser.add_settings(("model", "entropy_samples"), COMMON)
    parser.add_settings(_SAMPLER_SETTINGS)


@_command("translate", "--model NAME --data DIR -l en-de --steps N -o DIR")
def train(parser: CommandParser) -> None:
    """Fine-tune a model with contrastive predictive coding.

    ga-mt train --model google-t5/t5-small --data data -l en-de --steps 300 -o cpc
    ga-mt train --model t5 --data data -l en-de --steps 300 --weight 0 -o plain"""
    parser.add("--model", "MODEL", "an encoder-decoder: a hub name or a folder", required=True)
    parser.add("--data", "DIR", "holds train.en and train.de", required=True)
    parser.add_languages()
    parser.add("-o --out", "DIR", "for the trained model", required=True)
    metavars = {"weight": "X", "learning_rate": "X", "prompt": "TEXT", "device": "NAME"}
    for name, field in TrainingOptions.model_fields.items():
        flag, metavar = f"--{name.replace('_', '-')}", metavars.get(name, "N")
        if field.is_required() or field.default is None:
            parser.add(flag, metavar, field.description, COMMON, required=field.is_required())
        else:  # Values stay text, for `TrainingOptions` to check.
            default = tuple(map(str, field.default)) if name == "offsets" else str(field.default)
            parser.add_value(flag, metavar, str(field.description), COMMON, default)


@_command("translate", "-l en-de")
def fetch(parser: CommandParser) -> None:
    """Download a preset's models, for a node with no network.

    ga-mt fetch -l en-de --preset qe
    ga-mt fetch -l en-de --model google-t5/t5-small"""
    parser.add_languages()
    parser.add_config()
    named = ("model", "fitness", "held_out", "trust", "system_judge", "veto", "checker", "lm")
    parser.add_settings(named, COMMON)
    parser.add_settings(("source_lm", "llm", "crossover", "mutations", "replace_model"), COMMON)
    parser.add_metrics(COMMON, required=False)
