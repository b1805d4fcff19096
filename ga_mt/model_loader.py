"""Set up a run's models, for its languages and settings. `models.cache` keeps their weights."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from ga_mt.languages import LanguagePair
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.information.checker import Checker
    from ga_mt.information.profile import SurprisalModel
    from ga_mt.information.surprisal import LanguageModel
    from ga_mt.models.compute import Compute
    from ga_mt.sampling.translator import Translator

Loaded = TypeVar("Loaded")

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"


def translation_model(settings: Settings, languages: LanguagePair) -> str:
    return settings.substitute(settings.model or f"Helsinki-NLP/opus-mt-{languages}")


class ModelLoader:
    """Imports wait until a model is asked for: string metrics must not pay for torch."""

    def __init__(self, languages: LanguagePair, settings: Settings) -> None:
        self.languages = languages
        self.settings = settings
        self._loaded: dict[Hashable, Any] = {}

    @cached_property
    def compute(self) -> "Compute":
        from ga_mt.models.compute import Compute

        return Compute(self.settings.device, self.settings.batch_tokens, self.settings.dtype)

    def shared(self, key: Hashable, load: Callable[[], Loaded]) -> Loaded:
        if key not in self._loaded:
            self._loaded[key] = load()
        loaded: Loaded = self._loaded[key]
        return loaded

    def translator(self, name: str) -> "Translator":
        """Every sampler is chosen here."""
        from ga_mt.sampling.translator import Translator

        return self.shared(
            ("translator", name),
            lambda: Translator(name, self.languages, self.compute, self.settings.prompt),
        )

    def language_model(self, name: str) -> "LanguageModel":
        from ga_mt.information.surprisal import LanguageModel

        return self.shared(("language model", name), lambda: LanguageModel(name, self.compute))

    def surprisal_model(self, name: str) -> "SurprisalModel":
        from ga_mt.information.masked import MaskedLanguageModel
        from ga_mt.models.loading import is_masked, read_config

        if not is_masked(read_config(name)):
            return self.language_model(name)
        return self.shared(("masked model", name), lambda: MaskedLanguageModel(name, self.compute))

    def checker(self, name: str) -> "Checker":
        from ga_mt.information.checker import Checker

        return Checker(self.surprisal_model(name))
