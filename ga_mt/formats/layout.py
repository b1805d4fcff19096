"""The shape of an output file, which needs no input to fill in, or to find a user's edits in."""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ga_mt.errors import InputError, first_line
from ga_mt.formats.output import is_replaceable, write_whole
from ga_mt.text.decoding import read_text

_FILE_NAME = "layout.json"
# All that some reader of a submission takes for the end of a line.
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_NOT_IN_XML = re.compile("[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]")
_XML_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})


def json_line(value: object) -> str:
    line = json.dumps(value, ensure_ascii=False)
    return line.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def inside_json_string(text: str) -> str:
    return json_line(text)[1:-1]


_ESCAPES: dict[str, Callable[[str], str]] = {
    "plain": lambda text: _LINE_BREAKS.sub(" ", text),
    "jsonl": inside_json_string,
    # A blank line would begin another paragraph.
    "wmt25": lambda text: inside_json_string(re.sub(r"\n\s*\n", "\n", text.strip())),
    "xml": lambda text: _NOT_IN_XML.sub(" ", text).translate(_XML_ESCAPES),
}


@dataclass(frozen=True)
class Layout:
    format: str = "plain"
    frame: tuple[str, ...] = ()
    """The text before the first output, and after each. Plain lines need none."""
    whole: frozenset[int] = frozenset()
    """The positions of the outputs that are whole documents in JSON, and keep their blank lines."""

    def fill(self, outputs: Iterable[str]) -> Iterator[str]:
        escape = _ESCAPES[self.format]
        if not self.frame:
            yield from (f"{escape(output)}\n" for output in outputs)
            return
        yield self.frame[0]
        for at, (output, after) in enumerate(zip(outputs, self.frame[1:], strict=True)):
            yield (inside_json_string if at in self.whole else escape)(output) + after

    def escape_inside(self, words: str) -> str:
        """As `fill` would write them in the middle of an output."""
        return _ESCAPES[self.format](f"({words})")[1:-1]

    def edits_in(self, path: Path, run: Path, outputs: Iterable[str]) -> dict[int, str]:
        """Return each translation that differs from the one that was written, by its position."""
        if is_replaceable(path, run):
            return {}
        text, written = read_text(path), list(self.fill(outputs))
        head, start, edits = written.pop(0) if self.frame else "", 0, {}
        with suppress(ValueError):
            start = text.index(head, 0, len(head)) + len(head)
            for at, own in enumerate(written):
                after = self.frame[at + 1] if self.frame else "\n"
                found = text[start : text.index(after, start)]
                if found.strip() != own.removesuffix(after).strip():
                    edits[at] = self._unescaped(found, at).strip()
                start += len(found + after)
            if not text[start:].strip():
                return edits
        line = text.count("\n", 0, start) + 1
        raise InputError(
            f"{path}, line {line}: more than the translations was edited, so they no longer match "
            "the run's segments. Restore the file's lines and markup, or move it away"
        )

    def _unescaped(self, text: str, at: int) -> str:
        boundary = {"xml": "<", "wmt25": r"\n\n"}.get(self.format)
        if boundary and boundary in text and at not in self.whole:
            raise ValueError("another segment begins inside this one")
        if self.format in ("jsonl", "wmt25"):
            return str(json.loads(f'"{text}"'))
        return html.unescape(text) if self.format == "xml" else text

    def save(self, run_dir: Path) -> None:
        saved = {"format": self.format, "frame": self.frame, "whole": sorted(self.whole)}
        write_whole(run_dir / _FILE_NAME, json.JSONEncoder(ensure_ascii=False).iterencode(saved))


def shared_layout(run_dirs: Sequence[Path], segments: int) -> Layout:
    """The layout that the shards of one run saved. A run made through the API saves none."""
    paths = [path for run_dir in run_dirs if (path := run_dir / _FILE_NAME).exists()]
    if len(folders := {_load(path, segments): path.parent for path in paths}) > 1:
        first, other, *_ = folders.values()
        causes = "the source's format or markup, --system-name or --plain-output"
        raise InputError(f"{other} does not match {first}: {causes} differs")
    return next(iter(folders), Layout())


def _load(path: Path, segments: int) -> Layout:
    try:
        saved = json.loads(path.read_bytes())
        layout = Layout(saved["format"], tuple(saved["frame"]), frozenset(saved.get("whole", ())))
        size = 0 if layout.format == "plain" else segments + 1
        if layout.format not in _ESCAPES or [type(text) for text in layout.frame] != [str] * size:
            raise ValueError(f"it is no layout for {segments} segments")
    except (OSError, ValueError, KeyError, TypeError) as error:
        remedy = "run that shard's command again"
        raise InputError(f"{path} is damaged ({first_line(error)}); {remedy}") from error
    return layout
