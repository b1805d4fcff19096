"""What a run's models and metrics are built from. `models.cache` keeps their weights."""

import pkgutil
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.models.compute import Compute
    from ga_mt.models.served import ServedModel

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
OPUS_MT = "Helsinki-NLP/opus-mt-"
_OPUS_CODES = {"fil": "tl"}


def translation_model(settings: Settings, languages: LanguagePair) -> str:
    codes = (_OPUS_CODES.get(side.code, side.code) for side in (languages.source, languages.target))
    return settings.substitute(settings.model or OPUS_MT + "-".join(codes))


def construct(constructor: str, *arguments: Any, **options: Any) -> Any:
    """Call `MODULE:NAME` of ga_mt. It is imported only now: string metrics must not load torch."""
    return pkgutil.resolve_name(f"ga_mt.{constructor}")(*arguments, **options)


class ModelLoader:
    """Every model and neural metric is constructed from its name and one of these."""

    def __init__(self, languages: LanguagePair, settings: Settings) -> None:
        self.languages = languages
        self.settings = settings
        self._served: dict[tuple[str, str], ServedModel] = {}

    @cached_property
    def compute(self) -> "Compute":
        from ga_mt.models.compute import Compute

        return Compute(self.settings.device, self.settings.batch_tokens, self.settings.dtype)

    def served(self, url: str | None, name: str) -> "ServedModel":
        from ga_mt.models.served import ServedModel

        if not url:  # The client would fall back to its maker's host.
            raise InputError(f"model {name} needs a --server")
        if (url, name) not in self._served:  # All its roles share one limit on requests.
            self._served[url, name] = ServedModel(url, name, self.settings)
        return self._served[url, name]
