"""Turn a finished run into training data or a sheet for rating, without a model."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ga_mt.analysis.tried_pairs import tried_pairs
from ga_mt.api.translation import FinishedRun
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, CONFIRMED_BY, read_aces
from ga_mt.formats.edits import edits_in
from ga_mt.formats.output import checksums_of, format_named
from ga_mt.formats.ratings import SHEET_SEGMENTS, sheet_rows
from ga_mt.formats.training_data import KINDS, RANKING_COLUMNS, Pair, Row
from ga_mt.judging.nbest import KEPT, clearly_worse, entries_of
from ga_mt.languages import LanguagePair
from ga_mt.runner.manifest import Manifest, digest
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.sampling.prompts import CHAT_PROMPT, Chat, Source, fill
from ga_mt.segment import Result
from ga_mt.settings import load_settings

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class _Prompting:
    languages: LanguagePair
    template: str
    messages: bool
    system: str | None = None
    had_context: bool = False
    """Whether the run's chat model saw earlier sources even without a {context}."""

    def row(self, source: str, context: tuple[str, ...], **answers: str) -> Row:
        if self.messages:
            seen = context if self.had_context or "{context}" in self.template else ()
            chat = Chat("", self.languages, self.template, self.system, str)
            return {
                "prompt": chat.messages(Source(source, context=seen)),
                **{key: [{"role": "assistant", "content": a}] for key, a in answers.items()},
                "chat_template_kwargs": {"enable_thinking": False},
            }
        # A trainer tokenises prompt and answer as one text, and no token may span the two.
        # Tokenisers join a space to the word after it, and never a line break.
        template = self.template.rstrip(" \t")
        values = {"source": source.rstrip(), "context": "\n".join(context), "instructions": ""}
        prompt = fill(template, self.languages, values) + "\n" * self.template.endswith("{source}")
        gap = self.template[len(template) :] or ("" if prompt.endswith("\n") else " ")
        return {"prompt": prompt, **{key: gap + a.lstrip() for key, a in answers.items()}}

    def preferences(self, pairs: Iterable[Pair]) -> Iterator[Row]:
        return (self.row(p.source, p.context, chosen=p.chosen, rejected=p.rejected) for p in pairs)


def export(
    run: str | Path | FinishedRun,
    kind: str,
    *,
    prompt: str | None = None,
    messages: bool = False,
    margin: float = 1.0,
    n: int | None = None,
    languages: str | None = None,
) -> Iterator[Row]:
    """Yield the rows that `ga-mt export` writes, one at a time.

    Args:
        run: What `translate` or `attack` returned, a run's folder, the output file beside it, or
            the `.tsv` file that `ga-mt review` wrote.
        kind: "preferences", "completions", "ranking", "nbest", "sheet" or an attack's "pairs".
        prompt: A template with {source}; by default the run's own, or a request to translate.
        messages: Give prompts and answers as lists of turns, to train a chat model.
        margin: Multiplies the gap that a pair needs. A larger one gives fewer and surer pairs.
        n: The most texts of a segment in "nbest", or the most segments in "sheet".
        languages: The pair of a reviewed set, such as "en-de", for its prompts.
    """
    if kind not in KINDS:
        raise InputError(f"kind {kind!r}: there are {', '.join(KINDS)}")
    if not (isinstance(margin, int | float) and 0 <= margin < math.inf):
        raise InputError("margin must be a number, 0 or more")
    if not (n is None or (isinstance(n, int) and n >= 1)):
        raise InputError("n must be a whole number, 1 or more")
    if kind != "sheet" and n and n > KEPT:
        raise InputError(f"n must be from 1 to {KEPT}, since a run keeps its {KEPT} best texts")
    if prompt is not None:
        load_settings(prompt=prompt)  # This checks its placeholders.
    file = Path(run) if isinstance(run, str | Path) and Path(run).is_file() else None
    if file and format_named(folder_of(file)) == "tsv":
        return _reviewed(str(run), kind, prompt or CHAT_PROMPT, languages, messages)
    if languages:
        raise InputError("-l is for a reviewed set; a run knows its languages")
    manifest, results, folder = _opened(run)
    if (manifest["command"] == "attack") != (kind == "pairs"):
        raise InputError(
            f"a run of {manifest['command']} cannot be exported as {kind}. Only an attack has "
            "pairs, and they become training data once ga-mt review has confirmed them"
        )
    if kind == "pairs":
        return tried_pairs(results(), manifest)
    if manifest["command"] != "translate":
        raise InputError(f"a run of {manifest['command']} holds no translations to export")
    if kind == "sheet":
        return sheet_rows(results(), n or SHEET_SEGMENTS, manifest["settings"]["seed"])
    prompting = _Prompting(
        LanguagePair.parse(manifest["languages"]),
        prompt or manifest["settings"].get("prompt") or CHAT_PROMPT,
        messages,
        manifest["settings"].get("system_prompt"),
        manifest["inputs"].get("documents", digest(())) != digest(()),
    )
    if kind == "ranking" and not any(result.references for result in results()):
        raise InputError("COMET's ranking needs references, and this run was given none")

    edits = {}
    # Without checksums, a file that the user did not name may be anything, even the source.
    if folder and (file or checksums_of(folder.output()).exists()):
        file = file or folder.output()
        if edits := edits_in(file, folder.layout(), (result.output for result in results())):
            _LOG.info("%d translation(s) are exported as edited in %s", len(edits), file)
    usable = _usable(results(), edits, manifest, needs_nbest=kind != "completions")
    if kind == "completions":
        return (prompting.row(r.source, context, completion=text) for r, text, context in usable)
    if kind == "nbest":
        return (
            {"index": r.index, "source": r.source, "candidates": _entries(r, text)[: n or KEPT]}
            for r, text, _ in usable
        )
    weight = sum(map(abs, manifest["fitness"].values()))
    pairs = (
        Pair(r.source, text, worse, next(iter(r.references), ""), context)
        for r, text, context in usable
        if (worse := clearly_worse(r, weight, margin) if text == r.output else r.output)
    )
    return ranking_rows(pairs) if kind == "ranking" else prompting.preferences(pairs)


def _entries(result: Result, text: str) -> list[Row]:
    """An edited output comes first, though it may have no scores."""
    entries = {entry["text"]: entry for entry in entries_of(result)}
    unscored: Row = {"text": text, "fitness": None, "scores": {}, "trust": None}
    return [entries.pop(text, unscored), *entries.values()]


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
    pairs = (Pair(source, good, bad, reference) for source, good, bad, reference, _ in texts)
    if kind == "ranking":
        return ranking_rows(pairs)
    if kind != "preferences":
        raise InputError(f"a reviewed set can be exported as preferences or ranking, not as {kind}")
    if not languages:
        raise InputError(f"{path} does not name its languages, which a prompt needs; give -l")
    return _Prompting(LanguagePair.parse(languages), template, messages).preferences(pairs)


def ranking_rows(pairs: Iterable[Pair]) -> Iterator[Row]:
    """A pair without a reference gives no row."""
    return (dict(zip(RANKING_COLUMNS, p[:4], strict=True)) for p in pairs if p.reference.strip())


def _opened(
    run: str | Path | FinishedRun,
) -> tuple[Manifest, Callable[[], Iterable[Result]], RunFolder | None]:
    if isinstance(run, FinishedRun):
        return run._manifest, lambda: run.results, None
    if not isinstance(run, str | os.PathLike):
        raise InputError("run must be a run's folder, or what translate returned")
    folder = RunFolder.read(folder_of(run))
    folder.check_whole()
    return folder.manifest(), folder.results, folder


def _usable(
    results: Iterable[Result], edits: dict[int, str], manifest: Manifest, *, needs_nbest: bool
) -> Iterator[tuple[Result, str, tuple[str, ...]]]:
    """Yield each segment that is neither failed nor blank, its text, and the sources before it."""
    earlier: deque[str] = deque(maxlen=manifest["settings"].get("context_segments"))
    document, failed, lacking = None, 0, 0
    for at, result in enumerate(results):
        if not result.document or result.document != document:
            earlier.clear()
        document = result.document
        failed += bool(result.failed) and at not in edits
        text = edits.get(at, "" if result.failed else result.output)
        if result.source.strip():
            if text.strip():
                lacking += needs_nbest and not result.nbest
                yield result, text, tuple(earlier)
            earlier.append(result.source)
    if failed:
        _LOG.warning("left out %d failed segment(s); the run's command tries them again", failed)
    if lacking:
        _LOG.warning(
            "this run of ga-mt %s lacks the other candidates, their scores and their trust, so "
            "only each output and its best candidate count; translate again to export the rest",
            manifest["ga_mt_version"],
        )
