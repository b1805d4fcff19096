"""Fine-tune with the Hugging Face trainer, into a folder that resumes and that `--model` reads."""

import copy
import hashlib
import json
import logging
import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file

from ga_mt.errors import GaMtError, InputError, ModelError
from ga_mt.formats.output import naming_write_errors, write_whole
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute, is_out_of_memory
from ga_mt.models.hub import find_transformer
from ga_mt.models.loading import Pretrained, load_pretrained, quietly, read_config
from ga_mt.runner.progress import with_progress
from ga_mt.runner.run_folder import hold
from ga_mt.training import TrainingOptions
from ga_mt.training.objective import PredictiveModel
from ga_mt.training.pairs import Encoding, Pair, has_split, read_pairs

RECIPE = "recipe.json"
MATRICES = "cpc.safetensors"
CHECKPOINTS = "checkpoints"

_LOG = logging.getLogger("ga_mt")
_HASHED = {"data": "training data", "validation": "validation data", "revision": "starting model"}


def fine_tune(
    name: str,
    data: Path,
    languages: LanguagePair,
    options: TrainingOptions,
    out: Path,
    progress: bool,
) -> None:
    codes = [language.tag for language in languages.sides]
    pairs = read_pairs(data, "train", codes)
    validation = read_pairs(data, "val", codes) if has_split(data, "val", codes) else []
    _check_is_ours(out)
    on_cpu = Compute(options.device).device.type == "cpu"
    _check_model(name, options.layer)
    # Validation draws a random number, so its data and `save_every` move the weights too.
    recipe = {
        "model": name,
        "revision": find_transformer(name).revision,
        "languages": "-".join(codes),
        **options.model_dump(mode="json", exclude={"device"}),
        "data": hashlib.sha256(json.dumps(pairs).encode()).hexdigest(),
        "validation": hashlib.sha256(json.dumps(validation).encode()).hexdigest(),
    }
    with hold(out / ".training.lock", "training"):
        _check_recipe(out, recipe)
        if _is_finished(out):
            _LOG.info("%s is already trained", out)
            return
        model = load_translator(name)
        encoding = Encoding(model, languages, options.prompt)
        frozen = copy.deepcopy(model.network) if options.weight else None
        predictive = PredictiveModel(model.network, frozen, options)
        checkpoints = out / CHECKPOINTS
        trainer = trainer_for(predictive, encoding, checkpoints, pairs, validation, use_cpu=on_cpu)
        trainer.run(*_last_whole_checkpoint(out), progress=progress)
        with naming_write_errors(out), quietly():
            model.network.save_pretrained(out)
            model.tokenizer.save_pretrained(out)
            # The matrices mark the folder as finished, so they come last and all at once.
            save_file({"matrices": predictive.matrices.data.cpu()}, checkpoints / MATRICES)
            (checkpoints / MATRICES).replace(out / MATRICES)
            shutil.rmtree(checkpoints)


def _check_model(name: str, layer: int) -> None:
    config = read_config(name)
    if not config.is_encoder_decoder:
        raise ModelError(f"model {name}: not an encoder-decoder")
    keys = ("num_decoder_layers", "decoder_layers", "num_hidden_layers")
    layers = next(filter(None, (getattr(config, key, None) for key in keys)), None)
    if layers is None:
        raise ModelError(f"model {name}: its config.json does not give the decoder's layers")
    if not -layers - 1 <= layer <= layers:
        raise InputError(f"option layer cannot be {layer}: the decoder has {layers} layers")


def load_translator(name: str) -> Pretrained:
    """Load a copy of the model whose weights can be trained."""
    model = load_pretrained(name, transformers.AutoModelForSeq2SeqLM, dtype=torch.float32)
    for layer in model.network.modules():
        # Marian's positions are stored as weights, but are not learnt.
        layer.requires_grad_("Sinusoidal" not in type(layer).__name__)
    # A dropped layer has no states, and the layers after it would be miscounted.
    model.network.get_decoder().layerdrop = 0.0
    return model


class _Trainer(transformers.Trainer):  # type: ignore[misc]
    def run(self, done: int = 0, checkpoint: str | None = None, *, progress: bool = False) -> None:
        with with_progress(None, self.args.max_steps, done, progress, "step") as self._bar:
            try:
                self.train(resume_from_checkpoint=checkpoint)
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise GaMtError("out of memory; try a smaller --batch-size") from error
                raise

    def log(self, logs: dict[str, float], *_: Any, **__: Any) -> None:
        """Show the steps and the losses, and stop a training that has diverged."""
        step = self.state.global_step
        if "eval_loss" in logs:
            _LOG.info("step %d: validation loss %.4f", step, logs["eval_loss"])
        if "loss" in logs:
            if not math.isfinite(logs["loss"] + logs["grad_norm"]):
                raise GaMtError(f"training diverged at step {step}; try a lower --learning-rate")
            self._bar.set_postfix(loss=logs["loss"], refresh=False)
            self._bar.update(min(step, self.state.max_steps) - self._bar.n)

    def save_model(self, output_dir: str, *_: Any, **__: Any) -> None:
        """The trainer's own format, safetensors, refuses tied weights."""
        if self.args.should_save:
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            torch.save(self.model.state_dict(), Path(output_dir, transformers.utils.WEIGHTS_NAME))


def trainer_for(
    model: PredictiveModel,
    encoding: Encoding,
    folder: Path,
    pairs: Sequence[Pair],
    validation: Sequence[Pair] = (),
    **more: Any,
) -> _Trainer:
    options, rows = model.options, encoding.encode(pairs)
    held_out = encoding.encode(validation) if validation else None
    arguments = transformers.TrainingArguments(
        str(folder),
        max_steps=options.steps,
        per_device_train_batch_size=options.batch_size,
        per_device_eval_batch_size=options.batch_size,
        learning_rate=options.learning_rate,
        warmup_steps=math.ceil(0.05 * options.steps),
        seed=options.seed,
        eval_strategy="steps" if held_out else "no",
        eval_steps=options.save_every,
        save_steps=options.save_every,
        prediction_loss_only=True,
        logging_steps=1,
        logging_nan_inf_filter=False,
        save_total_limit=2,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        disable_tqdm=True,
        report_to="none",
        **more,
    )
    return _Trainer(model, arguments, encoding.batch, rows, held_out)


def _stored_recipe(out: Path) -> dict[str, Any]:
    """Empty if the folder has no recipe, or if a file of that name is not one of ours."""
    with suppress(OSError, ValueError):
        stored = json.loads((out / RECIPE).read_bytes())
        if isinstance(stored, dict) and stored.keys() >= {"model", "steps", "offsets", "data"}:
            return stored
    return {}


def _visible_names(out: Path) -> set[str]:
    return {path.name for path in out.iterdir() if not path.name.startswith(".")}


def _check_is_ours(out: Path) -> None:
    if out.exists() and not _stored_recipe(out) and (not out.is_dir() or _visible_names(out)):
        raise InputError(f"{out} already holds something else; choose another --out")


def _check_recipe(out: Path, recipe: dict[str, Any]) -> None:
    """Record the recipe, or refuse the folder if it holds the work of a different training."""
    # A try that reached no checkpoint, say for lack of memory, has nothing to protect.
    if not (_last_whole_checkpoint(out)[0] or _visible_names(out) - {RECIPE, CHECKPOINTS}):
        write_whole(out / RECIPE, [json.dumps(recipe, indent=2), "\n"])
    stored = _stored_recipe(out)
    if changed := [
        f"the {_HASHED[key]} changed" if key in _HASHED else f"{key} was {stored[key]}, now {now}"
        for key, now in recipe.items()
        if stored.get(key, now) != now
    ]:
        raise InputError(
            f"{out} holds a different training: {'; '.join(changed)}. "
            "Repeat the first command, or choose another --out"
        )


def _is_finished(out: Path) -> bool:
    # A user may have deleted the matrices, since translating does not need them.
    has_only_model = (out / "config.json").exists() and not (out / CHECKPOINTS).exists()
    return has_only_model or (out / MATRICES).exists()


def _last_whole_checkpoint(out: Path) -> tuple[int, str | None]:
    """Its step and folder. The trainer writes its state last, so a checkpoint whose state is
    missing or unreadable was cut short."""
    whole = []
    for state in (out / CHECKPOINTS).glob("checkpoint-*/trainer_state.json"):
        with suppress(ValueError):
            whole.append((json.loads(state.read_bytes())["global_step"], str(state.parent)))
    return max(whole, default=(0, None))
