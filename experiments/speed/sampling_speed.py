"""Sampling, against `--no-merge-requests` and `generate()`.

google-t5/t5-small draws 20 samples, by epsilon sampling at 0.02, for sentences spread over WMT22
en-de: 16 on a CPU, and 1,024 on a GPU, where the slowest methods get every 16th. `generate()` has
the sentences sorted by length. A model call is one step of the decoder. The last line compares the
beams of 5 that are found with and without merging.

On a GPU, `--comet-run` also translates the sentences with the `comet` preset, and reads from
`nvidia-smi` how much of that time the GPU was busy.
"""

import subprocess
import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

import ga_mt
from experiments.corpora import Corpus
from experiments.measuring import best_time
from experiments.reporting import table, write_results
from experiments.samples import MODEL
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.models.loading import load_pretrained
from ga_mt.sampling.translator import Translator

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


def with_ga_mt(merged: bool | None, sources: Sequence[str], **options: Any) -> list[list[str]]:
    chosen = {"strategy": "epsilon", "n": SAMPLES, **options}
    settings = ga_mt.Settings(model=MODEL, merge_requests=merged, ray="off", **chosen)
    return [[c.text for c in row] for row in ga_mt.sample(sources, "en-de", settings=settings)]


def with_ctranslate2(translator: Any, tokenizer: Any, size: int, sources: Sequence[str]) -> None:
    """It has no epsilon sampling, so it draws from the top 5 tokens."""
    prompts = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PREFIX + s)) for s in sources]
    for result in translator.translate_batch(
        prompts,
        max_batch_size=size,
        beam_size=1,
        num_hypotheses=SAMPLES,
        sampling_topk=5,
        max_decoding_length=32 + 3 * max(map(len, prompts)),
        return_scores=True,
    ):
        tokenizer.batch_decode([tokenizer.convert_tokens_to_ids(h) for h in result.hypotheses])


def in_ctranslate2(model: Any) -> Any:
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(str(model.files.folder))
        converter.convert(folder, quantization="int8", force=True)
        return ctranslate2.Translator(
            folder, compute_type="int8", intra_threads=torch.get_num_threads()
        )


def benchmark_rows(data: Path) -> list[tuple[str, str, float, float]]:
    """On a CPU, return a name, the peer's name, its seconds and ours. It needs `ctranslate2`.

    Each peer runs with the batch size that is fastest for it on every 12th sentence.
    `generate()` is slow, so its row is for every third sentence.
    """
    sources = Corpus.open(data, "wmt22-en-de", 48).sources
    model = load_pretrained(MODEL, AutoModelForSeq2SeqLM)
    ours = partial(with_ga_mt, None, device="cpu")
    seconds = {}
    for dtype in ("float32", "int8"):
        ours(sources[:1], dtype=dtype, n=2)
        seconds[dtype] = best_time(partial(ours, sources, dtype=dtype), 1)
    peers = {
        "`generate()`": (partial(with_generate, model), (2, 4), sources[::3], ["float32"]),
        "CTranslate2 int8": (
            partial(with_ctranslate2, in_ctranslate2(model), model.tokenizer),
            (2, 4),
            sources,
            ["float32", "int8"],
        ),
    }
    torch.manual_seed(0)
    rows = []
    for peer, (run, sizes, own, dtypes) in peers.items():
        run(1, ["Hello."])
        size = min(sizes, key=lambda size: best_time(partial(run, size, sources[::12]), 1))
        theirs = best_time(partial(run, size, own), 1)
        for dtype in dtypes:
            name = f"{SAMPLES} samples of {len(own)} sentences in {dtype}"
            whole = own is sources
            mine = seconds[dtype] if whole else best_time(partial(ours, own, dtype=dtype), 1)
            rows.append((name, f"{peer}, batches of {size}", theirs, mine))
    return rows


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
    model = Translator(MODEL, ModelLoader(LanguagePair.parse("en-de"), ga_mt.Settings())).model
    gpu = torch.cuda.get_device_name() if model.network.device.type == "cuda" else None
    sources = Corpus.open(arguments.data, "wmt22-en-de", 1024 if gpu else 16).sources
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
