"""Tell a file's format from its first lines, and read it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ga_mt.errors import InputError
from ga_mt.formats import fairseq, jsonl, nbest, plain, wmt25, wmt_xml
from ga_mt.formats.contents import Contents, Request
from ga_mt.formats.notices import Notices
from ga_mt.languages import LanguagePair
from ga_mt.text.decoding import display_name, stream_lines

_READERS = {
    "plain": plain.read,
    "nbest": nbest.read,
    "fairseq": fairseq.read,
    "jsonl": jsonl.read,
    "wmt25": wmt25.read,
    "xml": wmt_xml.read,
}
# fairseq logs for a while before its first sentence.
_HEAD_LINES = 2000
_HEAD_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class InputFile:
    path: str
    format: str | None = None
    """None to detect it."""
    flag: str = "--source-format"
    """The option that forces this file's format."""
    distinct_name: str | None = None

    def read(
        self, languages: LanguagePair, notices: Notices, system_name: str | None = None
    ) -> Contents:
        request = Request(
            display_name(self.path), languages, notices, system_name, self.distinct_name
        )
        lines = stream_lines(self.path)
        head = _take_head(lines)
        format = self.format or detect([line for line in head if line.strip()])
        try:
            return _READERS[format](itertools.chain(head, lines), request)
        except InputError as error:
            if self.format or format == "plain":
                raise
            raise InputError(f"{error} (read as {format}; {self.flag} overrides)") from error


def detect(head: Sequence[str]) -> str:
    """`head` is the first lines that are not blank."""
    if not head:
        return "plain"
    if wmt_xml.recognises(head):
        return "xml"
    if jsonl.recognises(head):
        return "wmt25" if wmt25.recognises(head) else "jsonl"
    if nbest.recognises(head):
        return "nbest"
    return "fairseq" if fairseq.recognises(head) else "plain"


def _take_head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in itertools.islice(lines, _HEAD_LINES):
        head.append(line)
        if (size := size + len(line)) > _HEAD_CHARACTERS:
            break
    return head
