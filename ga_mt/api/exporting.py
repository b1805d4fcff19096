"""Turn a run into training data or a sheet for rating, without a model."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from ga_mt.analysis.best_rows import best_indices, score_signs, scores_of
from ga_mt.analysis.tried_pairs import balanced, tried_pairs
from ga_mt.api.arguments import named_folder
from ga_mt.api.translation import FinishedRun
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, CONFIRMED_BY, read_aces
from ga_mt.formats.output import checksums_of, format_named
from ga_mt.formats.ratings import SHEET_SEGMENTS, sheet_rows
from ga_mt.formats.training_data import KINDS, OPTIONS, RANKING_COLUMNS, Row
from ga_mt.formats.wmt_challenge import write_wmt_set
from ga_mt.judging.nbest import KEPT, clearly_worse, entries_of
from ga_mt.languages import LanguagePair
from ga_mt.runner.manifest import digest
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.sampling.prompts import CHAT_PROMPT, Chat, Source, fill
from ga_mt.segment import Result
from ga_mt.settings.loading import load_settings

_LOG = logging.getLogger("ga_mt")


def _prompted(chat: Chat, messages: bool, source: Source, **answers: str) -> Row:
    if messages:
        return {
            "prompt": chat.messages(source),
            **{key: [{"role": "assistant", "content": a}] for key, a in answers.items()},
            "chat_template_kwargs": {"enable_thinking": False},
        }
    # A trainer tokenises prompt and answer as one text, and no token may span the two.
    # Tokenisers join a space to the word after it, and never a line break.
    bare = (template := str(chat.template)).rstrip(" \t")
    texts = {"source": source.text.rstrip(), "context": "\n".join(source.context)}
    prompt = fill(bare, chat.languages, texts | {"instructions": ""})
    prompt += "\n" * template.endswith("{source}")
    gap = template[len(bare) :] or ("" if prompt.endswith("\n") else " ")
    return {"prompt": prompt, **{key: gap + a.lstrip() for key, a in answers.items()}}


def export(
    run: str | Path | FinishedRun,
    kind: str = "parallel",
    *,
    keep: float | None = None,
    min_score: float | None = None,
    by: str | None = None,
    unique: bool = False,
    scores: bool = False,
    prompt: str | None = None,
    messages: bool = False,
    margin: float = 1.0,
    n: int | None = None,
    languages: str | None = None,
    per_kind: int | None = None,
    output: str | Path | None = None,
    overwrite: bool = False,
) -> Iterator[Row]:
    """Yield the rows that `ga-mt export` writes, one at a time.

    Args:
        run: What `translate` or `attack` returned, a run's folder, the output file beside it, or
            the `.tsv` file that `ga-mt review` wrote.
        kind: "parallel", "preferences", "completions", "ranking", "nbest", "sheet" or an attack's
            "pairs" or "wmt".
        keep: The share of the rows to keep, the best by `by`, in the source's order.
        min_score: Keep only the rows that score at least as well as this.
        by: The score that ranks the rows; by default the trusted metric's, or else "fitness".
        unique: Keep only the best row of each source.
        scores: Add the segment's `index` and its output's `scores` to each row.
        prompt: A template with {source}; by default the run's own, or a request to translate.
        messages: Give prompts and answers as lists of turns, to train a chat model.
        margin: Multiplies the gap that a pair needs. A larger one gives fewer and surer pairs.
        n: The most texts of a segment in "nbest", or the most segments in "sheet".
        languages: The pair of a reviewed set, such as "en-de", or its spelling in "wmt".
        per_kind: Draw this many pairs of each kind of error, from those that no metric chose.
        output: The folder that "wmt" writes at once. The rows are then those of its key.
        overwrite: Replace files of that set even if they were edited.
    """
    if kind not in KINDS:
        raise InputError(f"kind {kind!r}: there are {', '.join(KINDS)}")
    for name, value, holds, wanted in (
        ("margin", margin, lambda x: 0 <= x < math.inf, "a number, 0 or more"),
        ("n", n, lambda x: isinstance(x, int) and x >= 1, "a whole number, 1 or more"),
        ("per_kind", per_kind, lambda x: isinstance(x, int) and x >= 1, "a whole number above 0"),
        ("keep", keep, lambda x: 0 < x <= 1, "a share above 0 and at most 1, such as 0.5"),
        ("min_score", min_score, math.isfinite, "a number"),
    ):
        if value is not None and not (isinstance(value, int | float) and holds(value)):
            raise InputError(f"{name} must be {wanted}")
    if kind != "sheet" and n and n > KEPT:
        raise InputError(f"n must be from 1 to {KEPT}, since a run keeps its {KEPT} best texts")
    filters = keep is not None or min_score is not None or unique
    if by and not filters:
        raise InputError("--by only names the score for --keep, --min-score or --unique")
    if prompt is not None:
        load_settings(prompt=prompt)  # This checks its placeholders.
    file = Path(run) if isinstance(run, str | Path) and Path(run).is_file() else None
    is_reviewed = file and format_named(folder_of(file)) == "tsv"
    if (filters or scores) and (is_reviewed or kind not in OPTIONS["keep"]):
        raise InputError("only a translation's training data has scores to add or to filter by")
    if is_reviewed:
        return _reviewed(str(run), kind, prompt or CHAT_PROMPT, languages, messages)
    if languages and kind != "wmt":
        raise InputError("-l is for a reviewed set; a run knows its languages")
    if isinstance(run, FinishedRun):
        manifest, results, folder = run._manifest, run.results.__iter__, None
    else:
        folder, unfinished = RunFolder.read_so_far(named_folder(run))
        manifest, results = folder.manifest(), folder.results
        folder = None if unfinished else folder  # Its output is not written yet.
    if manifest["command"] != ("attack" if kind in OPTIONS["per_kind"] else "translate"):
        raise InputError(
            f"a run of {manifest['command']} cannot be exported as {kind}. Only an attack has "
            "pairs, and they become training data once ga-mt review has confirmed them"
        )
    settings, pair = manifest["settings"], LanguagePair.parse(manifest["languages"])
    if kind in OPTIONS["per_kind"]:
        _warn_of_failures(results(), {})
        pairs = tried_pairs(results(), manifest)
        pairs = balanced(pairs, per_kind, settings) if per_kind else pairs
        if kind == "pairs":
            return pairs
        if languages and str(LanguagePair.parse(languages)) != manifest["languages"]:
            raise InputError(f"the run's languages are {manifest['languages']}, not {languages}")
        return write_wmt_set(output, pairs, languages or manifest["languages"], overwrite)
    if kind == "sheet":
        return sheet_rows(results(), n or SHEET_SEGMENTS, settings["seed"])
    template = prompt or settings.get("prompt") or CHAT_PROMPT
    chat = Chat("", pair, template, settings.get("system_prompt"), str)
    # With --documents, the run's chat model saw earlier sources even without a {context}.
    has_context = manifest["inputs"].get("documents", digest(())) != digest(())
    seen = settings.get("context_segments") if has_context or "{context}" in template else 0
    if kind == "ranking" and not any(result.references for result in results()):
        raise InputError("COMET's ranking needs references, and this run was given none")

    edits = {}
    # Without checksums, a file that the user did not name may be anything, even the source.
    if folder and (file or any(map(Path.exists, checksums_of(folder.output(), folder.path)))):
        file = file or folder.output()
        if edits := folder.layout().edits_in(file, folder.path, (r.output for r in results())):
            _LOG.info("%d translation(s) are exported as edited in %s", len(edits), file)
    _warn_of_failures(results(), edits)
    if kind not in ("completions", "parallel") and manifest.get("migrated_from", 3) < 3:
        _LOG.warning(
            "this run of ga-mt %s lacks the other candidates, their scores and their trust, so "
            "only each output and its best candidate count; translate again to export the rest",
            manifest["ga_mt_version"],
        )
    weight, signs = sum(map(abs, manifest["fitness"].values())), score_signs(manifest)
    codes = pair.source.code, pair.target.code
    sides = codes if len(set(codes)) == 2 else ("source", "target")

    def row(r: Result, text: str, source: Source) -> Row | None:
        if kind == "parallel":
            return {"translation": dict(zip(sides, (r.source, text), strict=True))}
        if kind == "completions":
            return _prompted(chat, messages, source, completion=text)
        if kind == "nbest":
            best = entries_of(r, text)[: n or KEPT]
            return {"index": r.index, "source": r.source, "candidates": best}
        if not (worse := clearly_worse(r, weight, margin) if text == r.output else r.output):
            return None
        if kind == "ranking":
            return _ranking_row(r.source, text, worse, next(iter(r.references), ""))
        return _prompted(chat, messages, source, chosen=text, rejected=worse)

    def rows() -> Iterator[tuple[Result, str, Row]]:
        usable = _usable(results(), edits, seen)
        return ((r, text, own) for r, text, source in usable if (own := row(r, text, source)))

    def scored(result: Result, text: str) -> Row:
        known = scores_of(result) if text == result.output else {}
        return {"index": result.index, "scores": {name: known.get(name) for name in signs}}

    outputs = (found[:2] for found in rows())
    kept = best_indices(outputs, signs, by, keep or 1, min_score, unique) if filters else None
    return (
        own | scored(result, text) if scores else own
        for result, text, own in rows()
        if kept is None or result.index in kept
    )


def _reviewed(
    path: str, kind: str, template: str, languages: str | None, messages: bool
) -> Iterator[Row]:
    rows = read_aces(path)
    if CONFIRMED_BY not in rows[0]:
        raise InputError(
            f"{path} has no column {CONFIRMED_BY}; export the file that ga-mt review -o writes"
        )
    confirmed = (row for row in rows if row[CONFIRMED_BY].strip() not in ("", "0"))
    texts = ([row[column] for column in COLUMNS] for row in confirmed)
    if kind == "ranking" and not any(row["reference"].strip() for row in rows):
        raise InputError(f"COMET's ranking needs references, and {path} has none")
    if kind == "ranking":
        return filter(None, (_ranking_row(*own[:4]) for own in texts))
    if kind != "preferences":
        raise InputError(f"a reviewed set can be exported as preferences or ranking, not as {kind}")
    if not languages:
        raise InputError(f"{path} does not name its languages, which a prompt needs; give -l")
    chat = Chat("", LanguagePair.parse(languages), template, None, str)
    return (_prompted(chat, messages, Source(t[0]), chosen=t[1], rejected=t[2]) for t in texts)


def _ranking_row(*texts: str) -> Row | None:
    """A pair without a reference, which comes last, gives no row."""
    return dict(zip(RANKING_COLUMNS, texts, strict=True)) if texts[-1].strip() else None


def _usable(
    results: Iterable[Result], edits: dict[int, str], seen: int | None
) -> Iterator[tuple[Result, str, Source]]:
    """Yield each segment that is neither failed nor blank, its text, and its source with the `seen`
    sources before it."""
    earlier: deque[str] = deque(maxlen=seen)
    last = None
    for at, result in enumerate(results):
        if not result.document or (result.document, result.index - 1) != last:
            earlier.clear()
        last = result.document, result.index
        text = edits.get(at, "" if result.failed else result.output)
        if result.source.strip():
            if text.strip():
                yield result, text, Source(result.source, context=tuple(earlier))
            earlier.append(result.source)


def _warn_of_failures(results: Iterable[Result], edits: dict[int, str]) -> None:
    if failed := sum(bool(r.failed) and at not in edits for at, r in enumerate(results)):
        _LOG.warning("left out %d failed segment(s); the run's command tries them again", failed)
