"""The `consensus` preset beside two rerankers. `peers.py` describes the method."""

import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.corpora import Corpus
from experiments.measuring import run_module
from experiments.quality.peers import plain_rerank

_STEP = 10
_LINES_IN_A_DOCUMENT = 15


def _peer_seconds(choose: Callable[[list[str]], str], corpus: Corpus) -> float:
    sample = list(map(list, corpus.candidates[_STEP // 2 :: _STEP]))
    choose(["A first call.", "It loads the libraries."])
    start = time.perf_counter()
    for pool in sample:
        choose(pool)
    return (time.perf_counter() - start) * len(corpus.picked) / len(sample)


def _our_seconds(corpus: Corpus, work: Path) -> float:
    command, documents = corpus.translate_command(work), work / "documents"
    given = corpus.folder / "docs.tsv"
    ids = (
        corpus.column(given)
        if given.exists()
        else [at // _LINES_IN_A_DOCUMENT for at in corpus.picked]
    )
    documents.write_text("".join(f"{name}\n" for name in ids), "utf-8")
    return run_module("ga_mt", *command, "--documents", documents, log=work / "log").seconds


def rows(data: Path) -> list[tuple[str, str, float, float]]:
    """Each row has a name, a peer, the peer's seconds and ours."""
    from experiments.quality.peers import mbrs_rerank

    peers = {"the plain sacrebleu loop": plain_rerank.best, "mbrs": mbrs_rerank.best}
    found = []
    for name in ("wmt22-en-de", "wmt24-en-cs"):
        corpus = Corpus.open(data, name)
        with TemporaryDirectory() as work:
            ours = _our_seconds(corpus, Path(work))
        for peer, choose in peers.items():
            found.append((f"`consensus`, {name}", peer, _peer_seconds(choose, corpus), ours))
    return found
