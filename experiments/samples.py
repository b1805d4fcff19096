"""t5-small's candidates, sampled once and kept, since sampling is most of a run's time."""

import json
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from ga_mt import Candidate, Settings
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.segment import seed_for

MODEL = "google-t5/t5-small"


def t5_candidates(sources: Sequence[str], work: Path) -> list[list[Candidate]]:
    """The same candidates that `--model google-t5/t5-small` makes with default settings."""
    work.mkdir(parents=True, exist_ok=True)
    path, settings = work / "t5-small.jsonl", Settings()
    path.touch()
    known = dict(map(json.loads, path.read_bytes().splitlines()))
    loader = ModelLoader(LanguagePair.parse("en-de"), settings)
    for source in tqdm([text for text in sources if text not in known], mininterval=30):
        candidates, _ = loader.translator(MODEL).sample(
            source, settings, seed_for(settings.seed, source)
        )
        known[source] = [(c.text, c.origin, c.logprob) for c in candidates]
        with path.open("a") as file:
            print(json.dumps([source, known[source]]), file=file)
    return [[Candidate(*fields) for fields in known[source]] for source in sources]
