"""Score finished translations."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

import numpy as np

from ga_mt.analysis.paper_table import Table
from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE
from ga_mt.analysis.systems import ComparedScore, Measured, Score, stored_scores
from ga_mt.api.arguments import (
    checked_columns,
    checked_names,
    checked_settings,
    checked_texts,
    per_segment,
)
from ga_mt.candidates.slips import SlipSearch
from ga_mt.errors import InputError
from ga_mt.inference.scorer import overflow_warning
from ga_mt.inference.stages import fetch_models
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import CorpusMetric, Metric, require_finite
from ga_mt.metrics.registry import FAMILIES, load_metric, parse_metrics
from ga_mt.model_loader import ModelLoader
from ga_mt.plugins import NameOrFunction
from ga_mt.runner.progress import WarningLog, with_progress
from ga_mt.segment import ScoringContext
from ga_mt.settings import Settings
from ga_mt.version import VERSION

_SEGMENTS_AT_ONCE = 64


def score(
    translations: Iterable[str],
    languages: str,
    metrics: Iterable[NameOrFunction],
    *,
    sources: Iterable[str] | None = None,
    references: Iterable[Iterable[str]] | None = None,
    settings: Settings | None = None,
    progress: bool = False,
) -> dict[str, Score]:
    """Score translations, as `ga-mt score` does. The result is keyed by each metric's name.

    Args:
        translations: The texts to score.
        languages: The pair, such as "en-de".
        metrics: Names, or functions marked with `@ga_mt.metric`.
        sources: A source for each translation, for the metrics that read it.
        references: For each translation, its references, for the metrics that read them.
        settings: Only those that say how models run are read.
        progress: Show a progress bar.
    """
    texts = {"": checked_texts("translations", translations)}
    found = measure(texts, languages, metrics, sources, references, settings, progress)
    return {name: own.score("") for name, own in found.items()}


def score_systems(
    systems: Mapping[str, Iterable[str]],
    languages: str,
    metrics: Iterable[NameOrFunction],
    *,
    sources: Iterable[str] | None = None,
    references: Iterable[Iterable[str]] | None = None,
    settings: Settings | None = None,
    progress: bool = False,
) -> dict[str, dict[str, ComparedScore]]:
    """Score several systems, and test each against the first, as `ga-mt score` does with several
    files. The result is keyed by system, and then by metric.

    `systems` holds each system's name and translations. The other arguments are those of `score`.
    """
    texts = checked_columns("systems", systems, None)
    found = measure(texts, languages, metrics, sources, references, settings, progress)
    return {row: {name: own.compared(row) for name, own in found.items()} for row in texts}


def table(
    systems: Mapping[str, Iterable[str]],
    languages: str,
    metrics: Iterable[NameOrFunction],
    *,
    sources: Iterable[str] | None = None,
    references: Iterable[Iterable[str]] | None = None,
    scores: Mapping[str, str | Path] | None = None,
    baseline: str | None = None,
    domains: Iterable[str] | None = None,
    name: str | None = None,
    settings: Settings | None = None,
    progress: bool = False,
) -> Table:
    """Make a paper's table, as `ga-mt table` does. Its `markdown()` and `latex()` give the text.

    Args:
        systems: Each row's name and translations.
        languages: The pair, such as "en-de".
        metrics: Names, or functions marked with `@ga_mt.metric`.
        sources: A source for each segment, for the metrics that read it.
        references: For each segment, its references, for the metrics that read them.
        scores: By a column's name, or NAME:lower, a file of segment, system and score.
        baseline: The row that the others are tested against. By default it is the first.
        domains: Each segment's domain. A domain of 10 segments or more gets its own columns.
        name: The test set's name, for a table that is to stand `beside` another.
        settings: Only those that say how models run are read.
        progress: Show a progress bar.
    """
    texts = {str(row): own for row, own in checked_columns("systems", systems, None).items()}
    first = next(iter(texts.values()), [])
    if baseline is not None and baseline not in texts:
        raise InputError(f"the baseline {baseline!r} is none of the rows: {', '.join(texts)}")
    groups, notes = _groups(domains, len(first), name)
    sources = None if sources is None else checked_texts("sources", sources, len(first))
    human = per_segment("references", references, len(first))
    _refuse_slips(texts, sources or ["".join(row[:1]) for row in human], languages)
    found = dict(stored_scores(*pair, texts, sources) for pair in dict(scores or {}).items())
    live = measure(texts, languages, metrics, sources, human, settings, progress, is_total=True)
    if not (found or live) or found.keys() & live.keys():
        raise InputError("a table needs at least one metric or file of scores, each named once")
    baseline, cells = baseline or next(iter(texts)), product(groups.items(), (live | found).items())
    columns = [own.column(group, key, members, baseline) for (group, members), (key, own) in cells]
    return Table(columns, baseline, notes)


def _refuse_slips(systems: Mapping[str, list[str]], originals: list[str], languages: str) -> None:
    """A lost line and a stray one leave a file with the right length, and its score meaningless."""
    given = {at: text for at, text in enumerate(originals) if text.strip()}
    rows = {
        row: {at: text for at, text in enumerate(texts) if at in given and text.strip()}
        for row, texts in systems.items()
    }
    uses_spaces = LanguagePair.parse(languages).target.uses_spaces
    slips = SlipSearch(given, rows, uses_spaces=uses_spaces).slips()
    starts = {slips.unsettled[1]: slips.unsettled[0]} if slips.unsettled else slips.starts
    for row, start in starts.items():
        raise InputError(
            f"row {row} is misaligned: from about segment {start + 1}, it has the translations of "
            "other segments; look there for a lost or a stray line"
        )


def _groups(
    domains: Iterable[str] | None, count: int, name: str | None
) -> tuple[dict[str, list[int]], list[str]]:
    """Return the segments of each domain and of the whole, and a note on the domains left out."""
    labels = [""] * count if domains is None else checked_texts("domains", domains, count)
    whole, members = name or "all", defaultdict(list)
    for at, label in enumerate(labels):
        if label.strip():
            members[f"{name or ''} {label.strip()}".strip()].append(at)
    if whole in members:
        raise InputError(f"no domain may be named {whole!r}, which stands for the whole test set")
    groups = {key: own for key, own in members.items() if len(own) >= FEWEST_FOR_SIGNIFICANCE}
    small = ", ".join(f"{key} {len(own)}" for key, own in members.items() if key not in groups)
    notes = [f"Too small for a column, and counted only in {whole}: {small}."] if small else []
    return groups | {whole: list(range(count))}, notes


def measure(
    systems: Mapping[str, list[str]],
    languages: str,
    metrics: Iterable[NameOrFunction],
    sources: Iterable[str] | None,
    references: Iterable[Iterable[str]] | None,
    settings: Settings | None,
    progress: bool,
    is_total: bool = False,
) -> dict[str, Measured]:
    """With `is_total`, a metric that has a corpus score gives no segment's own."""
    if not (size := len(next(iter(systems.values()), []))):
        raise InputError("there are no translations to score")
    pair, settings = LanguagePair.parse(languages), checked_settings(settings or Settings())
    originals = [""] * size if sources is None else checked_texts("sources", sources, size)
    rows = per_segment("references", references, size)
    contexts = list(map(ScoringContext, originals, rows))

    def require(name: str, needs_source: bool, needs_references: bool) -> None:
        if needs_source and sources is None:
            raise InputError(f"metric {name} needs the source; give it with -s")
        if needs_references and not all(rows):
            as_qe = f"{name.partition(':')[0]}-qe"
            hint = f"; {as_qe} does without" if as_qe in FAMILIES else ""
            raise InputError(f"metric {name} needs a reference, which not every segment has{hint}")

    specs = parse_metrics(checked_names("metrics", metrics), settings, pair)
    for spec in specs:
        require(spec.name, *spec.known_needs)
    fetch_models((), specs)
    loader = ModelLoader(pair, settings)
    loaded = {str(spec.name): load_metric(spec, loader) for spec in specs}
    count, found = len(rows[0]) if len(set(map(len, rows))) == 1 else "var", {}
    for name, metric in loaded.items():
        traits = metric.traits
        require(name, traits.needs_source, traits.needs_references)
        used, upwards = count if traits.needs_references else 0, traits.higher_is_better
        found[name] = (
            Measured(metric.corpus_signature(count), upwards, metric.corpus_score)
            if isinstance(metric, CorpusMetric)
            else Measured(f"{traits.signature}|nrefs:{used}|ga-mt:{VERSION}", upwards)
        )
    asked = {n: m for n, m in loaded.items() if not (is_total and isinstance(m, CorpusMetric))}
    for system, texts in systems.items():
        values = _segment_scores(asked, contexts, texts, progress and bool(asked))
        for name, metric in loaded.items():
            if isinstance(metric, CorpusMetric):
                own = np.vstack([*map(metric.statistics, zip(texts), rows)])
                if remark := metric.remark(own.sum(axis=0)):
                    logging.getLogger("ga_mt").warning("%s", remark)
            else:
                own = np.column_stack([values[name], np.ones(len(texts))])
            found[name].rows[system], found[name].segments[system] = own, values.get(name, [])
    return found


def _segment_scores(
    metrics: dict[str, Metric], contexts: list[ScoringContext], texts: list[str], progress: bool
) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {name: [] for name in metrics}
    warnings = WarningLog()
    for start in with_progress(range(len(texts)), len(texts), 0, progress):
        if start % _SEGMENTS_AT_ONCE:
            continue
        batch = range(start, min(start + _SEGMENTS_AT_ONCE, len(texts)))
        for name, metric in metrics.items():
            found = metric.score([(metric.prepare(contexts[at]), [texts[at]]) for at in batch])
            require_finite(name, found)
            for at, (score, is_cut) in zip(batch, found, strict=True):
                values[name].append(score)
                if is_cut:
                    warnings.add(at, [overflow_warning(name)])
    warnings.close()
    return values
