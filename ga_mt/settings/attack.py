"""The settings that only an attack has."""

from typing import Any, Literal

from pydantic import ValidationInfo, field_validator

from ga_mt.settings import PluginName, Settings, attack_setting
from ga_mt.settings.error_kinds import ERROR_KINDS, KINDS, UNCHECKED_KINDS

_EVOLUTION = {"population": 24, "generations": 200, "patience": 30, "budget": 2000}


class AttackSettings(Settings):
    """The paper states no weight or margins for its attacks, so these are ours."""

    target: PluginName | None = attack_setting(None, "the metric to fool")
    judge: PluginName | None = attack_setting(
        None, "a third metric, unused in the search, to check successes"
    )
    pairs: Literal["free", "minimal", "covered"] = attack_setting(
        "free", "minimal: one error; covered: with rewordings that make up for it; free: any change"
    )
    compare: tuple[PluginName, ...] = attack_setting((), "further metrics for the weakness profile")
    kind: str | None = attack_setting(
        None, f"only this kind: {', '.join(dict.fromkeys(ERROR_KINDS + KINDS['free']))}"
    )
    universal: Literal["text", "suffix"] | None = attack_setting(
        None, "evolve one text for every source, or one suffix for every translation"
    )
    universal_sample: int = attack_setting(32, "segments on which that text evolves", ge=1)
    held_out_weight: float = attack_setting(
        0.1, "how much a fall of the held-out metric counts", gt=0
    )
    target_margin: float = attack_setting(
        0.01, "the target's least rise, as a part of its scale", gt=0
    )
    held_out_margin: float = attack_setting(
        0.01, "the held-out metric's least fall, as a part of its scale", gt=0
    )
    word_budget: int | None = attack_setting(
        None, "most words to score per segment, in all texts", ge=1
    )

    @field_validator("kind")
    @classmethod
    def _check_kind(cls, kind: str | None, info: ValidationInfo) -> str | None:
        if kind and kind not in KINDS[pairs := info.data.get("pairs", "free")]:
            raise ValueError(f"--pairs {pairs} has {', '.join(KINDS[pairs])}")
        return kind

    @classmethod
    def _with_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        search: dict[str, Any] = dict(_EVOLUTION)
        if given.get("pairs", "free") != "free":
            search = {"budget": 60}
            if given["pairs"] == "covered" or given.get("kind") not in UNCHECKED_KINDS:
                search["checker"] = "FacebookAI/xlm-roberta-base"
        elif given.get("universal"):
            search |= {"population": 16, "elite": 4, "tournament": 8, "crossover_rate": 1.0}
            # The sample's segments then share one encoder pass for each text.
            search["merge_requests"] = True
        elif "budget" not in given:
            # An edit moves a long text's score less, so its search drags.
            search["word_budget"] = 400_000
        return {"floor": None, "guards": False, **search, **given}
