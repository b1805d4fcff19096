"""An input file, named by a path or as a test set, and the detection of its format."""

import difflib
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from logging.handlers import BufferingHandler

from ga_mt.errors import GaMtError, InputError, first_line
from ga_mt.formats import fairseq, jsonl, nbest, xml
from ga_mt.formats.contents import Contents, ReadContext, stem_of
from ga_mt.languages import LanguagePair
from ga_mt.text.decoding import StoredLines, check_size, display_name, read_lines

# fairseq logs for a while before its first sentence.
_HEAD_LINES = 2000
_KEYS = re.compile(r'"(\w++)"\s*:').findall
_REPLY = re.compile(r'"choices"\s*:\s*\[|"object"\s*:\s*"response"|"custom_id"\s*:').search


@dataclass(frozen=True)
class InputFile:
    path: str
    format: str | None = None
    """None to detect it."""
    flag: str = "--source-format"
    """The option that forces this file's format."""
    distinct_name: str | None = None

    def read(self, context: ReadContext, *, is_lazy: bool = False) -> Contents:
        """With `is_lazy`, plain lines stay on disk until they are needed."""
        name = display_name(self.path)
        context = replace(context, name=name, origin=self.distinct_name or stem_of(name))
        lines = StoredLines(self.path) if is_lazy else read_lines(self.path)
        head = [line for line in lines[:_HEAD_LINES] if line.strip()]
        format = self.format or _detect(head, context.lead)
        if isinstance(lines, StoredLines) and format != "plain":
            check_size(self.path, lines.size)
        try:
            contents: Contents = import_module(f"ga_mt.formats.{format}").read(lines, context)
        except InputError as error:
            if self.format or format == "plain":
                raise
            raise InputError(f"{error} (read as {format}; {self.flag} overrides)") from error
        for index, entry in enumerate(contents.entries if format != "plain" else ()):
            contents.check_candidate_count(index, len(entry.candidates))
        return replace(contents, checksum=getattr(lines, "checksum", ""))


def _detect(head: Sequence[str], lead: Contents | None) -> str:
    """`head` is the first lines that are not blank."""
    readers = {"xml": xml, "jsonl": jsonl, "nbest": nbest, "fairseq": fairseq}
    format = next((name for name in readers if head and readers[name].recognises(head)), "plain")
    return _json_dialect(head[0], lead) if format == "jsonl" else format


def _json_dialect(line: str, lead: Contents | None) -> str:
    keys = set(_KEYS(line))
    source, candidates = keys & {"source", "src"}, keys & {"candidates", "hypotheses"}
    # Unless the lead has documents, a record with a source of its own is a segment.
    is_segment = (source or "candidates" in keys) and not (lead and lead.format == "wmt25")
    is_document = "doc_id" in keys and keys & {"hypothesis", "source_doc"} and not is_segment
    if is_document or "src_text" in keys:
        return "wmt25"
    # Sockeye passes on any keys of its input, so its output may have a source.
    signatures = {"translations", "scores"}, {"sentence_id", "translation", "score"}
    if any(map(keys.issuperset, signatures)) and not candidates and (lead or not source):
        return "sockeye"
    is_ours = source or candidates or "hypothesis" in keys
    return "openai" if _REPLY(line) and not is_ours else "jsonl"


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
