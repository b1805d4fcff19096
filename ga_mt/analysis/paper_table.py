"""One table for a paper, in Markdown and LaTeX: systems by test sets, domains and metrics."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from tabulate import tabulate

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, RESAMPLES, SACREBLEU_SEED
from ga_mt.errors import InputError

_LEVEL = 0.05
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the end of a row, [ and * would be read as its options. The others form ligatures.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {character: f"{character}{{}}" for character in "-,"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\textquotedbl{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar\allowbreak{}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
    }
)


@dataclass(frozen=True)
class Column:
    """One metric on one test set or domain."""

    group: str
    metric: str
    segments: int
    signature: str
    higher_is_better: bool
    scores: dict[str, float | None]
    p: dict[str, float]
    """For each row that was tested against the baseline."""


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    baseline: str
    notes: list[str]

    def beside(self, other: "Table") -> "Table":
        """Join the columns of another test set, which must have the same rows and baseline."""
        ours, theirs = list(self.columns[0].scores), list(other.columns[0].scores)
        if set(ours) != set(theirs) or self.baseline != other.baseline:
            raise InputError(
                f"one table has the rows {ours} and the baseline {self.baseline!r}, but the other "
                f"has {theirs} and {other.baseline!r}"
            )
        if shared := sorted(self._groups().keys() & other._groups().keys()):
            raise InputError(f"both tables have the column {shared[0]!r}; give each its own name")
        return Table(self.columns + other.columns, self.baseline, self.notes + other.notes)

    def markdown(self) -> str:
        has_groups = len(self._groups()) > 1
        headers = [f"{c.group} {c.metric}" if has_groups else c.metric for c in self.columns]
        table = tabulate(
            self._rows(markdown_text, lambda figure: f"**{figure}**", str),
            ["system", *map(markdown_text, headers)],
            "pipe",
            colalign=["left", *["right"] * len(headers)],
            disable_numparse=True,
        )
        return "\n".join([table, "", *(f"- {markdown_text(note)}" for note in self._notes()), ""])

    def latex(self) -> str:
        """The document needs `\\usepackage{booktabs}` and `\\usepackage[T1]{fontenc}`."""

        def row(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        spans, rules, start = [""], "", 2
        for group, columns in self._groups().items():
            spans.append(rf"\multicolumn{{{len(columns)}}}{{c}}{{{_latex_text(group)}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + len(columns) - 1}}}"
            start += len(columns)
        rows = self._rows(
            _latex_text,
            lambda figure: rf"\textbf{{{figure}}}",
            lambda mark: rf"\rlap{{\textsuperscript{{{_latex_text(mark)}}}}}",
        )
        body = [
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{l{'r' * len(self.columns)}}}",
            r"\toprule",
            *([row(spans), rules] if len(self._groups()) > 1 else []),
            row(["System", *(_latex_text(column.metric) for column in self.columns)]),
            r"\midrule",
            *map(row, rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\par\smallskip\raggedright\scriptsize",
            *(rf"{_latex_text(note)}\par" for note in self._notes()),
        ]
        # pdfLaTeX stops at a character that no package has set up, so that shows its code instead.
        codes = [
            rf"\expandafter\providecommand\csname u8:\detokenize{{{character}}}\endcsname"
            rf"{{[U+{ord(character):04X}]}}"
            for character in sorted(set("".join(body)))
            if not character.isascii()
        ]
        needs = r"% Needs \usepackage{booktabs} and \usepackage[T1]{fontenc}."
        return "\n".join([needs, r"\begin{table*}", *codes, *body, r"\end{table*}", ""])

    def _groups(self) -> dict[str, list[Column]]:
        return {group: list(own) for group, own in groupby(self.columns, lambda c: c.group)}

    def _rows(
        self, text: Callable[[str], str], bold: Callable[[str], str], mark: Callable[[str], str]
    ) -> list[list[str]]:
        rows = {name: [text(name)] for name in self.columns[0].scores}
        for column in self.columns:
            own = (s for c in self.columns if c.metric == column.metric for s in c.scores.values())
            digits = 2 if any(abs(score or 0) >= 10 for score in own) else 4
            sign = 1 if column.higher_is_better else -1
            gains = {name: sign * s for name, s in column.scores.items() if s is not None}
            best = round(max(gains.values(), default=0), digits)
            for name, cells in rows.items():
                cell = f"{column.scores[name]:.{digits}f}" if name in gains else "n/a"
                # Figures that look the same are all bold.
                if name in gains and round(gains[name], digits) == best:
                    cell = bold(cell)
                if column.p.get(name, 1) < _LEVEL:
                    cell += mark("†" if gains[name] > gains[self.baseline] else "‡")
                cells.append(cell)
        return list(rows.values())

    def _notes(self) -> list[str]:
        legend = "The best is in bold."
        if any(column.p for column in self.columns):
            legend += (
                f" † is better and ‡ worse than {self.baseline} (p < {_LEVEL}, paired bootstrap, "
                f"{RESAMPLES} resamples, seed {SACREBLEU_SEED})."
            )
        sizes = {group: max(c.segments for c in own) for group, own in self._groups().items()}
        counts = "Segments: " + ", ".join(f"{group} {size}" for group, size in sizes.items()) + "."
        if min(column.segments for column in self.columns) < FEWEST_FOR_SIGNIFICANCE:
            counts += f" Fewer than {FEWEST_FOR_SIGNIFICANCE} are not tested."
        signed = defaultdict(list)
        for column in self.columns:
            signed[column.metric, column.signature].append(column.group)
        notes = [legend, " ".join([counts, *self.notes])]
        for (metric, signature), groups in signed.items():
            scope = "" if len(groups) == len(sizes) else f" ({', '.join(groups)})"
            notes.append(f"{metric}{scope}: {signature}")
        return notes


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.splitlines()))


def _latex_text(text: str) -> str:
    visible = (c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))
    return "".join(visible).translate(_LATEX_ESCAPES)
