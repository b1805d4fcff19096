"""Sampling with and without `--merge-requests`, against `generate()`.

google-t5/t5-small draws 20 samples, by epsilon sampling at 0.02, for sentences spread over WMT22
en-de: 48 on a CPU, and 1,024 on a GPU, where the slowest methods get every 16th. `generate()` has
the sentences sorted by length. A model call is one step of the decoder. The last line compares the
beams of 5 that are found with and without merging.

On a GPU, `--comet-run` also translates the sentences with the `comet` preset, and reads from
`nvidia-smi` how much of that time the GPU was busy.
"""

import subprocess
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import torch

import ga_mt
from experiments.corpora import Corpus
from experiments.measuring import best_time
from experiments.reporting import table, write_results
from experiments.samples import MODEL
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader

SAMPLES = 20
PREFIX = "translate English to German: "


def with_generate(model: Any, size: int, sources: Sequence[str]) -> None:
    texts = sorted((PREFIX + source for source in sources), key=len)
    for at in range(0, len(texts), size):
        batch = model.tokenizer(texts[at : at + size], return_tensors="pt", padding=True)
        drawn = model.network.generate(
            **batch.to(model.network.device),
            num_return_sequences=SAMPLES,
            max_new_tokens=32 + 3 * batch.input_ids.shape[1],
            do_sample=True,
            epsilon_cutoff=0.02,
            top_k=0,
        )
        model.tokenizer.batch_decode(drawn, skip_special_tokens=True)


def with_ga_mt(merged: bool, sources: Sequence[str], **options: Any) -> list[list[str]]:
    chosen = {"strategy": "epsilon", "n": SAMPLES, **options}
    settings = ga_mt.Settings(model=MODEL, merge_requests=merged, ray="off", **chosen)
    return [[c.text for c in row] for row in ga_mt.sample(sources, "en-de", settings=settings)]


def busy_share(sources: Sequence[str], replacements: str) -> float:
    options = {"replace_model": replacements} if replacements else {}
    settings = ga_mt.load_settings("comet", model=MODEL, ray="off", **options)
    ga_mt.translate(sources[:2], "en-de", settings=settings)
    query = ["--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "-i", "0"]
    watcher = subprocess.Popen(["nvidia-smi", *query, "-lms", "200"], stdout=subprocess.PIPE)
    try:
        ga_mt.translate(sources, "en-de", settings=settings)
    finally:
        watcher.terminate()
    return fmean(map(float, watcher.communicate()[0].split())) / 100


def measure(arguments: Namespace) -> None:
    model = ModelLoader(LanguagePair.parse("en-de"), ga_mt.Settings()).translator(MODEL).model
    gpu = torch.cuda.get_device_name() if model.network.device.type == "cuda" else None
    sources = Corpus.open(arguments.data, "wmt22-en-de", 1024 if gpu else 48).sources
    few = sources[:: 16 if gpu else 1]
    methods: dict[str, tuple[Callable[[Sequence[str]], object], Sequence[str]]] = {
        "ga-mt, one segment at a time": (partial(with_ga_mt, False), few),
        "ga-mt, merged": (partial(with_ga_mt, True), sources),
    }
    for size in (1, 32, 128, 256) if gpu else (1, 2, 4, 8):
        method = partial(with_generate, model, size)
        methods[f"`generate()`, batches of {size}"] = method, few if size == 1 else sources
    calls: list[None] = []
    model.network.get_output_embeddings().register_forward_hook(lambda *_: calls.append(None))
    torch.manual_seed(0)
    measured = []
    for name, (run, own) in methods.items():
        run(own[:1])
        calls.clear()
        measured.append((name, len(own) / best_time(partial(run, own), 1), len(calls) / len(own)))
    rows = [(name, speed, speed / measured[0][1], count) for name, speed, count in measured]
    beams = (with_ga_mt(merged, few, strategy="beam", n=5) for merged in (False, True))
    same = sum(a == b for a, b in zip(*beams, strict=True))
    sections = [
        table(["", "segments a second", "times as fast", "model calls a segment"], rows),
        f"The beams are the same for {same} of {len(few)} segments.",
    ]
    if gpu and arguments.comet_run is not None:
        share = busy_share(sources, arguments.comet_run)
        sections.append(f"In a whole `comet` run the GPU was busy {share:.0%} of the time.")
    write_results(__file__, __doc__, *sections, gpu=gpu)
