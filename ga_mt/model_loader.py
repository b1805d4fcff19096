"""Set up a run's models, for its languages and settings. `models.cache` keeps their weights."""

from functools import cached_property
from typing import TYPE_CHECKING

from ga_mt.errors import InputError, ModelError
from ga_mt.languages import LanguagePair
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.information.checker import Checker
    from ga_mt.information.profile import SurprisalModel
    from ga_mt.models.compute import Compute
    from ga_mt.models.linear import Kernel
    from ga_mt.models.served import ServedModel
    from ga_mt.sampling.llm import LocalLlm, ServedLlm
    from ga_mt.sampling.served import ServedSampler
    from ga_mt.sampling.translator import Sampler, Translator

DEFAULT_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
OPUS_MT = "Helsinki-NLP/opus-mt-"
_OPUS_CODES = {"fil": "tl"}


def translation_model(settings: Settings, languages: LanguagePair) -> str:
    codes = (_OPUS_CODES.get(side.code, side.code) for side in (languages.source, languages.target))
    return settings.substitute(settings.model or OPUS_MT + "-".join(codes))


class ModelLoader:
    """Imports wait until a model is asked for: string metrics must not pay for torch."""

    def __init__(self, languages: LanguagePair, settings: Settings) -> None:
        self.languages = languages
        self.settings = settings
        self._served: dict[tuple[str, str], ServedModel] = {}

    @cached_property
    def compute(self) -> "Compute":
        from ga_mt.models.compute import Compute

        return Compute(self.settings.device, self.settings.batch_tokens, self.settings.dtype)

    def translator(self, name: str) -> "Translator":
        from ga_mt.sampling.translator import Translator

        # A metric may name another model than the one that the system prompt was written for.
        is_own = not self.settings.model or name == translation_model(self.settings, self.languages)
        prompts = self.settings.prompt, self.settings.system_prompt if is_own else None
        return Translator(name, self.languages, self.compute, *prompts)

    def sampler(self, name: str) -> "Sampler":
        from ga_mt.sampling.translator import Sampler

        return Sampler(self.translator(name), self.settings, self.settings.merges_sampling)

    def served(self, url: str | None, name: str) -> "ServedModel":
        from ga_mt.models.served import ServedModel

        if not url:  # The client would fall back to its maker's host.
            raise InputError(f"model {name} needs a --server")
        if (url, name) not in self._served:  # All its roles share one limit on requests.
            self._served[url, name] = ServedModel(url, name, self.settings)
        return self._served[url, name]

    def served_sampler(self, name: str) -> "ServedSampler":
        from ga_mt.sampling.served import ServedSampler

        return ServedSampler(self.served(self.settings.server, name), self.languages, self.settings)

    def llm(self, name: str) -> "ServedLlm | LocalLlm":
        from ga_mt.sampling.llm import LocalLlm, ServedLlm

        if url := self.settings.llm_server or self.settings.server:
            return ServedLlm(self.served(url, name), self.settings)
        return LocalLlm(self.chat(name, "the --llm"), self.settings)

    def chat(self, name: str, role: str) -> "Translator":
        from ga_mt.models.loading import has_chat_template
        from ga_mt.sampling.translator import Translator

        if not has_chat_template(name):
            raise ModelError(f"model {name} is no chat model, so it cannot be {role}")
        return Translator(name, self.languages, self.compute, "{source}")

    def surprisal_model(
        self, name: str, masked: "Kernel" = "float32", causal: "Kernel" = "float32"
    ) -> "SurprisalModel":
        """Each kind of model has its own kernel."""
        from ga_mt.information.masked import MaskedLanguageModel
        from ga_mt.information.surprisal import LanguageModel
        from ga_mt.models.loading import is_masked, read_config

        if is_masked(read_config(name)):
            return MaskedLanguageModel(name, self.compute.with_kernel(masked))
        return LanguageModel(name, self.compute.with_kernel(causal))

    def checker(self, name: str, kernel: "Kernel" = "int8") -> "Checker":
        from ga_mt.information.checker import Checker

        return Checker(self.surprisal_model(name, kernel))
