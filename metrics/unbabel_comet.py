"""COMET as a ga-mt plug-in, for a Python on which unbabel-comet does not install."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from metrics.serving import Row, Sample, serve, shared_options
else:
    from serving import Row, Sample, serve, shared_options

# Libraries are imported late, so that a missing one is reported like any other failure to load.

NAMES = {"translation": "mt", "source": "src", "reference": "ref"}


def find_checkpoint(model: str) -> Path:
    """COMET's own `download_model` calls every failure "not supported"."""
    from huggingface_hub import snapshot_download

    given = Path(model).expanduser().absolute()
    if given.is_file():
        return given
    local = given.is_dir() or model.startswith(("/", ".", "~"))
    return Path(given if local else snapshot_download(model), "checkpoints", "model.ckpt")


def load_whole(path: Path) -> Any:
    import comet
    import torch

    model = comet.load_from_checkpoint(path)
    stored = torch.load(path, map_location="cpu", weights_only=True, mmap=True)["state_dict"]
    # COMET's loader leaves a missing weight random. No score reads the pooler.
    weights = (name for name, _ in model.named_parameters() if "pooler." not in name)
    if missing := [name for name in weights if name not in stored]:
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    return model


class Comet:
    def __init__(self, options: argparse.Namespace) -> None:
        import torch

        model = load_whole(find_checkpoint(options.model))
        if options.qe and model.requires_references():
            raise ValueError("it cannot score without a reference; leave out --qe")
        self._is_joint = "input_segments" in model.hparams
        apart = ["src", "ref"] if model.requires_references() else ["src"]
        inputs = {*model.hparams.get("input_segments", apart)} - ({"ref"} if options.qe else set())
        self._device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
        self._model = model.to(self._device).eval()
        self.declaration: dict[str, Any] = {
            "higher_is_better": True,
            "scale": 1,
            "needs": [need for need in ("source", "reference") if NAMES[need] in inputs],
            "signature": f"COMET|model:{options.model}|qe:{'no' if 'ref' in inputs else 'yes'}",
        }

    def encode(self, sample: Sample) -> Row:
        encoder = self._model.encoder
        texts = {NAMES[name]: text for name, text in sample.items()}
        rows = encoder.tokenizer(
            [*texts.values()], add_special_tokens=False, verbose=False
        ).input_ids
        ids = [token for row in rows for token in row]
        apart = max(map(len, rows)) + 2 > encoder.max_positions - 2
        joined = len(ids) + 2 + (len(rows) - 1) * encoder.size_separator > encoder.max_positions
        return Row(ids, joined if self._is_joint else apart, texts=texts)

    def score(self, rows: list[Row]) -> list[float]:
        """COMET's `predict()` would build a trainer, and move the model, for each batch."""
        import torch

        batch = self._model.prepare_sample([row.texts for row in rows], stage="predict")
        with torch.inference_mode():
            batch = self._model.transfer_batch_to_device(batch, torch.device(self._device), 0)
            return list(self._model.predict_step(batch).scores.tolist())


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = shared_options(__doc__, "Unbabel/wmt22-comet-da", cuts=False)
    parser.add_argument("--qe", action="store_true", help="score without a reference")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    sys.exit(serve(Comet, parse(sys.argv[1:])))
