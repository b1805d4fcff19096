"""Turn a finished run into training data, without a model."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ga_mt.analysis.tried_pairs import tried_pairs
from ga_mt.api.translation import FinishedRun
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, CONFIRMED_BY, read_aces
from ga_mt.formats.training_data import KINDS, RANKING_COLUMNS, Pair, Row
from ga_mt.judging.nbest import KEPT, clearly_worse, entries_of
from ga_mt.languages import LanguagePair
from ga_mt.runner.manifest import Manifest
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.sampling.prompts import CHAT_PROMPT, fill
from ga_mt.segment import Result
from ga_mt.settings import load_settings

_LOG = logging.getLogger("ga_mt")


def export(
    run: str | Path | FinishedRun,
    kind: str,
    *,
    prompt: str | None = None,
    margin: float = 1.0,
    n: int = KEPT,
    languages: str | None = None,
) -> Iterator[Row]:
    """Yield the rows that `ga-mt export` writes, one at a time.

    Args:
        run: What `translate` or `attack` returned, a run's folder, the output file beside it, or
            the `.tsv` file that `ga-mt review` wrote.
        kind: "preferences", "completions", "ranking", "nbest" or, for an attack, "pairs".
        prompt: A template with {source}; by default the run's own, or a request to translate.
        margin: Multiplies the gap that a pair needs. A larger one gives fewer and surer pairs.
        n: The most texts of a segment in "nbest".
        languages: The pair of a reviewed set, such as "en-de", for its prompts.
    """
    if kind not in KINDS:
        raise InputError(f"kind {kind!r}: there are {', '.join(KINDS)}")
    if not (isinstance(margin, int | float) and 0 <= margin < math.inf):
        raise InputError("margin must be a number, 0 or more")
    if not (isinstance(n, int) and 1 <= n <= KEPT):
        raise InputError(f"n must be from 1 to {KEPT}, since a run keeps its {KEPT} best texts")
    if isinstance(run, str | Path) and Path(run).suffix == ".tsv" and folder_of(run).is_file():
        return _reviewed(str(run), kind, template_for(prompt), languages)
    if languages:
        raise InputError("-l is for a reviewed set; a run knows its languages")
    manifest, results = _opened(run)
    if (manifest["command"] == "attack") != (kind == "pairs"):
        raise InputError(
            f"a run of {manifest['command']} cannot be exported as {kind}. Only an attack has "
            "pairs, and they become training data once ga-mt review has confirmed them"
        )
    if kind == "pairs":
        return tried_pairs(results(), manifest)
    if manifest["command"] != "translate":
        raise InputError(f"a run of {manifest['command']} holds no translations to export")
    template = template_for(prompt, manifest["settings"].get("prompt"))
    pair = LanguagePair.parse(manifest["languages"])
    if kind == "ranking" and not any(result.references for result in results()):
        raise InputError("COMET's ranking needs references, and this run was given none")

    usable = _usable(results(), manifest, needs_nbest=kind != "completions")
    if kind == "completions":
        return (
            {"prompt": _prompt(template, pair, r.source, context), "completion": r.output}
            for r, context in usable
        )
    if kind == "nbest":
        return (
            {"index": r.index, "source": r.source, "candidates": entries_of(r)[:n]}
            for r, _ in usable
        )
    weight = sum(map(abs, manifest["fitness"].values()))
    pairs = (
        Pair(r.source, r.output, worse, next(iter(r.references), ""), context)
        for r, context in usable
        if (worse := clearly_worse(r, weight, margin))
    )
    return ranking_rows(pairs) if kind == "ranking" else preference_rows(pairs, template, pair)


def _reviewed(path: str, kind: str, template: str, languages: str | None) -> Iterator[Row]:
    rows = read_aces(path)
    if CONFIRMED_BY not in rows[0]:
        raise InputError(
            f"{path} has no column {CONFIRMED_BY}; export the file that ga-mt review -o writes"
        )
    confirmed = (row for row in rows if row[CONFIRMED_BY].strip() not in ("", "0"))
    texts = ([row[column] for column in COLUMNS] for row in confirmed)
    pairs = (Pair(source, good, bad, reference) for source, good, bad, reference, _ in texts)
    if kind == "ranking":
        return ranking_rows(pairs)
    if kind != "preferences":
        raise InputError(f"a reviewed set can be exported as preferences or ranking, not as {kind}")
    if not languages:
        raise InputError(f"{path} does not name its languages, which a prompt needs; give -l")
    return preference_rows(pairs, template, LanguagePair.parse(languages))


def template_for(given: str | None, of_the_run: str | None = None) -> str:
    """A trainer puts nothing between a prompt and its answer, so the default ends with a break."""
    if given is not None:
        load_settings(prompt=given)  # This checks its placeholders.
    return given or of_the_run or f"{CHAT_PROMPT}\n\n"


def preference_rows(pairs: Iterable[Pair], template: str, languages: LanguagePair) -> Iterator[Row]:
    for pair in pairs:
        prompt = _prompt(template, languages, pair.source, pair.context)
        yield {"prompt": prompt, "chosen": pair.chosen, "rejected": pair.rejected}


def ranking_rows(pairs: Iterable[Pair]) -> Iterator[Row]:
    """A pair without a reference gives no row."""
    return (dict(zip(RANKING_COLUMNS, p[:4], strict=True)) for p in pairs if p.reference.strip())


def _prompt(template: str, languages: LanguagePair, source: str, context: Iterable[str]) -> str:
    return fill(template, languages, {"source": source, "context": "\n".join(context)})


def _opened(run: str | Path | FinishedRun) -> tuple[Manifest, Callable[[], Iterable[Result]]]:
    if isinstance(run, FinishedRun):
        return run._manifest, lambda: run.results
    if not isinstance(run, str | os.PathLike):
        raise InputError("run must be a run's folder, or what translate returned")
    folder = RunFolder.read(folder_of(run))
    folder.check_whole()
    return folder.manifest(), folder.results


def _usable(
    results: Iterable[Result], manifest: Manifest, *, needs_nbest: bool
) -> Iterator[tuple[Result, tuple[str, ...]]]:
    """Yield each segment that is neither failed nor blank, with the sources before it."""
    earlier: deque[str] = deque(maxlen=manifest["settings"].get("context_segments"))
    document, failed, lacking = None, 0, 0
    for result in results:
        if not result.document or result.document != document:
            earlier.clear()
        document = result.document
        failed += bool(result.failed)
        if result.source.strip():
            if result.output.strip() and not result.failed:
                lacking += needs_nbest and not result.nbest
                yield result, tuple(earlier)
            earlier.append(result.source)
    if failed:
        _LOG.warning("left out %d failed segment(s); the run's command tries them again", failed)
    if lacking:
        _LOG.warning(
            "this run of ga-mt %s lacks the other candidates, their scores and their trust, so "
            "only each output and its best candidate count; translate again to export the rest",
            manifest["ga_mt_version"],
        )
