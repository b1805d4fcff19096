"""Expected information in translation.

The test of Meister et al. (2022), with t5-small on 15 WMT22 en-de sources and 100 ancestral samples
each. A strategy gives one text for each source: its best, or one sample. Counts are of sources
where the text falls below, within or above H ± σ. p is from the paper's paired t-test, of whether
it is within more often than the model's own samples are. The paper, on stories and summaries, finds
human text clustered around H (significant at 0.01) and poorly rated text below it.
"""

import json
from typing import Any

from ga_mt.api.expectation import UNITS, locate, summarise_places
from tqdm import tqdm

from experiments.corpora import Corpus
from experiments.reporting import parser_for, table, write_results
from experiments.samples import MODEL
from ga_mt import Settings, load_settings
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.segment import seed_for

STRATEGIES = {"greedy": 1, "beam": 5, "diverse-beam": 5, "uniform-beam": 5}
STRATEGIES |= dict.fromkeys(("ancestral", "top-k", "nucleus", "epsilon"), 1)


def main() -> None:
    arguments = parser_for(__doc__).parse_args()
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 15)
    translator = ModelLoader(LanguagePair.parse("en-de"), Settings()).translator(MODEL)
    arguments.work.mkdir(parents=True, exist_ok=True)
    path = arguments.work / "expected-information.jsonl"
    path.touch()
    records: list[dict[str, Any]] = list(map(json.loads, path.read_bytes().splitlines()))
    rows = list(zip(corpus.sources, corpus.references, strict=True))
    for source, references in tqdm(rows[len(records) :]):
        texts = dict(zip(("reference A", "reference B"), references, strict=True))
        for name, count in STRATEGIES.items():
            # Another seed than the estimate's, or the ancestral text would be one of its samples.
            settings, seed = load_settings(strategy=name, n=count), seed_for(1, source)
            texts[name] = translator.sample(source, settings, seed)[0][0].text
        records.append(locate(translator, source, texts, Settings()))
        with path.open("a") as file:
            print(json.dumps(records[-1]), file=file)

    def cells(name: str, unit: str) -> list[str]:
        found = summarise_places(records, name, unit)
        counts = "{below} / {within} / {above}".format(**found)
        return [counts, f"{found['bits_from_h']:+.1f}", f"{found['p']:.3f}"]

    names = records[0]["translations"]
    headers = ["", "in total", "bits from H", "p", "per token", "bits from H", "p"]
    chance = [
        sum(record[unit]["samples_within"] for record in records) / len(records) for unit in UNITS
    ]
    write_results(
        __file__,
        __doc__,
        table(
            headers, [[name, *(c for unit in UNITS for c in cells(name, unit))] for name in names]
        ),
        "Of the model's own samples, {:.0%} are within in total, and {:.0%} per token.".format(
            *chance
        ),
    )


if __name__ == "__main__":
    main()
