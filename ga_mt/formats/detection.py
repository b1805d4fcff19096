"""An input file, named by a path or as a test set, and the detection of its format."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler

from ga_mt.errors import GaMtError, InputError, first_line
from ga_mt.formats import fairseq, jsonl, nbest, openai, plain, sockeye, wmt25, wmt_xml
from ga_mt.formats.contents import Contents, Notices, OneLanguage, ReadContext
from ga_mt.languages import LanguagePair
from ga_mt.text.decoding import StoredLines, check_size, display_name, read_lines

_READERS = {
    "plain": plain.read,
    "nbest": nbest.read,
    "fairseq": fairseq.read,
    "sockeye": sockeye.read,
    "jsonl": jsonl.read,
    "wmt25": wmt25.read,
    "openai": openai.read,
    "xml": wmt_xml.read,
}
# fairseq logs for a while before its first sentence.
_HEAD_LINES = 2000


@dataclass(frozen=True)
class InputFile:
    path: str
    format: str | None = None
    """None to detect it."""
    flag: str = "--source-format"
    """The option that forces this file's format."""
    distinct_name: str | None = None

    def read(
        self,
        languages: LanguagePair | OneLanguage,
        notices: Notices,
        system_name: str | None = None,
        *,
        keeps_spaces: bool = False,
        beside: Contents | None = None,
        is_lazy: bool = False,
    ) -> Contents:
        """With `is_lazy`, plain lines stay on disk until they are needed."""
        name, whole = display_name(self.path), beside.whole if beside else {}
        context = ReadContext(
            name, languages, notices, system_name, self.distinct_name, keeps_spaces, whole
        )
        lines = StoredLines(self.path) if is_lazy else read_lines(self.path)
        head = [line for line in lines[:_HEAD_LINES] if line.strip()]
        format = self.format or detect(head, beside.format if beside else None)
        if isinstance(lines, StoredLines) and format != "plain":
            check_size(self.path, lines.size)
        try:
            contents = _READERS[format](lines, context)
        except InputError as error:
            if self.format or format == "plain":
                raise
            raise InputError(f"{error} (read as {format}; {self.flag} overrides)") from error
        return replace(contents, checksum=getattr(lines, "checksum", ""))


def detect(head: Sequence[str], source_format: str | None = None) -> str:
    """`head` is the first lines that are not blank."""
    if not head:
        return "plain"
    if wmt_xml.recognises(head):
        return "xml"
    if jsonl.recognises(head):
        if wmt25.recognises(head, has_documents=source_format == "wmt25"):
            return "wmt25"
        if sockeye.recognises(head, is_source=source_format is None):
            return "sockeye"
        return "openai" if openai.recognises(head) else "jsonl"
    if nbest.recognises(head):
        return "nbest"
    return "fairseq" if fairseq.recognises(head) else "plain"


def fetch_test_set(name: str, languages: LanguagePair) -> tuple[InputFile, list[InputFile]]:
    """The source and the references, from sacrebleu's folder if it has them already."""
    from sacrebleu.dataset import DATASETS
    from sacrebleu.utils import SACREBLEU_DIR

    if name not in DATASETS:
        close = difflib.get_close_matches(name.lower(), DATASETS, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "sacrebleu --list names them"
        raise InputError(f"unknown test set {name!r}; {hint}")
    test_set, pair = DATASETS[name], str(languages)
    if pair not in test_set.langpairs:
        pairs = ", ".join(sorted(test_set.langpairs))
        raise InputError(f"test set {name} has no {pair}; it has {pairs}")
    # On some faults sacrebleu logs the cause and exits.
    log, logged = logging.getLogger("sacrebleu"), BufferingHandler(capacity=100)
    logged.setLevel(logging.ERROR)
    log.addHandler(logged)
    try:
        source, references = test_set.get_source_file(pair), test_set.get_reference_files(pair)
    except (Exception, SystemExit) as error:
        cause = logged.buffer[0].getMessage() if logged.buffer else first_line(error)
        raise GaMtError(
            f"cannot fetch test set {name} ({cause}); check the network, delete any partial "
            f"download in {SACREBLEU_DIR}, or give the files with -s and -r"
        ) from error
    finally:
        log.removeHandler(logged)
    return InputFile(source, "plain"), [InputFile(path, "plain") for path in references]
