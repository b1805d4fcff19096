"""Expected information in translation.

The test of Meister et al. (2022), with t5-small on 15 WMT22 en-de sources and 100 ancestral samples
each. A strategy gives one text for each source: its best, or one sample. Counts are of sources
where the text falls below, within or above H ± σ. p is from the paper's paired t-test, of whether
it is within more often than the model's own samples are. The paper, on stories and summaries, finds
human text clustered around H (significant at 0.01) and poorly rated text below it.
"""

from argparse import Namespace
from statistics import fmean

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.samples import MODEL

UNITS = ("total", "per_token")
STRATEGIES = {"greedy": 1, "beam": 5, "diverse-beam": 5, "uniform-beam": 5}
STRATEGIES |= dict.fromkeys(("ancestral", "top-k", "nucleus", "epsilon"), 1)


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 15)
    work = arguments.work / "expected-information"
    references = map(corpus.column, corpus.reference_files)
    texts = dict(zip(("reference A", "reference B"), references, strict=True))
    for name, count in STRATEGIES.items():
        drawn = ga_mt.sample(
            corpus.sources,
            corpus.languages,
            # Another seed than the estimate's, or the ancestral text would be one of its samples.
            settings=ga_mt.load_settings(model=MODEL, strategy=name, n=count, seed=1),
            run_dir=work / f"{name}.run",
            progress=True,
        )
        texts[name] = [candidates[0].text for candidates in drawn]
    run = ga_mt.entropy(
        corpus.sources,
        corpus.languages,
        translations=texts,
        settings=ga_mt.load_settings(model=MODEL),
        run_dir=work / "entropy.run",
        progress=True,
    )

    def cells(name: str, unit: str) -> list[str]:
        found = run.summary[name][unit]
        counts = "{below} / {within} / {above}".format(**found)
        return [counts, f"{found['bits_from_h']:+.1f}", f"{found['p']:.3f}"]

    headers = ["", "in total", "bits from H", "p", "per token", "bits from H", "p"]
    chance = [fmean(record[unit]["samples_within"] for record in run.records) for unit in UNITS]
    write_results(
        __file__,
        __doc__,
        table(
            headers, [[name, *(c for unit in UNITS for c in cells(name, unit))] for name in texts]
        ),
        "Of the model's own samples, {:.0%} are within in total, and {:.0%} per token.".format(
            *chance
        ),
    )
