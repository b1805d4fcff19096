"""The output of fairseq-generate and fairseq-interactive, with its log lines."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, check_no_id_missing
from ga_mt.formats.limits import check_candidate_count, within_length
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
    source: str | None = None
    reference: str | None = None
    tokenised: list[tuple[float, str]] = field(default_factory=list)
    detokenised: list[str] = field(default_factory=list)
    totals: list[float] = field(default_factory=list)


def recognises(head: Sequence[str]) -> bool:
    return any(map(_HYPOTHESIS.match, head)) or all(map(_SOURCE.match, head))


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    sentences: defaultdict[int, _Sentence] = defaultdict(_Sentence)
    for at, line in enumerate(lines, 1):
        if tagged := _TAGGED.match(line):
            _add(sentences[int(tagged[2])], tagged[1], tagged[3], context.at(at))
    check_no_id_missing(sentences, context.name)
    shows_tokens = any(has_subwords(text) for s in sentences.values() for _, text in s.tokenised)
    if unknown := [n for n, s in sentences.items() if "<<unk>>" in (s.reference or "")]:
        context.notices.warn(
            context.name,
            f"the reference of id {min(unknown)} holds <<unk>> in place of a word, as do "
            f"{len(unknown) - 1} more; give the real references with -r",
        )
    _detokenise(list(sentences.values()), context)
    entries = []
    for number in sorted(sentences):
        sentence = sentences.pop(number)
        references = () if sentence.reference is None else (sentence.reference,)
        candidates = _candidates(sentence, context.origin, shows_tokens)
        entries.append(SegmentEntry(sentence.source, candidates, references))
    contents = Contents(context.name, "fairseq", entries)
    bare = next((number for number, entry in enumerate(entries) if not entry.candidates), None)
    if bare is not None and contents.has_candidates:
        raise InputError(f"{context.name}: id {bare} has no H or D line")
    return contents


def _detokenise(sentences: Sequence[_Sentence], context: ReadContext) -> None:
    """Each kind of line, if it shows the marks of the Moses tokeniser. Without `--tokenizer`,
    fairseq's D lines are tokenised too."""
    for sentence in sentences:
        sentence.detokenised += [t for _, t in sentence.tokenised[len(sentence.detokenised) :]]
    texts = [text for sentence in sentences for text in sentence.detokenised]
    others = [text or "" for s in sentences for text in (s.source, s.reference)]
    if not any(map(_MOSES_MARK, texts + others)):
        return
    from sacremoses import MosesDetokenizer

    def detokeniser(language: Language | None, lines: Sequence[str | None]) -> Callable[[str], str]:
        spaced = (_SPACED_MARK(line) or _MOSES_MARK(line) for line in lines if line)
        if 2 * sum(map(bool, spaced)) < sum(map(bool, lines)):
            return str
        moses = MosesDetokenizer(language.code if language else "en")
        return lambda text: moses.detokenize(join_subwords(text).split())

    context.notices.tell(f"{context.name}: undoing the Moses tokeniser")
    source, target = context.expected_languages(has_source=True)
    of_source = detokeniser(source, [sentence.source for sentence in sentences])
    of_reference = detokeniser(target, [sentence.reference for sentence in sentences])
    of_candidate = detokeniser(target, texts)
    for sentence in sentences:
        sentence.source = sentence.source and of_source(sentence.source)
        sentence.reference = sentence.reference and of_reference(sentence.reference)
        sentence.detokenised = list(map(of_candidate, sentence.detokenised))


def _add(sentence: _Sentence, tag: str, rest: str, place: str) -> None:
    if tag == "S":
        if sentence.source is not None:
            raise InputError(f"{place}: a second S line for this id; give each run as its own file")
        sentence.source = within_length(join_subwords(rest.strip()), place)
    elif tag == "T":
        sentence.reference = within_length(join_subwords(rest.strip()), place)
    elif tag == "P":
        try:
            sentence.totals.append(sum(map(float, rest.split())))
        except ValueError:
            raise InputError(f"{place}: a P line must hold only numbers") from None
    elif scored := _SCORED.match(rest):
        text = within_length(scored[2].strip(), place)
        if tag == "H":
            sentence.tokenised.append((float(scored[1]), text))
        else:
            sentence.detokenised.append(text)
        check_candidate_count(max(len(sentence.tokenised), len(sentence.detokenised)), place)
    else:
        raise InputError(f"{place}: an H or D line needs a score before its text")


def _candidates(sentence: _Sentence, origin: str, shows_tokens: bool) -> tuple[Candidate, ...]:
    texts = sentence.detokenised
    if len(sentence.totals) == len(texts):
        totals = sentence.totals
    elif shows_tokens and len(sentence.tokenised) == len(texts):
        # The score is a mean over the tokens and the end of the sentence.
        totals = [mean * (len(text.split()) + 1) for mean, text in sentence.tokenised]
    else:
        totals = [math.nan] * len(texts)
    return tuple(
        Candidate(join_subwords(text), origin, bits * math.log(2) if math.isfinite(bits) else None)
        for text, bits in zip(texts, totals, strict=True)
    )
