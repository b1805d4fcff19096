"""A text's uniformity, alone and against its source's: the paper's Table 1, Figures 6 and 7."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ga_mt.analysis.closeness import gaps, machines_against_people
from ga_mt.information.documents import lexical_tokens, mtld, rhythm, type_token_ratio
from ga_mt.information.language_check import unknown_languages, warn_of
from ga_mt.information.profile import Profile, documents_of
from ga_mt.information.uniformity import MEASURES, Measures, measure, unigram_surprisals
from ga_mt.languages import Language, LanguagePair
from ga_mt.runner.run_folder import RunFolder


def measure_all(profiles: Sequence[Profile], language: Language, exponent: float) -> list[Measures]:
    """GV is taken around the mean of these profiles."""
    bits = [value for profile in profiles for value in profile.bits]
    mean = float(np.mean(bits)) if bits else None
    unigrams = (unigram_surprisals(profile.words, language) for profile in profiles)
    return [measure(p.bits, own, mean, exponent) for p, own in zip(profiles, unigrams, strict=True)]


def _joined(profiles: Sequence[Profile]) -> Profile:
    return Profile([w for p in profiles for w in p.words], [b for p in profiles for b in p.bits])


class ProfiledText:
    """What a finished run of `surprisal` found."""

    def __init__(self, folder: RunFolder) -> None:
        options = (manifest := folder.manifest())["options"]
        self.language = LanguagePair.parse(manifest["languages"]).source
        self.lines = [line for record in folder.complete_records() for line in record["lines"]]
        self.profiles = [Profile(line["words"], line["bits"]) for line in self.lines]
        self.documents = documents_of([line["document"] for line in self.lines])
        self._wholes = [_joined(self.profiles[own.start : own.stop]) for own in self.documents]
        self.by_segment = measure_all(self.profiles, self.language, options["exponent"])
        self.by_document = measure_all(self._wholes, self.language, options["exponent"])
        self.model = options.get("language model")

    def diversity(self, lines: range | None = None) -> dict[str, float | None]:
        tokens = lexical_tokens(self.lines[at]["text"] for at in lines or range(len(self.lines)))
        return {"ttr": type_token_ratio(tokens), "mtld": mtld(tokens)}

    def summary(self) -> dict[str, Any]:
        columns = {m: [v for row in self.by_segment if (v := row[m]) is not None] for m in MEASURES}
        documents = zip(self.documents, self.by_document, self._wholes, strict=True)
        return {
            "measures": {
                name: {"mean": statistics.fmean(values), "deviation": statistics.pstdev(values)}
                for name, values in columns.items()
                if values
            },
            **self.diversity(),
            "documents": [
                {
                    "first_line": self.lines[lines.start]["line"],
                    "measures": measures,
                    **self.diversity(lines),
                    "rhythm": rhythm(whole.bits),
                }
                for lines, measures, whole in documents
            ],
            "unknown_languages": warn_of(unknown_languages([self.language], zip(self.profiles))),
        }


def compare_texts(
    source: ProfiledText, machines: Mapping[str, ProfiledText], people: Mapping[str, ProfiledText]
) -> dict[str, Any]:
    translations = {
        name: {
            "by_segment": _compare_measures(source.by_segment, text.by_segment),
            "by_document": _compare_measures(source.by_document, text.by_document),
            **text.diversity(),
        }
        for name, text in {**people, **machines}.items()
    }
    # A person's translation comes first, so a system's errors are not blamed on the model.
    first, *_ = *people.values(), *machines.values()
    lines = zip(source.profiles, first.profiles, strict=True)
    sides, one_model = [source.language, first.language], source.model == first.model
    unknown = warn_of(unknown_languages(sides, lines, one_model=one_model))
    found: dict[str, Any] = {"translations": translations, "unknown_languages": unknown}
    each = [range(at, at + 1) for at in range(len(source.documents))]
    units = {"by_segment": source.documents, "by_document": each} if machines and people else {}
    for unit, documents in units.items():
        ours, theirs = ([getattr(t, unit) for t in side.values()] for side in (machines, people))
        test = machines_against_people(getattr(source, unit), ours, theirs, documents)
        found.setdefault("machines_against_people", {})[unit] = test
    return found


def _column(rows: Sequence[Measures], name: str) -> Any:
    return np.array([row[name] for row in rows], dtype=float)


def _mean(values: Any) -> float | None:
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def correlation(first: Any, second: Any) -> dict[str, Any] | None:
    """Pearson's r, with Fisher's 95% interval."""
    from scipy.stats import pearsonr

    known = ~(np.isnan(first) | np.isnan(second))
    first, second, count = first[known], second[known], int(known.sum())
    if count < 4 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    found = pearsonr(first, second)
    interval = list(map(float, found.confidence_interval()))
    return {"r": float(found.statistic), "interval": interval, "n": count}


def _compare_measures(source: Sequence[Measures], other: Sequence[Measures]) -> dict[str, Any]:
    found = {}
    for name in MEASURES:
        ours, theirs = _column(source, name), _column(other, name)
        means = {"source_mean": _mean(ours), "mean": _mean(theirs)}
        found[name] = means | gaps(ours, theirs) | {"correlation": correlation(ours, theirs)}
    return found


def threshold_curves(
    translations: Mapping[str, Sequence[Measures]], quality: Sequence[float]
) -> list[dict[str, Any]]:
    """Mean LV over the segments whose quality reaches each decile, the same ones for all."""
    points = []
    for threshold in np.unique(np.quantile(quality, np.arange(9) / 10)).tolist():
        kept = np.array(quality) >= threshold
        means = {name: _mean(_column(rows, "lv")[kept]) for name, rows in translations.items()}
        points.append({"threshold": threshold, "segments": int(kept.sum()), "lv": means})
    return points


def shown_correlation(found: Mapping[str, Any] | None) -> str:
    return "{:.2f} [{:.2f}, {:.2f}]".format(found["r"], *found["interval"]) if found else "-"
