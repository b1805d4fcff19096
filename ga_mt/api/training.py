"""Fine-tune a translation model."""

from pathlib import Path
from typing import Any

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.settings.loading import load_checked, load_settings
from ga_mt.training import TrainingOptions


def train(
    data: str | Path,
    languages: str,
    *,
    model: str | Path,
    out: str | Path,
    progress: bool = False,
    **options: Any,
) -> Path:
    """Fine-tune a model with contrastive predictive coding, as `ga-mt train` does, and return
    the folder that holds it.

    Args:
        data: A folder with `train.en` and `train.de`, and perhaps `val.en` and `val.de`.
        languages: The pair, such as "en-de", spelled as the files' names end.
        model: The encoder-decoder to start from: a hub name or a folder.
        out: A new folder for the trained model. The same call resumes a stopped training there.
        progress: Show a progress bar.
        **options: Named like their flags. `steps` is required. The others are `weight`,
            `offsets`, `layer`, `span`, `batch_size`, `learning_rate`, `seed`, `prompt`,
            `save_every` and `device`.
    """
    for name, path in {"data": data, "model": model, "out": out}.items():
        if not isinstance(path, str | Path) or not path:
            raise InputError(f"{name} must name a folder")
    pair, checked = LanguagePair.parse(languages), load_checked(TrainingOptions, None, options)
    load_settings(prompt=checked.prompt)  # The prompt must be one that translate accepts.

    from ga_mt.training.fine_tuning import fine_tune  # A mistyped option need not wait for torch.

    folder = Path(out).expanduser()
    fine_tune(str(model), Path(data).expanduser(), pair, checked, folder, progress)
    return folder
