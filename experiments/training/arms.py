"""Train one arm of the study, and record what it does on the test set."""

import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import ga_mt
from experiments.samples import MODEL
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute
from ga_mt.models.loading import Pretrained
from ga_mt.training import TrainingOptions
from ga_mt.training.fine_tuning import load_translator, trainer_for
from ga_mt.training.objective import PredictiveModel, info_nce
from ga_mt.training.pairs import Encoding, Pair, read_pairs

CODES = ("en", "de")
PROBED_OFFSETS = (1, 2, 4, 8)
ARMS = {"baseline": 0.0, "cpc-0.1": 0.1, "cpc-1": 1.0}
BATCH_SIZE = 64


def run_arm(name: str, steps: int, data: Path, work: Path) -> dict[str, Any]:
    """Kept in `work`, so that the figures can be made on another machine than the training."""
    record = work / f"{name}-{steps}.json"
    if not record.exists():
        folder, device = record.with_suffix(""), Compute().device
        options: dict[str, Any] = {"steps": steps, "weight": ARMS[name], "batch_size": BATCH_SIZE}
        start = time.perf_counter()
        ga_mt.train(data, "en-de", model=MODEL, out=folder, save_every=1000, **options)
        seconds = time.perf_counter() - start
        model = load_translator(str(folder))
        model.network.requires_grad_(False).to(device)
        encoding = Encoding(model, LanguagePair.parse("en-de"), None)
        test = read_pairs(data, "test2016", CODES)
        found = {
            "seconds": seconds,
            "device": torch.cuda.get_device_name() if device.type == "cuda" else "the CPU",
            "outputs": _beam_search(model, encoding, test),
            "prediction": _probe(model, encoding, steps, read_pairs(data, "train", CODES), test),
        }
        record.write_text(json.dumps(found), "utf-8")
    return dict(json.loads(record.read_text("utf-8")))


def _batches(encoding: Encoding, pairs: Sequence[Pair], device: Any) -> list[dict[str, Any]]:
    rows = encoding.encode(pairs)
    batches = (encoding.batch(rows[at : at + BATCH_SIZE]) for at in range(0, len(rows), BATCH_SIZE))
    return [{name: ids.to(device) for name, ids in batch.items()} for batch in batches]


def _beam_search(model: Pretrained, encoding: Encoding, pairs: Sequence[Pair]) -> list[str]:
    outputs = []
    for batch in _batches(encoding, pairs, model.network.device):
        ids = model.network.generate(
            batch["input_ids"],
            attention_mask=batch["attention_mask"],
            num_beams=5,
            max_new_tokens=128,
        )
        outputs += model.tokenizer.batch_decode(ids, skip_special_tokens=True)
    return outputs


def _probe(
    model: Pretrained,
    encoding: Encoding,
    steps: int,
    training: Sequence[Pair],
    test: Sequence[Pair],
) -> list[list[list[float]]]:
    """Fit fresh matrices to a finished model, since the baseline has none of its own.

    For each test batch and offset: the states, the right picks, and the sum of the losses.
    """
    shorter = TrainingOptions(
        weight=1.0,
        offsets=PROBED_OFFSETS,
        steps=max(1, steps // 3),
        batch_size=BATCH_SIZE,
        learning_rate=1e-3,
    )
    probe = PredictiveModel(model.network, load_translator(MODEL).network, shorter)
    with tempfile.TemporaryDirectory() as scratch:
        trainer_for(probe, encoding, Path(scratch), training, save_strategy="no").run()
    with torch.inference_mode():
        return [
            [_tally(scores) for scores in probe.eval().run(**batch)[1]]
            for batch in _batches(encoding, test, model.network.device)
        ]


def _tally(scores: torch.Tensor) -> list[float]:
    right = scores.argmax(dim=1).cpu() == torch.arange(len(scores))
    return [len(scores), int(right.sum()), float(info_nce(scores).sum())]
