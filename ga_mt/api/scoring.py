"""Score finished translations."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from ga_mt.analysis.paper_table import Column, Table
from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, paired_gain, sacrebleu_p_values
from ga_mt.analysis.systems import ComparedScore, Score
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
from ga_mt.metrics.base import CorpusMetric, Metric, Scores, require_finite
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
    translations = checked_texts("translations", translations)
    loaded, contexts = _load(translations, languages, metrics, sources, references, settings)
    values = _segment_scores(loaded, contexts, translations, progress)
    return {name: _total(loaded[name], contexts, translations, values[name])[0] for name in loaded}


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

    Args:
        systems: Each system's name and translations.
        languages: The pair, such as "en-de".
        metrics: Names, or functions marked with `@ga_mt.metric`.
        sources: A source for each segment, for the metrics that read it.
        references: For each segment, its references, for the metrics that read them.
        settings: Only those that say how models run are read.
        progress: Show a progress bar.
    """
    columns = checked_columns("systems", systems, None)
    first = next(iter(columns.values()), [])
    loaded, contexts = _load(first, languages, metrics, sources, references, settings)
    baselines: dict[str, Scores] = {}
    table: dict[str, dict[str, ComparedScore]] = {system: {} for system in columns}
    for system, texts in columns.items():
        for name, values in _segment_scores(loaded, contexts, texts, progress).items():
            found, rows = _total(loaded[name], contexts, texts, values)
            test = {}
            if baselines.setdefault(name, rows) is not rows:
                paired = paired_gain(baselines[name], rows, _from_totals(loaded[name]))
                test["difference"] = paired["gain"]
                if len(rows) >= FEWEST_FOR_SIGNIFICANCE:
                    test |= {"interval": paired["interval"], "p": paired["p"]}
            table[system][name] = ComparedScore(**vars(found), **test)
    return table


def table(
    systems: Mapping[str, Iterable[str]],
    languages: str,
    metrics: Iterable[NameOrFunction],
    *,
    sources: Iterable[str] | None = None,
    references: Iterable[Iterable[str]] | None = None,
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
    sources = None if sources is None else checked_texts("sources", sources)
    human = per_segment("references", references, len(first))
    _refuse_slips(texts, sources or ["".join(row[:1]) for row in human], languages)
    loaded, contexts = _load(first, languages, metrics, sources, human, settings)
    if not loaded:
        raise InputError("a table needs at least one metric")
    baseline = baseline or next(iter(texts))
    averaged = {key: m for key, m in loaded.items() if not isinstance(m, CorpusMetric)}
    rows: dict[str, dict[str, Scores]] = {key: {} for key in loaded}
    totals = {}
    for row, own in texts.items():
        values = _segment_scores(averaged, contexts, own, progress and bool(averaged))
        for key, metric in loaded.items():
            totals[key], rows[key][row] = _total(metric, contexts, own, values.get(key, []))
    columns = []
    for (group, members), (key, metric) in product(groups.items(), loaded.items()):
        part, total = {row: own[members] for row, own in rows[key].items()}, _from_totals(metric)
        scores = {row: total(own.sum(axis=0)) for row, own in part.items()}
        is_tested = len(members) >= FEWEST_FOR_SIGNIFICANCE
        p = sacrebleu_p_values(part, baseline, total) if is_tested else {}
        traits = totals[key].signature, totals[key].higher_is_better
        columns.append(Column(group, key, len(members), *traits, scores, p))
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
    labels = [""] * count if domains is None else checked_texts("domains", domains)
    if len(labels) != count:
        raise InputError(f"there are {len(labels)} domains for {count} segments")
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


def _load(
    translations: Sequence[str],
    languages: str,
    metrics: Iterable[NameOrFunction],
    sources: Iterable[str] | None,
    references: Iterable[Iterable[str]] | None,
    settings: Settings | None,
) -> tuple[dict[str, Metric], list[ScoringContext]]:
    metrics = checked_names("metrics", metrics)
    sources = None if sources is None else checked_texts("sources", sources)
    if not translations:
        raise InputError("there are no translations to score")
    if sources is not None and len(sources) != len(translations):
        raise InputError(f"{len(sources)} sources for {len(translations)} translations")
    pair, settings = LanguagePair.parse(languages), checked_settings(settings or Settings())
    rows = per_segment("references", references, len(translations))
    contexts = [ScoringContext(sources[at] if sources else "", row) for at, row in enumerate(rows)]

    def require(name: str, needs_source: bool, needs_references: bool) -> None:
        if needs_source and sources is None:
            raise InputError(f"metric {name} needs the source; give it with -s")
        if needs_references and not all(rows):
            as_qe = f"{name.partition(':')[0]}-qe"
            hint = f", or name it {as_qe} to do without" if as_qe in FAMILIES else ""
            raise InputError(f"metric {name} needs a reference for every segment; give -r{hint}")

    specs = parse_metrics(metrics, settings, pair)
    for spec in specs:
        require(spec.name, *spec.known_needs)
    fetch_models((), specs)
    loader = ModelLoader(pair, settings)
    loaded = {str(spec.name): load_metric(spec, loader) for spec in specs}
    for name, metric in loaded.items():
        require(name, metric.traits.needs_source, metric.traits.needs_references)
    return loaded, contexts


def _segment_scores(
    metrics: dict[str, Metric],
    contexts: Sequence[ScoringContext],
    texts: Sequence[str],
    progress: bool,
) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {name: [] for name in metrics}
    warnings = WarningLog()
    for start in with_progress(range(len(texts)), len(texts), 0, progress):
        if start % _SEGMENTS_AT_ONCE:
            continue
        batch = range(start, min(start + _SEGMENTS_AT_ONCE, len(texts)))
        # Prepared for all metrics first, so that those with one encoder share its passes.
        jobs = {
            name: [(metric.prepare(contexts[at]), [texts[at]]) for at in batch]
            for name, metric in metrics.items()
        }
        for name, metric in metrics.items():
            values[name] += [float(scores[0]) for scores in metric.score(jobs[name])]
            require_finite(name, np.array(values[name][start:]))
            for at in batch:
                if metric.overflows(contexts[at], [texts[at]])[0]:
                    warnings.add(at, [overflow_warning(name)])
    warnings.close()
    return values


def _total(
    metric: Metric, contexts: Sequence[ScoringContext], texts: Sequence[str], values: list[float]
) -> tuple[Score, Scores]:
    """Also a row for each segment, whose column sums give the score."""
    counts = {len(context.references) for context in contexts}
    count = min(counts) if len(counts) == 1 else "var"
    upwards = metric.traits.higher_is_better
    if isinstance(metric, CorpusMetric):
        pairs = zip(texts, contexts, strict=True)
        rows = np.vstack([metric.statistics([t], s.references) for t, s in pairs])
        total = metric.corpus_score(rows.sum(axis=0))
        if remark := metric.remark(rows.sum(axis=0)):
            logging.getLogger("ga_mt").warning("%s", remark)
        return Score(total, metric.corpus_signature(count), values, upwards), rows
    used = count if metric.traits.needs_references else 0
    signature = f"{metric.traits.signature}|nrefs:{used}|ga-mt:{VERSION}"
    rows = np.column_stack([values, np.ones(len(values))])
    return Score(float(np.mean(values)), signature, values, upwards), rows


def _from_totals(metric: Metric) -> Callable[[Scores], float]:
    if isinstance(metric, CorpusMetric):
        return metric.corpus_score
    return lambda totals: float(totals[0] / totals[1])
