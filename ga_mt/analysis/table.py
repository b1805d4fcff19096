"""What a run prints at its end."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tabulate import tabulate

from ga_mt.analysis.totals import VERSIONS
from ga_mt.languages import Language
from ga_mt.segment import Result


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.2f}" if abs(value) >= 10 else f"{value:.4f}"


def _table(headers: list[str], rows: list[list[str]]) -> str:
    alignment = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, colalign=alignment, disable_numparse=True)


def _estimate(found: dict[str, Any]) -> str:
    places = 1 if abs(found["score"]) >= 10 else 3
    ends = " to ".join(f"{end:.{places}f}" for end in found.get("interval", ()))
    return f"{found['score']:.{places}f}" + (f" ({ends})" if ends else "")


def ranking_rows(summary: dict[str, Any]) -> list[list[str]]:
    """The headings, the systems, and the output where something has scored it."""
    if not (ranking := summary.get("ranking")):
        return []
    judge, rows = ranking["judge"], list(ranking["systems"].items())
    output = {name: scores["output"] for name, scores in summary["references"].items()}
    if judged := ranking["judged"]:
        output["judge"] = judged["output"]
    rows += [("(the output)", output)] if output else []
    columns: list[tuple[str, str, Callable[[Any], str]]] = [
        ("standing", "standing", _estimate),
        *([("trusted", ranking["trust"], _estimate)] if judge.get("tells_apart") else []),
        ("judge", f"judge: {judge.get('name')}", _estimate),
        ("votes", "votes", "{:.0%}".format),
        ("share", "of the output", "{:.0%}".format),
        *((name, name, "{:.2f}".format) for name in summary["references"]),
    ]
    columns = [column for column in columns if any(column[0] in row for _, row in rows)]
    cells = [[n, *(show(r[key]) if key in r else "" for key, _, show in columns)] for n, r in rows]
    return [["system", *(heading for _, heading, _ in columns)], *cells]


def closing_lines(summary: dict[str, Any], otherwise: str) -> str:
    """`otherwise` is the thing to do next, if the verdict has none."""
    verdict = summary["verdict"]
    lines = [
        verdict["headline"],
        " ".join(filter(None, [*verdict["notes"], verdict.get("advice")])),
        _uniformity_line(summary),
        f"Next: {verdict.get('next') or otherwise}",
        f"signature: {summary['signature']}",
    ]
    return "\n".join(filter(None, lines))


def _uniformity_line(summary: dict[str, Any]) -> str:
    if not (cv := summary.get("uniformity", {}).get("cv")):
        return "Uniformity: too few words to measure it." if summary.get("mean_surprisal") else ""
    line = f"Uniformity: surprisal's CV is {cv['output']:.2f}, and {cv['source']:.2f} in the source"
    rough = " and ".join(Language.parse(code).name for code in summary["unknown_languages"])
    return f"{line}; rough in {rough} (see --lm)." if rough else f"{line}."


def closing_table(summary: dict[str, Any]) -> str:
    def row(label: str, scores: dict[str, Any], tally: str = "") -> list[str]:
        return [label, *(_number(scores.get(version)) for version in VERSIONS), tally]

    rows = [row("fitness", summary["fitness"])]
    for name, scores in summary["held_out"].items():
        better = "-" if summary["verdict"]["metrics"][name]["is_circular"] else scores["better"]
        tally = f"{better} / {scores['worse']} / {scores['same']}"
        scope = "; means of edited segments" if scores.get("not_scored") else ""
        rows.append(row(f"{name} (held out, {scores['against']}{scope})", scores, tally=tally))
    rows += [row(f"corpus {name} (references)", s) for name, s in summary["references"].items()]
    headers = ["", "first", "reranked", "evolved", "better / worse / same"]
    used = [at for at in range(len(headers)) if any(cells[at] for cells in rows)]
    headline, *lines = summary["verdict"]["lines"]
    parts = [headline]
    # The shares alone do not say which system is good.
    if (systems := ranking_rows(summary)) and len(systems[0]) > 2:
        parts.append(_table(systems[0], systems[1:]))
    parts.append(_table([headers[at] for at in used], [[row[at] for at in used] for row in rows]))
    # The two sides' means are left out, since they differ for the languages' sake alone.
    if rows := [
        [name, _number(found["standardised_gap"]), _number(found["correlation"])]
        for name, found in summary["uniformity"].items()
        if found.get("standardised_gap") is not None
    ]:
        parts.append(
            f"{_table(['uniformity', 'standardised gap', 'correlation'], rows)}\n"
            "These show how closely the output follows the source's spread of surprisal, with\n"
            "each side on its own language's scale. They describe the text, and do not judge it."
        )
    if coverage := summary["dictionary_coverage"]:
        covered, words, fixed = coverage["covered"], coverage["words"], summary["fixed_words"]
        causes = ", ".join(f"{count} {cause}" for cause, count in fixed.items())
        parts.append(
            f"the dictionary covers {covered} of {words} source words "
            f"({covered / (words or 1):.0%}), and fixed {sum(fixed.values())} words"
            + (f" ({causes})" if causes else "")
        )
    if terms := summary["glossary"]:
        parts.append(
            f"glossary terms: {terms.get('placed', 0)} placed, "
            f"{terms.get('guessed', 0) + terms.get('unsure', 0)} to be checked, "
            f"{terms.get('missing', 0)} could not be placed"
        )
    if repaired := summary["repaired"]:
        parts.append(f"{repaired} segments were repaired to keep a span or term, at any fitness")
    if summary["vetoed"]:
        parts.append(f"the veto sent {summary['vetoed']} segments back to their reranked candidate")
    parts += [_uniformity_line(summary), "\n".join(lines)]
    per_segment = summary["evaluations"] / max(1, summary["segments"])
    parts.append(
        f"{summary['changed']} of {summary['segments']} segments differ from reranking; "
        f"{per_segment:.0f} texts scored per segment\nsignature: {summary['signature']}"
    )
    return "\n\n".join(filter(None, parts))


def describe_changes(results: Iterable[Result]) -> Iterator[str]:
    """Each changed segment, with its edits marked as `git diff --word-diff` marks them."""
    for result in filter(lambda result: result.edits, results):
        text = result.output
        for edit in reversed(result.edits):
            old, new = edit["old"].strip(), edit["new"].strip()
            marked = (f"[-{old}-]" if old else "") + (f"{{+{new}+}}" if new else "")
            space = " " if (edit["new"] or edit["old"]).startswith(" ") else ""
            text = text[: edit["start"]] + space + marked + text[edit["end"] :]
        yield f"{result.index + 1}. {result.source}\n   {text}"
