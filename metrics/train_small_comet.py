"""Train a small COMET and a small QE model, in COMET's own checkpoint format.

Only the heads are trained, on a frozen multilingual MiniLM, which takes minutes on a CPU.
"""

import argparse
import copy
import csv
import json
import math
import random
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import sacrebleu
import torch
import yaml
from scipy.stats import kendalltau
from tqdm import tqdm

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
KINDS = {"small-comet": "RegressionMetric", "small-qe": "ReferencelessRegression"}
WORST_MQM = 25
EPOCHS = 12


@dataclass(frozen=True)
class Judgment:
    domain: str
    source: str
    translation: str
    reference: str
    mqm: float

    @property
    def quality(self) -> float:
        """From 0 to 1. The logarithm keeps a few very bad translations from ruling the loss."""
        return 1 - math.log1p(min(-self.mqm, WORST_MQM)) / math.log1p(WORST_MQM)


def read_judgments(folder: Path) -> list[Judgment]:
    judgments = []
    for path in sorted(folder.glob("*.csv")):
        with path.open(encoding="utf-8", newline="") as file:
            judgments += [
                Judgment(path.stem, row["src"], row["mt"], row["ref"], float(row["score"]))
                for row in csv.DictReader(file)
            ]
    if not judgments:
        raise SystemExit(f"{folder}: no CSV file with the columns src, mt, ref and score")
    return judgments


def split(judgments: list[Judgment]) -> tuple[list[Judgment], ...]:
    """Training, validation and test rows, 7:1:2. All rows of one source stay together."""
    sources = sorted({judgment.source for judgment in judgments})
    random.Random(0).shuffle(sources)
    tenth = {source: at % 10 for at, source in enumerate(sources)}
    parts = range(7), range(7, 8), range(8, 10)
    return tuple([j for j in judgments if tenth[j.source] in part] for part in parts)


def build(kind: str, encoder: str, encoder_class: str) -> Any:
    import comet.models
    import transformers

    torch.manual_seed(0)
    layer = transformers.AutoConfig.from_pretrained(encoder).num_hidden_layers
    return getattr(comet.models, kind)(
        encoder_model=encoder_class, pretrained_model=encoder, layer=layer, hidden_sizes=[384, 128]
    ).eval()


@torch.no_grad()
def embed(model: Any, judgments: list[Judgment]) -> dict[str, torch.Tensor]:
    distinct = {text for j in judgments for text in (j.source, j.translation, j.reference)}
    texts = sorted(distinct, key=lambda text: (len(text), text))
    vectors: dict[str, torch.Tensor] = {}
    for start in tqdm(range(0, len(texts), 32), desc="encoding", mininterval=5):
        batch = texts[start : start + 32]
        inputs = model.encoder.prepare_sample(batch)
        rows = model.get_sentence_embedding(inputs["input_ids"], inputs["attention_mask"])
        vectors.update(zip(batch, rows, strict=True))
    return vectors


def features(model: Any, rows: list[Judgment], vectors: dict[str, torch.Tensor]) -> torch.Tensor:
    h, s, r = (
        torch.stack([vectors[getattr(row, field)] for row in rows])
        for field in ("translation", "source", "reference")
    )
    against = [r, h * r, (h - r).abs()] if model.requires_references() else [s]
    return torch.cat([h, *against, h * s, (h - s).abs()], dim=1)


def predict(head: Any, inputs: torch.Tensor) -> list[float]:
    with torch.no_grad():
        return list(head.eval()(inputs)[:, 0].tolist())


def tau(scores: list[float], rows: list[Judgment]) -> float:
    return float(kendalltau(scores, [row.mqm for row in rows]).statistic)


def train(
    model: Any, rows: list[Judgment], validation: list[Judgment], vectors: dict[str, torch.Tensor]
) -> None:
    """Keep the epoch that ranks the validation rows best."""
    head = model.estimator
    inputs, checks = features(model, rows, vectors), features(model, validation, vectors)
    targets = torch.tensor([row.quality for row in rows])
    optimiser = torch.optim.AdamW(head.parameters(), lr=3e-4)
    epochs = []
    for _ in range(EPOCHS):
        head.train()
        for batch in torch.randperm(len(rows)).split(64):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(head(inputs[batch])[:, 0], targets[batch]).backward()
            optimiser.step()
        epochs.append((tau(predict(head, checks), validation), copy.deepcopy(head.state_dict())))
    head.load_state_dict(max(epochs, key=lambda epoch: epoch[0])[1])


def save(model: Any, folder: Path) -> None:
    (folder / "checkpoints").mkdir(parents=True, exist_ok=True)
    checkpoint = {
        "state_dict": model.state_dict(),
        "hyper_parameters": dict(model.hparams),
        "pytorch-lightning_version": version("pytorch-lightning"),
    }
    torch.save(checkpoint, folder / "checkpoints" / "model.ckpt")
    (folder / "hparams.yaml").write_text(yaml.safe_dump(dict(model.hparams)))


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="it holds judgments/*.csv")
    parser.add_argument("--out", type=Path, default=Path("out"))
    parser.add_argument("--encoder", default=ENCODER)
    parser.add_argument("--encoder-class", default="MiniLM", help="COMET's name for it")
    arguments = parser.parse_args(argv)
    judgments = read_judgments(arguments.data / "judgments")
    training, validation, test = split(judgments)
    domains = {j.domain: [row for row in test if row.domain == j.domain] for j in test}
    chrf = sacrebleu.CHRF()
    taus = {
        "chrF": {
            domain: tau(
                [chrf.sentence_score(j.translation, [j.reference]).score for j in rows], rows
            )
            for domain, rows in domains.items()
        }
    }
    vectors: dict[str, torch.Tensor] = {}
    for name, kind in KINDS.items():
        model = build(kind, arguments.encoder, arguments.encoder_class)
        vectors = vectors or embed(model, judgments)
        train(model, training, validation, vectors)
        save(model, arguments.out / name)
        taus[name] = {
            domain: tau(predict(model.estimator, features(model, rows, vectors)), rows)
            for domain, rows in domains.items()
        }
    print(json.dumps({"kendall_tau": taus, "test_rows": len(test)}, indent=2))


if __name__ == "__main__":
    main()
