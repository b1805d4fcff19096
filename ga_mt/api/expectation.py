"""Where translations fall against a model's expected information."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ga_mt.information.entropy import estimate_bands, information
from ga_mt.segment import seed_for
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.sampling.translator import Translator

UNITS = ("total", "per_token")


def locate(
    translator: "Translator", source: str, texts: Mapping[str, str], settings: Settings
) -> dict[str, Any]:
    """One source's H and deviation in bits, and each text's place against them."""
    seed = seed_for(settings.seed, source)
    samples, cut = translator.draw(source, settings.entropy_samples, seed)
    bands = estimate_bands(samples)
    scored = translator.logprobs(source, list(texts.values()))
    warnings = [f"{cut} samples never ended, so H is too low"] if cut else []
    if not all(translator.fits(source, text) for text in ("", *texts.values())):
        warnings.append("a text is past the model's token limit and was scored in part")
    return {
        "source": source,
        **{unit: dataclasses.asdict(band) for unit, band in bands.items()},
        "translations": {
            name: {unit: bands[unit].place(bits) for unit, bits in information(row).items()}
            for name, row in zip(texts, scored, strict=True)
        },
        "warnings": warnings,
    }


def summarise_places(records: Sequence[Mapping[str, Any]], name: str, unit: str) -> dict[str, Any]:
    """With the paper's test: a paired t-test of whether a text falls within H ± σ more often
    than the model's own samples for the same source do."""
    from scipy.stats import ttest_1samp

    pairs = [(record["translations"][name][unit], record[unit]) for record in records]
    excess = [(place["falls"] == "within") - band["samples_within"] for place, band in pairs]
    falls = Counter(place["falls"] for place, _ in pairs)
    is_testable = len(set(excess)) > 1
    return {
        **{side: falls[side] for side in ("below", "within", "above")},
        "bits_from_h": sum(place["bits"] - band["entropy"] for place, band in pairs) / len(pairs),
        "p": float(ttest_1samp(excess, 0, alternative="greater").pvalue) if is_testable else None,
    }
