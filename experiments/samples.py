"""t5-small's candidates, sampled once and kept, since sampling is most of a run's time."""

import json
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

import ga_mt
from ga_mt import Candidate

MODEL = "google-t5/t5-small"
_AT_ONCE = 100


def t5_candidates(sources: Sequence[str], work: Path) -> list[list[Candidate]]:
    """The same candidates that `--model google-t5/t5-small` makes."""
    work.mkdir(parents=True, exist_ok=True)
    path = work / "t5-small.jsonl"
    path.touch()
    known = dict(map(json.loads, path.read_bytes().splitlines()))
    # By source, not in a run folder, since the experiments' samples of the test set overlap.
    # Ray would start again for each one.
    settings = ga_mt.load_settings(model=MODEL, ray="off")
    lacking = [text for text in sources if text not in known]
    for at in tqdm(range(0, len(lacking), _AT_ONCE), mininterval=30):
        batch = lacking[at : at + _AT_ONCE]
        for source, row in zip(batch, ga_mt.sample(batch, "en-de", settings=settings), strict=True):
            known[source] = [(c.text, c.origin, c.logprob) for c in row]
            with path.open("a") as file:
                print(json.dumps([source, known[source]]), file=file)
    ga_mt.free_models()  # No search needs the sampler.
    return [[Candidate(*fields) for fields in known[source]] for source in sources]
