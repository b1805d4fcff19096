"""A translation model's candidates, and where translations fall against its entropy."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ga_mt.api.arguments import checked_columns, checked_settings, input_from, run_options
from ga_mt.errors import InputError
from ga_mt.formats.inputs import Input
from ga_mt.jobs.sample import EntropyJob, SampleJob, sampler_for, takes_context, with_context
from ga_mt.languages import LanguagePair
from ga_mt.runner.run import run_job
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Candidate, Record, Segment
from ga_mt.settings import Settings

_UNITS = ("total", "per_token")


@dataclass(frozen=True)
class Entropy:
    records: list[Record]
    """For each source that is not blank: H and its deviation, and each translation's place."""
    summary: dict[str, dict[str, dict[str, Any]]]
    """By translation, `total` and `per_token`: `below`, `within`, `above`, `bits_from_h`, `p`."""


def sample(
    sources: Iterable[str],
    languages: str,
    *,
    documents: Iterable[str] | None = None,
    settings: Settings | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    progress: bool = False,
) -> list[list[Candidate]]:
    """Draw each source's candidates, as `ga-mt sample` does. `translate` takes the result.

    Args:
        sources: The texts to translate.
        languages: The pair, such as "en-de".
        documents: For each source, its document's id. A chat or served model then also sees the
            sources before it.
        settings: From `load_settings`; `model`, `n` and `strategy` say what is drawn.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does one of N parts, for `merge`.
        progress: Show a progress bar.
    """
    given = input_from(sources, documents=documents)
    job, segments = prepare_sampling(given, languages, checked_settings(settings))
    with run_job(job, segments, run_options(run_dir, overwrite, shard, progress)) as folder:
        return read_samples(folder)


def prepare_sampling(
    given: Input, languages: str, settings: Settings
) -> tuple[SampleJob, list[Segment]]:
    job = SampleJob(languages=LanguagePair.parse(languages), settings=settings)
    sampler = sampler_for(settings, job.languages)
    if given.documents and not takes_context(sampler, settings):
        raise InputError(f"--documents is for a chat or served --model, which {sampler} is not")
    return job, with_context(given.segments, given.documents, sampler, settings)


def read_samples(folder: RunFolder) -> list[list[Candidate]]:
    rows = [[Candidate(**c) for c in record["candidates"]] for record in folder.complete_records()]
    folder.write_summary({"segments": len(rows), "candidates": sum(map(len, rows))})
    return rows


def entropy(
    sources: Iterable[str],
    languages: str,
    *,
    translations: Mapping[str, Iterable[str]] | None = None,
    settings: Settings | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    progress: bool = False,
) -> Entropy:
    """Estimate a translation model's entropy for each source, as `ga-mt entropy` does.

    Args:
        sources: The source texts.
        languages: The pair, such as "en-de".
        translations: Texts to place against the entropy: by name, one for each source.
        settings: From `load_settings`; `model` and `entropy_samples` matter most.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does one of N parts, for `merge`.
        progress: Show a progress bar.
    """
    job, segments = prepare_entropy(sources, translations, languages, checked_settings(settings))
    with run_job(job, segments, run_options(run_dir, overwrite, shard, progress)) as folder:
        return read_entropy(folder)


def prepare_entropy(
    sources: Iterable[str],
    translations: Mapping[str, Iterable[str]] | None,
    languages: str,
    settings: Settings,
) -> tuple[EntropyJob, list[Segment]]:
    job = EntropyJob(languages=LanguagePair.parse(languages), settings=settings)
    segments = input_from(sources).segments
    columns = checked_columns("translations", translations, len(segments))
    rows = (tuple(Candidate(own[s.index], name) for name, own in columns.items()) for s in segments)
    return job, [replace(s, candidates=row) for s, row in zip(segments, rows, strict=True)]


def read_entropy(folder: RunFolder) -> Entropy:
    records = [record for record in folder.complete_records() if "translations" in record]
    summary = {
        name: {unit: _summarise_places(records, name, unit) for unit in _UNITS}
        for name in (records[0]["translations"] if records else ())
    }
    folder.write_summary(summary)
    return Entropy(records, summary)


def _summarise_places(records: Sequence[Record], name: str, unit: str) -> dict[str, Any]:
    """`p` is from the paper's paired t-test of whether a text falls within H ± σ more often than
    the model's own samples for the same source do."""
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
