"""Every command's flags. Its work is in another module, so that `--help` need not import it."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ga_mt import api
from ga_mt.cli.options import COMMON, FILES, FORMATS, RUN_FOLDER, CommandParser
from ga_mt.formats import DEFAULT_SYSTEM_NAME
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
_SOURCE = "(-s FILE | --test-set NAME) -l en-de"
_SYSTEMS = "-t [NAME=]FILE [[NAME=]FILE ...] -l en-de -m METRIC [METRIC ...]"
_NEEDS_REFERENCES = "human translations (required, unless the source has them)"

AddFlags = Callable[[CommandParser], None]


class Command(NamedTuple):
    name: str
    module: str
    """The module of `ga_mt.cli` whose function `run_NAME` does the work."""
    required: str
    """What the usage line shows before `[options]`."""
    add_flags: AddFlags
    """Its docstring is the command's summary."""


COMMANDS: list[Command] = []


def _command(module: str, required: str) -> Callable[[AddFlags], None]:
    return lambda add: COMMANDS.append(Command(add.__name__, module, required, add))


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
    for name, module, required, add_flags in COMMANDS:
        own = commands.add_parser(
            name,
            help=add_flags.__doc__,
            description=add_flags.__doc__,
            usage=f"%(prog)s {required} [options]",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # A new flag would break the scripts that used an abbreviation.
        )
        add_flags(own)
        own.set_defaults(work=f"ga_mt.cli.{module}:run_{name}")
    return parser


@_command("translate", _SOURCE)
def translate(parser: CommandParser) -> None:
    """Evolve a translation of each segment of a source file."""
    _add_translation_input(parser, "human translations; they only judge")
    parser.add_output("the translations")
    parser.add_run_folder("documents or segments")
    help = "use that run's trust and health check"
    parser.add("--first-pass", "RUN", help, RUN_FOLDER, type=Path)
    parser.add_switch("--show-changes", "print each segment that the search changed")
    _add_plain_output(parser)
    help = "the output's name in XML (default: %(default)s)"
    parser.add("--system-name", "NAME", help, FORMATS, type=_printable, default=DEFAULT_SYSTEM_NAME)
    parser.set_example(
        "-s source.en -l en-de --candidates systems/*.de --preset consensus -o out.de"
    )


def _add_translation_input(parser: CommandParser, references_help: str) -> None:
    parser.add_source("text to translate")
    parser.add_list("--candidates", "a file per system, -n lines per source, n-best lists and more")
    parser.add_list("-r --references", references_help)
    help = "what the fitness compares with (default: the candidates)"
    parser.add_list("--pseudo-references", help, under="pseudo-references")
    help = "for --trust given: a file of scores for each file of candidates"
    parser.add_list("--quality", help, under="pseudo-references", dest="quality_files")
    parser.add_documents()
    parser.add_formats("source", "candidates", "references")
    parser.add_config()
    parser.add_settings([name for name in Settings.model_fields if name != "preset"])


def _add_plain_output(parser: CommandParser) -> None:
    parser.add_switch("--plain-output", "a line a segment, whatever the source's format", FORMATS)


def _printable(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is blank or has an unprintable character")
    return text


@_command("score", _SYSTEMS)
def score(parser: CommandParser) -> None:
    """Score translations with any of the metrics."""
    _add_systems(parser, "files or run folders to score; later ones are tested against the first")
    parser.add("--system-name", "NAME", "which of a file's systems to score")
    parser.add_output("the scores")
    parser.add_overwrite()
    parser.add_switch("--json", "print JSON, with segment scores")
    formats = "text", "markdown", "latex", "json"
    parser.add("--format", None, "of the scores (default: text)", choices=formats)
    parser.set_example("-t baseline.de out.de -l en-de -r reference.de -m bleu chrf")


@_command("table", _SYSTEMS)
def table(parser: CommandParser) -> None:
    """Make a paper's table of systems, with significance marks, in Markdown or LaTeX."""
    _add_systems(parser, "a row for each file or run folder; NAME=FILE names it, or picks a system")
    parser.add("--baseline", "NAME", "the row to test against (default: first)")
    help = "columns for each domain: WMT's .docs, or a domain a line (default: the XML's own)"
    parser.add("--domains", "FILE", help, nargs="?", const="")
    help = "columns for each test set, whose name stands for {set} in the files and in -l"
    parser.add_list("--sets", help, "NAME")
    parser.add_output("the table")
    parser.add_overwrite()
    help = "json has the p-values (default: by the ending of -o, or else markdown)"
    parser.add("--format", None, help, choices=("markdown", "latex", "json"))
    parser.set_example(
        "-t Baseline=base.de Ours=out.de -l en-de -r reference.de -m bleu chrf -o table.tex"
    )


def _add_systems(parser: CommandParser, help: str) -> None:
    parser.add_list("-t --translations", f"{help} (required)", required=True)
    parser.add_metrics()
    parser.add_source("for the metrics that read it", required=False)
    parser.add_list("-r --references", "for the metrics that read them")
    parser.add_formats("translations", "source", "references")
    parser.add_settings(_MODEL_SETTINGS)


@_command("runs", "RUN")
def report(parser: CommandParser) -> None:
    """Write one HTML page about a finished translation or attack."""
    parser.add("run", "RUN", "the run's folder or its output", type=Path)
    help = "where to write the page, or - for standard output (default: RUN/report.html)"
    parser.add("-o --output", "PAGE.html", help, type=Path)
    parser.add_overwrite()
    parser.set_example("out.de.run -o report.html")


@_command("export", "RUN --as KIND")
def export(parser: CommandParser) -> None:
    """Write a finished run as training data, lists of its best texts, or a sheet to rate."""
    parser.add("run", "RUN", "a run's folder or output, or a reviewed set", type=Path)
    parser.add("--as", "KIND", ", ".join(KINDS), dest="kind", required=True, choices=KINDS)
    parser.add_output("JSONL; CSV for ranking, TSV for an attack's pairs, and either for a sheet")
    parser.add_overwrite()
    parser.add("--prompt", "TEXT", "a template with {source} (default: the run's, if any)")
    parser.add_switch("--messages", "as turns, to train a chat model", default=None)
    parser.add("--margin", "X", "multiplies the gap that a pair needs", type=float)
    parser.add("-l --languages", "en-de", "of a reviewed set")
    parser.add("-n", "N", "most texts of a segment in nbest, or segments in a sheet", type=int)
    parser.set_example("out.de.run --as preferences -o pairs.jsonl")


@_command("translate", f"{_SOURCE} -r FILE")
def tune(parser: CommandParser) -> None:
    """Find the settings that do best on a development set, for --config."""
    _add_translation_input(parser, _NEEDS_REFERENCES)
    parser.add_output("the best settings", "FILE.toml")
    parser.add_overwrite()
    note = "A flag fixes its setting, but --fitness names the metrics to weigh."
    parser.groups["tuning"].description = note
    parser.add_value("--trials", "N", "settings to try", "tuning", api.DEFAULT_TRIALS)
    help = "the part of the set that only measures the gain"
    parser.add_value("--hold-out", "SHARE", help, "tuning", api.DEFAULT_HOLD_OUT)
    help = "what to raise, against the references"
    parser.add_value("--objective", "METRIC", help, "tuning", api.DEFAULT_OBJECTIVE)
    parser.set_example(
        "-s dev.en -l en-de -r dev.de --candidates dev/*.de --preset consensus -o tuned.toml"
    )


@_command("runs", "RUN [RUN ...]")
def merge(parser: CommandParser) -> None:
    """Join the shards of a job array into one output and one run folder."""
    parser.add("shards", "RUN", "each shard's run folder or output", nargs="+", type=Path)
    parser.add_output("what one whole run would have written")
    parser.add_run_folder(shards_of=None)
    _add_plain_output(parser)
    _add_sample_output(parser, FORMATS)
    _add_aces_labels(parser, FORMATS)
    _add_summary(parser, FORMATS)
    parser.set_example("part.1.run part.2.run -o out.de")


@_command("attack", f"{_SOURCE} -r FILE --target METRIC")
def attack(parser: CommandParser) -> None:
    """Evolve translations that fool a metric, and write them as a challenge set."""
    parser.add_source("the source text")
    help = "translations to start from (required, unless there is a --model)"
    parser.add_list("--candidates", help)
    parser.add_list("-r --references", _NEEDS_REFERENCES)
    parser.add_output("the challenge set", "SET.tsv")
    parser.add_formats("source", "candidates", "references")
    parser.add_run_folder()
    _add_aces_labels(parser)
    help = "the metric to fool (required, here or in --config)"
    parser.add("--target", "METRIC", help, COMMON, default=argparse.SUPPRESS)
    help = "the metric that must fall (required for --pairs free)"
    parser.add("--held-out", "METRIC", help, COMMON, default=argparse.SUPPRESS)
    parser.add_config(with_preset=False)
    parser.add_settings(("pairs", "compare", "checker", "dictionary", "dictionary_format", "judge"))
    parser.add_settings(("kind", "wordlist", "held_out_weight", "target_margin", "held_out_margin"))
    parser.add_settings(("model", "n", "population", "generations", "patience", "budget", "seed"))
    parser.add_settings((*_MODEL_SETTINGS, *_RUNNER_SETTINGS))
    parser.set_example(
        "-s source.en -l en-de -r reference.de --candidates systems/*.de \\\n"
        "    --target bleu --held-out chrf -o set.tsv"
    )


def _add_aces_labels(parser: CommandParser, under: str = FILES) -> None:
    parser.add_switch("--aces-labels", "give a set of free pairs ACES's own labels", under)


@_command("attack", "SET.tsv -l en-de -m METRIC [METRIC ...]")
def challenge(parser: CommandParser) -> None:
    """Score an ACES-style challenge set with any metrics, by kind of error."""
    parser.add("set", "SET.tsv", "from ga-mt attack, or ACES itself")
    parser.add_languages()
    parser.add_metrics()
    parser.add("-o --output", "FILE", "also write the set with the new scores", type=Path)
    parser.add_overwrite()
    parser.add_switch("--json", "print JSON, with ACES's tau too")
    parser.add_settings(_MODEL_SETTINGS)
    parser.set_example("set.tsv -l en-de -m chrf bertscore")


@_command("attack", "SET.tsv SHEET.csv [SHEET.csv ...]")
def review(parser: CommandParser) -> None:
    """Read an attack's filled-in sheets, and keep the pairs that they confirm."""
    parser.add("set", "SET.tsv", "from ga-mt attack, with SET.jsonl beside it")
    parser.add("sheets", "SHEET.csv", "one for each reader", nargs="+")
    parser.add("-o --output", "FILE", "the confirmed pairs", type=Path)
    parser.add_overwrite()
    parser.add_switch("--json", "print the figures as JSON")
    parser.set_example("set.tsv first.csv second.csv -o confirmed.tsv")


@_command("sample", _SOURCE)
def sample(parser: CommandParser) -> None:
    """Write a model's candidates and their log-probabilities."""
    parser.add_source("text to translate")
    parser.add_output("the candidates")
    _add_sample_output(parser)
    parser.add_formats("source")
    parser.add_run_folder()
    parser.add_settings(("model", "n", "strategy", "beam_size", "epsilon", "top_k", "top_p"))
    parser.add_settings(("diversity", "regulariser", *_SAMPLER_SETTINGS))
    parser.add_documents("sampling from a model")
    parser.add_settings(("temperature", "min_p", "context_segments"))
    parser.add_settings((*SERVER_SETTINGS, "max_tokens", "extra_body"))
    parser.set_example("-s source.en -l en-de --model google-t5/t5-small -n 20 -o samples.jsonl")


def _add_sample_output(parser: CommandParser, under: str = FILES) -> None:
    help = "of samples; plain is N lines per source (default: jsonl for a .jsonl output)"
    parser.add("--format", None, help, under, choices=("plain", "jsonl"))
    parser.add("--logprobs", "FILE", "a log-probability for each plain sample", under, type=Path)


@_command("information", "FILE")
def surprisal(parser: CommandParser) -> None:
    """Give each word its surprisal, and measure how evenly that is spread."""
    parser.add("file", "FILE", "the text; - is standard input")
    parser.add_value("-l --language", "en", "for SLOR's frequencies", FILES, api.DEFAULT_LANGUAGE)
    parser.add_output("a record for each line", "OUT.jsonl")
    _add_summary(parser)
    parser.add("--system-name", "NAME", "read this system's translations, not the sources")
    _add_reading(parser)
    parser.add_formats("source")
    parser.add_run_folder("passages (64 lines, or a document)")
    parser.add_settings(_RUNNER_SETTINGS)
    parser.set_example("reference.de -l de -o surprisal.jsonl")


def _add_summary(parser: CommandParser, under: str = FILES) -> None:
    parser.add("--summary", "FILE.json", "surprisal's means, and each document's", under, type=Path)


@_command("information", _SOURCE)
def compare(parser: CommandParser) -> None:
    """Compare a source's uniformity of surprisal with its translations'."""
    parser.add_source("the source text")
    parser.add_list("-r --references", "human translations")
    parser.add_list("-t --translations", "machine translations")
    parser.add("--quality", "METRIC", "for the quality-threshold curves")
    parser.add("--plots", "DIR", "where to put pictures", type=Path)
    parser.add_overwrite()
    parser.add_value("--profile", "LINE", "lines to plot", FILES, api.DEFAULT_PROFILE)
    parser.add_switch("--json", "print JSON, with every measure")
    _add_reading(parser)
    parser.add_settings(["source_lm"], COMMON)
    parser.add_formats("source", "references", "translations")
    parser.set_example("-s source.en -l en-de -r reference.de -t systems/*.de --plots plots")


def _add_reading(parser: CommandParser) -> None:
    parser.add("--documents", "FILE", "a document id for each line (default: the file's own)")
    parser.add_settings(["lm"], COMMON)
    help = "what a word is read after"
    parser.add_value("--context", "{line,document}", help, COMMON, api.DEFAULT_CONTEXT)
    parser.add_value("--exponent", "K", "k of SL and SLOR", COMMON, DEFAULT_EXPONENT)
    parser.add_settings(_DEVICE_SETTINGS)


@_command("sample", _SOURCE)
def entropy(parser: CommandParser) -> None:
    """Estimate a translation model's entropy, and place translations against it."""
    parser.add_source("the source text")
    parser.add_list("-t --translations", "texts to place against H")
    parser.add_output("a record for each source", "OUT.jsonl")
    parser.add_formats("source", "translations")
    parser.add_run_folder()
    parser.add_settings(("model", "entropy_samples"), COMMON)
    parser.add_settings(_SAMPLER_SETTINGS)
    parser.set_example(
        "-s source.en -l en-de -t reference.de --model google-t5/t5-small -o entropy.jsonl"
    )


@_command("train", "--model MODEL --data DIR -l en-de --steps N -o DIR")
def train(parser: CommandParser) -> None:
    """Fine-tune a translation model with contrastive predictive coding."""
    help = "an encoder-decoder: a hub name or a folder (required)"
    parser.add("--model", None, help, required=True)
    parser.add("--data", "DIR", "holds train.en and train.de (required)", required=True)
    parser.add_languages()
    parser.add("-o --out", "DIR", "for the trained model (required)", required=True)
    metavars = {"weight": "X", "learning_rate": "X", "prompt": "TEXT", "device": "NAME"}
    for name, field in TrainingOptions.model_fields.items():
        flag, metavar = f"--{name.replace('_', '-')}", metavars.get(name, "N")
        if field.is_required():
            parser.add(flag, metavar, f"{field.description} (required)", COMMON, required=True)
        elif field.default is None:
            parser.add(flag, metavar, field.description, COMMON)
        else:  # Values stay text, for `TrainingOptions` to check.
            default = tuple(map(str, field.default)) if name == "offsets" else str(field.default)
            parser.add_value(flag, metavar, str(field.description), COMMON, default)
    parser.set_example("--model google-t5/t5-small --data multi30k -l en-de --steps 3000 -o t5-cpc")


@_command("translate", "-l en-de")
def fetch(parser: CommandParser) -> None:
    """Download the models of a preset, for a run on a node with no network."""
    parser.add_languages()
    parser.add_config()
    named = ("model", "fitness", "held_out", "trust", "system_judge", "veto", "checker", "lm")
    parser.add_settings(named, COMMON)
    parser.add_settings(("source_lm", "llm", "crossover", "mutations", "replace_model"), COMMON)
    parser.add_metrics(COMMON, required=False)
    parser.set_example("-l en-de --preset light --model google-t5/t5-small")
