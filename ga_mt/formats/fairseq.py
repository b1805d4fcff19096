"""The output of fairseq-generate and fairseq-interactive, with its log lines."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.formats.nbest import NUMBER, has_subwords, join_subwords
from ga_mt.languages import Language
from ga_mt.segment import Candidate

# Spaces stand for tabs in a log that was copied from a terminal.
_TAGGED = re.compile(r"\s*+([STHDP])-([0-9]{1,9})(?:\s|$)(.*)", re.DOTALL)
_SCORED = re.compile(rf" *({NUMBER})(?:\s|$)(.*)", re.DOTALL)
_HYPOTHESIS = re.compile(rf"\s*+[HD]-\d+(?:\t{NUMBER}(?:\t|\s*$)| +-\d+\.\d+(?: |$))")
_MOSES_MARK = re.compile(
    r" @[-,.]@ |(?<!\S)(?:&(?:quot|amp|lt|gt|#91|#93|#124);(?!\S)|&apos;)"
).search
_SPACED_MARK = re.compile(r"\S [,.!?](?: |$)").search
_SOURCE = re.compile(r"S-\d+\t")


@dataclass(slots=True)
class _Sentence:
    """The lines of one id: S, T, H with its score, D, and the sum of P."""

    source: str | None = None
    reference: str | None = None
    tokenised: list[tuple[float, str]] = field(default_factory=list)
    detokenised: list[str] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)

    def add(self, tag: str, rest: str, place: str) -> None:
        if tag == "S" and self.source is not None:
            raise InputError(f"{place}: a second S line for this id; give each run as its own file")
        if tag == "S":
            self.source = within_length(join_subwords(rest.strip()), place)
        elif tag == "T":
            self.reference = within_length(join_subwords(rest.strip()), place)
        elif tag == "P":
            try:
                self.totals.append(sum(map(float, rest.split())))
            except ValueError:
                raise InputError(f"{place}: a P line must hold only numbers") from None
        elif not (scored := _SCORED.match(rest)):
            raise InputError(f"{place}: an H or D line needs a score before its text")
        elif tag == "H":
            self.tokenised.append((float(scored[1]), within_length(scored[2].strip(), place)))
        else:
            self.detokenised.append(within_length(scored[2].strip(), place))

    @property
    def texts(self) -> list[str]:
        return self.detokenised + [text for _, text in self.tokenised[len(self.detokenised) :]]

    def logprobs(self, shows_tokens: bool) -> list[float | None]:
        totals = self.totals
        if len(totals) != (count := len(self.texts)):
            # The score is a mean over the tokens and the end of the sentence.
            totals = [mean * (len(text.split()) + 1) for mean, text in self.tokenised]
            totals = totals if shows_tokens and len(totals) == count else [math.nan] * count
        return [bits * math.log(2) if math.isfinite(bits) else None for bits in totals]


def recognises(head: Sequence[str]) -> bool:
    return any(map(_HYPOTHESIS.match, head)) or all(map(_SOURCE.match, head))


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    by_id: defaultdict[int, _Sentence] = defaultdict(_Sentence)
    for at, line in enumerate(lines, 1):
        if tagged := _TAGGED.match(line):
            by_id[int(tagged[2])].add(tagged[1], tagged[3], context.at(at))
    sentences = context.in_id_order(by_id)
    if 0 < len(bare := [n for n, s in by_id.items() if not s.texts]) < len(sentences):
        raise InputError(f"{context.name}: id {min(bare)} has no H or D line")
    if unknown := [n for n, s in by_id.items() if "<<unk>>" in (s.reference or "")]:
        context.notices.warn(
            context.name,
            f"the reference of id {min(unknown)} holds <<unk>> in place of a word, as do "
            f"{len(unknown) - 1} more; give the real references with -r",
        )
    shows_tokens = any(has_subwords(text) for s in sentences for _, text in s.tokenised)
    of_source, of_reference, of_candidate = _detokenisers(sentences, context)
    entries = []
    for s in sentences:
        scored = zip(map(of_candidate, s.texts), s.logprobs(shows_tokens), strict=True)
        candidates = tuple(Candidate(join_subwords(t), context.origin, p) for t, p in scored)
        references = () if s.reference is None else (of_reference(s.reference),)
        entries.append(SegmentEntry(s.source and of_source(s.source), candidates, references))
    return Contents(context.name, "fairseq", entries)


def _detokenisers(sentences: list[_Sentence], context: ReadContext) -> list[Callable[[str], str]]:
    """For the sources, references and candidates. Each acts only if its kind of line shows the
    marks of the Moses tokeniser. Without `--tokenizer`, fairseq's D lines are tokenised too."""
    kinds = [s.source for s in sentences], [s.reference for s in sentences]
    texts = [list(filter(None, kind)) for kind in (*kinds, (t for s in sentences for t in s.texts))]
    if not any(_MOSES_MARK(text) for kind in texts for text in kind):
        return [str] * 3
    from sacremoses import MosesDetokenizer

    def detokeniser(language: Language | None, lines: list[str]) -> Callable[[str], str]:
        if 2 * sum(bool(_SPACED_MARK(line) or _MOSES_MARK(line)) for line in lines) < len(lines):
            return str
        moses = MosesDetokenizer(language.code if language else "en")
        return lambda text: moses.detokenize(join_subwords(text).split())

    context.notices.tell(f"{context.name}: undoing the Moses tokeniser")
    return list(map(detokeniser, (context.source, context.target, context.target), texts))
