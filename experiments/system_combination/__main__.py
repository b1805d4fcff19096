"""Combining systems with the `consensus` preset.

All 2,037 segments of WMT22 en-de, from its 9 systems. BLEU and chrF are sacrebleu's, against both
human references, which no row sees. Time and memory are for the whole process. The plain loop
reranks by the same two metrics, with one `sentence_score` call for each pair.
"""

from experiments.corpora import Corpus
from experiments.measuring import Cost, run_module
from experiments.reporting import parser_for, table, write_results
from ga_mt.text.decoding import read_lines


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de")
    arguments.work.mkdir(parents=True, exist_ok=True)
    output = arguments.work / "combination.de"
    translate = ["translate", "-s", corpus.source_file, "-l", "en-de", "-o", output, "--overwrite"]
    translate += ["--preset", "consensus", "--candidates", *corpus.system_files]

    def row(name: str, cost: Cost) -> tuple[str, float, float, float, int]:
        return name, *corpus.judge(read_lines(output)), cost.seconds, round(cost.peak_megabytes)

    best = max((corpus.judge(read_lines(path)), path.stem) for path in corpus.system_files)
    peer = f"{__package__}.plain_rerank"
    plain = row("plain sacrebleu reranking", run_module(peer, output, *corpus.system_files))
    reranked = row("ga-mt, `--generations 0`", run_module("ga_mt", *translate, "--generations", 0))
    evolved = row("ga-mt", run_module("ga_mt", *translate))
    rows = [(f"best system by BLEU ({best[1]})", *best[0], "", ""), plain, reranked, evolved]
    write_results(
        __file__,
        __doc__,
        table(["", "BLEU", "chrF", "seconds", "peak MB"], rows),
        f"Over the plain loop, the search gains {evolved[1] - plain[1]:+.2f} BLEU and "
        f"{evolved[2] - plain[2]:+.2f} chrF, and is {plain[3] / evolved[3]:.1f} times as fast.",
    )


if __name__ == "__main__":
    main()
