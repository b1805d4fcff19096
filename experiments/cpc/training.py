"""Fine-tune with the Hugging Face trainer, into a folder that resumes and that `--model` reads."""

import copy
import dataclasses
import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from experiments.cpc.objective import Objective, PredictiveModel
from experiments.cpc.pairs import Encoded, Encoding, Pair, has_split, read_pairs
from ga_mt.errors import InputError, ModelError
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute
from ga_mt.models.loading import Pretrained, load_pretrained, read_config

RECIPE = "recipe.json"
MATRICES = "cpc.safetensors"

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class Recipe:
    """All that decides the trained weights, beside the data."""

    model: str
    languages: str
    steps: int
    objective: Objective
    batch_size: int = 32
    learning_rate: float = 3e-4
    seed: int = 0
    prompt: str | None = None


def train(
    recipe: Recipe, data: Path, out: Path, device: str = "auto", save_every: int = 200
) -> None:
    languages = LanguagePair.parse(recipe.languages)
    codes = (recipe.languages if "-" in recipe.languages else str(languages)).split("-", 1)
    pairs = read_pairs(data, "train", codes)
    held_out = read_pairs(data, "val", codes) if has_split(data, "val", codes) else []
    on_cpu = Compute(device).device.type == "cpu"
    description = _describe(recipe, pairs)
    if _is_finished(out, description):
        _LOG.warning("%s is already trained", out)
        return
    _check_model(recipe)
    model = load_translator(recipe.model)
    encoding = Encoding(model, languages, recipe.prompt)
    frozen = copy.deepcopy(model.network) if recipe.objective.weight else None
    predictive = PredictiveModel(model.network, frozen, recipe.objective)
    checkpoints = out / "checkpoints"
    rows = encoding.encode(pairs)
    out.mkdir(parents=True, exist_ok=True)
    (out / RECIPE).write_text(json.dumps(description, indent=2) + "\n", "utf-8")
    trainer = trainer_for(
        predictive,
        encoding,
        rows,
        recipe,
        checkpoints,
        held_out=encoding.encode(held_out) if held_out else None,
        use_cpu=on_cpu,
        save_steps=save_every,
        eval_steps=save_every,
    )
    trainer.train(resume_from_checkpoint=_last_whole_checkpoint(checkpoints))
    model.network.save_pretrained(out)
    model.tokenizer.save_pretrained(out)
    # Written last, since it marks the folder as finished.
    save_file({"matrices": predictive.matrices.detach().cpu()}, out / MATRICES)
    shutil.rmtree(checkpoints)


def load_translator(name: str) -> Pretrained:
    model = load_pretrained(name, transformers.AutoModelForSeq2SeqLM)
    for layer in model.network.modules():
        # Marian's positions are stored as weights, but are not learnt.
        if "Sinusoidal" not in type(layer).__name__:
            for weight in layer.parameters(recurse=False):
                weight.requires_grad_(True)
    # A dropped layer has no states, and the layers after it would be miscounted.
    model.network.get_decoder().layerdrop = 0.0
    return model


def trainer_for(
    model: torch.nn.Module,
    encoding: Encoding,
    rows: Sequence[Encoded],
    recipe: Recipe,
    folder: Path,
    held_out: Sequence[Encoded] | None = None,
    **options: Any,
) -> Any:
    arguments = transformers.TrainingArguments(
        str(folder),
        max_steps=recipe.steps,
        per_device_train_batch_size=recipe.batch_size,
        per_device_eval_batch_size=recipe.batch_size,
        learning_rate=recipe.learning_rate,
        warmup_ratio=0.05,
        seed=recipe.seed,
        eval_strategy="steps" if held_out else "no",
        prediction_loss_only=True,
        logging_steps=50,
        save_total_limit=2,
        save_safetensors=False,  # That format refuses tied weights.
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=False,
        report_to="none",
        **options,
    )
    return transformers.Trainer(model, arguments, encoding.batch, rows, held_out)


def _describe(recipe: Recipe, pairs: Sequence[Pair]) -> dict[str, Any]:
    fields = dataclasses.asdict(recipe)
    objective = {**fields.pop("objective"), "offsets": list(recipe.objective.offsets)}
    return {**fields, **objective, "data": hashlib.sha256(json.dumps(pairs).encode()).hexdigest()}


def _is_finished(out: Path, description: dict[str, Any]) -> bool:
    """Refuses a folder that holds anything but this very training."""
    if not (out / RECIPE).is_file():
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise InputError(f"{out} already holds something else; choose another --out")
        return False
    earlier = json.loads((out / RECIPE).read_text("utf-8"))
    if changed := [name for name, value in description.items() if earlier.get(name) != value]:
        raise InputError(
            f"{out} was started with other values for {', '.join(changed)} (see its {RECIPE}); "
            "repeat that command, or choose another --out"
        )
    return (out / MATRICES).exists()


def _check_model(recipe: Recipe) -> None:
    config = read_config(recipe.model)
    if not config.is_encoder_decoder:
        raise ModelError(f"model {recipe.model}: not an encoder-decoder")
    names = ("num_decoder_layers", "decoder_layers", "num_hidden_layers")
    layers = next(filter(None, (getattr(config, name, None) for name in names)))
    if not -layers - 1 <= recipe.objective.layer <= layers:
        raise InputError(f"--layer {recipe.objective.layer}: the decoder has {layers} layers")


def _last_whole_checkpoint(folder: Path) -> str | None:
    """The trainer writes its state last, so a checkpoint without one was cut short."""
    whole = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    return str(max(whole, key=lambda path: int(path.name.partition("-")[2]))) if whole else None
