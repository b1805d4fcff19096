"""The default preset, `consensus`, sampling, the attack and the glossary, each beside a peer.

Each line is one run of ours and one of the peer, one after the other on an idle machine. The lines
against the last release time the whole command, from its start to its exit, with the models on
disk. "Once loaded" leaves out the time that each release takes for the first segment alone. The
attack makes minimal pairs against chrF on WMT22 en-de. The glossary's run is `light` on the WMT25
terminology task, with no search and no judges.

The ratios depend on the CPU, and a repeated run moves a time by up to a fifth. With AVX2 alone, the
judges and the checker that inflects terms multiply in float32, which takes most of the time. On an
EPYC with bfloat16 instructions, the ratios once loaded were 2.2 and 4.1 for `light` and 2.8 for the
glossary, and sampling in int8 was 1.4 times as fast as CTranslate2.

For `consensus`, our time is that of the whole command on the whole set with 9 systems, with its
start-up and with documents; in WMT22, every 15 lines count as one. A peer reranks every tenth
segment, and its time is scaled to the whole set, with no start-up. The plain loop calls sacrebleu's
chrF and BLEU for each pair, and mbrs runs its compiled chrF alone. Neither of them searches.

For sampling, t5-small translates sentences of WMT22 en-de. ga-mt and `generate()` use epsilon
sampling, and CTranslate2, which has none, draws from the top 5 tokens. Each peer has the better of
two batch sizes. It needs `pip install mbrs ctranslate2`.
"""

from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from experiments.corpora import Corpus
from experiments.measuring import RELEASE, Cost, last_release, run_module
from experiments.reporting import table, write_results
from experiments.speed import consensus_speed, sampling_speed
from ga_mt.text.decoding import read_lines

Command = Callable[[int], Sequence[object]]
"""Gives the arguments of a run on so many segments."""


def light(arguments: Namespace, name: str, segments: int) -> list[object]:
    corpus = Corpus.open(arguments.data, name, segments)
    return [*corpus.translate_command(arguments.work / "peers"), "--preset", "light"]


def attack(arguments: Namespace, segments: int) -> list[object]:
    corpus, work = Corpus.open(arguments.data, "wmt22-en-de", segments), arguments.work / "peers"
    inputs = corpus.translate_command(work)[1:-4]
    reference = work / "reference"
    reference.write_text("".join(f"{texts[0]}\n" for texts in corpus.references), "utf-8")
    options = ["--pairs", "minimal", "--target", "chrf", "-o", work / "pairs.tsv"]
    return ["attack", *inputs, "-r", reference, *options]


def glossary(arguments: Namespace, segments: int) -> list[object]:
    lines = read_lines(arguments.data / "terminology" / "wmt25-en-de.jsonl")[:segments]
    (source := arguments.work / "peers" / "terms.jsonl").write_text("\n".join(lines), "utf-8")
    options = ["--generations", 1, "--budget", 1, "--held-out", "none", "--lm", "none"]
    return ["translate", "-s", source, "-l", "en-de", *options, "-o", source.with_stem("placed")]


def both_releases(command: Command, segments: int, old: Path) -> list[Cost]:
    arguments = [*command(segments), "--overwrite"]
    return [run_module("ga_mt", *arguments, package=package) for package in (old, None)]


def against_the_release(arguments: Namespace) -> str:
    cases: dict[str, tuple[Command, int]] = {
        "`light`, WMT22 en-de sentences": (partial(light, arguments, "wmt22-en-de"), 60),
        "`light`, WMT24 en-cs paragraphs": (partial(light, arguments, "wmt24-en-cs"), 30),
        "a minimal-pair attack": (partial(attack, arguments), 15),
        "a glossary": (partial(glossary, arguments), 150),
    }
    old, rows = last_release(arguments.work), []
    both_releases(partial(light, arguments, "wmt22-en-de"), 1, old)  # This fills the caches.
    for name, (command, segments) in cases.items():
        starts, (theirs, ours) = (both_releases(command, n, old) for n in (1, segments))
        loaded = (theirs.seconds - starts[0].seconds) / (ours.seconds - starts[1].seconds)
        memory = (cost.peak_megabytes / 1000 for cost in (theirs, ours))
        ratio = theirs.seconds / ours.seconds
        rows.append([name, segments, theirs.seconds, ours.seconds, ratio, loaded, *memory])
    headers = ["", "segments", f"{RELEASE}, s", "now, s", "times as fast", "once loaded"]
    return table([*headers, f"{RELEASE}, peak GB", "now, peak GB"], rows, 1)


def measure(arguments: Namespace) -> None:
    print(released := against_the_release(arguments), flush=True)
    rows = [*consensus_speed.rows(arguments.data), *sampling_speed.benchmark_rows(arguments.data)]
    headers = ["", "peer", "the peer, s", "ga-mt, s", "times as fast"]
    others = table(headers, [[*row, row[2] / row[3]] for row in rows], 1)
    write_results(__file__, __doc__, released, others)
