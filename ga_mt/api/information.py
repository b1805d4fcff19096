"""Surprisal for any text, alone or beside its translations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ga_mt.analysis.comparison import ProfiledText, compare_texts, threshold_curves
from ga_mt.api import DEFAULT_CONTEXT, DEFAULT_LANGUAGE, DEFAULT_PROFILE
from ga_mt.api.arguments import (
    checked_columns,
    checked_ids,
    checked_settings,
    checked_texts,
    listed,
    run_options,
)
from ga_mt.api.scoring import measure
from ga_mt.errors import InputError
from ga_mt.formats.output import check_replaceable
from ga_mt.information import DEFAULT_EXPONENT
from ga_mt.jobs.surprisal import SurprisalJob
from ga_mt.languages import Language, LanguagePair
from ga_mt.model_loader import DEFAULT_LANGUAGE_MODEL
from ga_mt.plugins import NameOrFunction, metric_name
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.runner.run_folder import RunFolder
from ga_mt.settings import Settings


@dataclass(frozen=True)
class Surprisal:
    records: list[dict[str, Any]]
    """For each text: its `words`, their `bits`, and the `measures` of uniformity."""
    summary: dict[str, Any]
    """The measures' means, lexical diversity, and each document's figures."""


def surprisal(
    texts: Iterable[str],
    language: str = DEFAULT_LANGUAGE,
    *,
    documents: Iterable[str] | None = None,
    context: str = DEFAULT_CONTEXT,
    exponent: float = DEFAULT_EXPONENT,
    settings: Settings | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    progress: bool = False,
) -> Surprisal:
    """Give each word its surprisal and measure their uniformity, as `ga-mt surprisal` does.

    Args:
        texts: The lines to read.
        language: Their language, for SLOR's word frequencies.
        documents: A document id for each line; by default all are one document.
        context: "line" reads each line alone, "document" after its document's earlier lines.
        exponent: The k of SL and SLOR.
        settings: From `load_settings`; `lm` names the language model.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does every Nth passage (64 lines, or a document), for `merge`.
        progress: Show a progress bar.
    """
    job = surprisal_job(Language.parse(language), context, exponent, checked_settings(settings))
    texts = checked_texts("texts", texts)
    passages = job.passages(texts, checked_ids(documents, len(texts)))
    with run_job(job, passages, run_options(run_dir, overwrite, shard, progress)) as folder:
        return read_surprisal(folder)


def surprisal_job(
    language: Language, context: str, exponent: float, settings: Settings
) -> SurprisalJob:
    if not 0 < exponent <= 10:
        raise InputError(f"the exponent must be above 0 and at most 10, not {exponent}")
    if context not in ("line", "document"):
        raise InputError(f"the context must be line or document, not {context!r}")
    return SurprisalJob(
        languages=LanguagePair(language, language),
        settings=settings,
        model=settings.substitute(settings.lm or DEFAULT_LANGUAGE_MODEL),
        in_context=context == "document",
        exponent=exponent,
    )


def read_surprisal(folder: RunFolder) -> Surprisal:
    text = ProfiledText(folder)
    records = [
        {"words": profile.words, "bits": profile.bits, "measures": measures}
        for profile, measures in zip(text.profiles, text.by_segment, strict=True)
    ]
    folder.write_summary(summary := text.summary())
    return Surprisal(records, summary)


def compare(
    sources: Iterable[str],
    languages: str,
    *,
    translations: Mapping[str, Iterable[str]] | None = None,
    references: Mapping[str, Iterable[str]] | None = None,
    quality: NameOrFunction | None = None,
    documents: Iterable[str] | None = None,
    context: str = DEFAULT_CONTEXT,
    exponent: float = DEFAULT_EXPONENT,
    plots: str | Path | None = None,
    overwrite: bool = False,
    profile: Iterable[int] = DEFAULT_PROFILE,
    settings: Settings | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Compare a source's uniformity with its translations', and return what `--json` prints.

    Args:
        sources: The source texts.
        languages: The pair, such as "en-de".
        translations: Machine translations: by name, one text for each source.
        references: Human translations, in the same shape.
        quality: A metric that judges the machine translations, for the threshold curves.
        documents: A document id for each source; by default all are one document.
        context: "line" reads each line alone, "document" after its document's earlier lines.
        exponent: The k of SL and SLOR.
        plots: A folder for pictures.
        overwrite: Replace a picture there even if ga-mt did not draw it.
        profile: The lines, from 1, whose words are plotted.
        settings: From `load_settings`; `lm` and `source_lm` name the language models.
        progress: Show progress bars.
    """
    pair, sources = LanguagePair.parse(languages), checked_texts("sources", sources)
    machine = checked_columns("translations", translations or None, len(sources))
    human = checked_columns("references", references or None, len(sources))
    ids, profile = checked_ids(documents, len(sources)), listed("profile", profile, "line numbers")
    if not (machine or human) or (quality and not machine):
        raise InputError("give translations with -r or -t; --quality judges those of -t")
    if shared := [name for name in human if machine.get(name, human[name]) != human[name]]:
        raise InputError(f"{shared[0]} names both a translation and a reference; rename one")
    if outside := [line for line in profile if not 1 <= line <= len(sources)]:
        raise InputError(f"the source has no line {outside[0]}")
    names = [*(f"profile-{line}" for line in profile), *(["thresholds"] if quality else [])]
    pictures = [Path(plots, f"{name}.png") for name in names] if plots else []
    for picture in pictures:
        check_replaceable(picture, overwrite=overwrite)
    # The runs stay in this process, so that one loaded model serves every text.
    settings = checked_settings(settings).model_copy(update={"ray": "off"})
    for_source = settings.model_copy(update={"lm": settings.source_lm or settings.lm})
    source_job = surprisal_job(pair.source, context, exponent, for_source)
    target_job = surprisal_job(pair.target, context, exponent, settings)
    if quality:  # A segment's quality is that of its worst machine translation.
        rows = zip(*human.values(), strict=True) if human else None
        [own] = measure(machine, languages, [quality], sources, rows, settings, False).values()
        sign = 1 if own.higher_is_better else -1
        worst = np.min(sign * np.array([*own.segments.values()]), axis=0).tolist()

    def profiled(job: SurprisalJob, lines: list[str]) -> ProfiledText:
        with run_job(job, job.passages(lines, ids), RunOptions(progress=progress)) as folder:
            return ProfiledText(folder)

    source = profiled(source_job, sources)
    texts = {name: profiled(target_job, lines) for name, lines in (human | machine).items()}
    found = compare_texts(source, {n: texts[n] for n in machine}, {n: texts[n] for n in human})
    if quality:
        found["thresholds"] = threshold_curves({n: t.by_segment for n, t in texts.items()}, worst)

    if plots:
        from ga_mt.analysis.plots import plot_profiles, plot_thresholds

        if quality:
            plot_thresholds(found["thresholds"], metric_name(quality), pictures[-1])
        for line, picture in zip(profile, pictures, strict=False):
            profiles = {n: t.profiles[line - 1] for n, t in {"source": source, **texts}.items()}
            plot_profiles(profiles, picture)
    return found
