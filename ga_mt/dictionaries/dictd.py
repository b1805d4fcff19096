"""Read FreeDict's dictd files: an `.index` of byte ranges into a `.dict.dz` or `.dict`."""

import math
import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from pathlib import Path

import langcodes

from ga_mt.dictionaries.cells import tidy
from ga_mt.dictionaries.phrases import DictionaryEntry
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.text.decoding import read_bytes, read_lines
from ga_mt.text.morphology import commonness

_INDEX_LINE = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]{1,8})\t([A-Za-z0-9+/]{1,8})(?:\t.*)?")
_PRONUNCIATION = re.compile(r"(?<!\S)/[^/\s][^/]*/(?![^\s,])")
_GRAMMAR_OR_GLOSS = re.compile(r"<[^<>]*>(?=(?P<runs_on>[^\W_])?)|\([^()]*\)|\{[^{}]*\}")
_LABEL = re.compile(r"\[[^\[\]]*\]")
_HAD_LABEL = "\0"
_STAND_IN = r"(?:sb|sth|etw|jd[mns]?)\.(?:'s)?"
_STAND_INS = re.compile(rf"(?<!\S){_STAND_IN}(?:/{_STAND_IN})*(?!\S)")
_NUMBERED_SENSE = re.compile(r"^\d+\. +(.*)", re.M)
_SENSE_NUMBERS = re.compile(r"^\s*\d+\.(?: +|$)| \d\.$")
_ASIDE = re.compile(r'\s+(?:"|Note:|Synonyms?:|Antonyms?:|see:|See also:)')
_EXAMPLE = re.compile(r'^ +".*"  - (.*)', re.M)
# Alternatives (`er/sie geht`), gaps and broken brackets cannot go into a sentence as they are.
_UNUSABLE = re.compile(r"[/…<>()\[\]{}]|\.\.\.|^-|-$")


def find_dictd(path: str, languages: LanguagePair, forced: bool) -> tuple[Path, Path] | None:
    """The index and the body, given either of them or their common stem."""
    stem = re.sub(r"\.(?:index|dict\.dz|dict)$", "", path)
    index, bodies = Path(f"{stem}.index"), [Path(f"{stem}.dict.dz"), Path(f"{stem}.dict")]
    body = next((body for body in bodies if body.is_file()), None)
    if stem == path and not forced and Path(path).is_file():
        return None
    if index.is_file() and body:
        _check_direction(index, languages)
        return index, body
    # A lone `.dict` is a common name for a list of pairs.
    if forced or index.is_file() or (body == bodies[0] and path != str(bodies[1])):
        missing = bodies[0] if index.is_file() else index
        raise InputError(f"{path}: a dictd dictionary is two files, and {missing} is missing")
    return None


def _check_direction(index: Path, languages: LanguagePair) -> None:
    """FreeDict names its files after their languages."""
    named = re.fullmatch(r"(?:freedict-|fd-)([a-z]{3})-([a-z]{3})", index.stem)
    codes = [langcodes.standardize_tag(tag, macro=True) for tag in named.groups()] if named else []
    for found, wanted in zip(codes, languages.sides, strict=False):
        if found != wanted.code and langcodes.tag_distance(wanted.code, found) > 10:
            raise InputError(f"{index}: this dictionary is for {'-'.join(codes)}, not {languages}")


def read_dictd(index: Path, body_file: Path, target_language: str) -> Iterator[DictionaryEntry]:
    body, zipf = read_bytes(body_file), commonness(target_language)
    for number, line in enumerate(read_lines(index), 1):
        if not line.strip():
            continue
        where = f"{index}, line {number}"
        if not (fields := _INDEX_LINE.fullmatch(line)):
            raise InputError(f"{where}: expected a headword, an offset and a length, with tabs")
        if fields[1].replace("-", "").startswith("00database"):
            continue
        start, size = (int.from_bytes(b64decode(n.rjust(8, "A"))) for n in fields.groups()[1:])
        if (end := start + size) > len(body):
            raise InputError(f"{where}: the entry lies past the end of {body_file}")
        try:
            article = body[start:end].decode()
        except UnicodeDecodeError:
            raise InputError(f"{where}: the entry in {body_file} is not UTF-8") from None
        yield from _entries(article, zipf)


def _without_notes(line: str) -> str:
    """Leaves a mark where a label such as `[cook.]` or `[Bayr.]` stood."""
    line = _LABEL.sub(_HAD_LABEL, _PRONUNCIATION.sub("", line))
    # Abbreviations follow the grammar with no comma between: `Kilometer <masc>km`.
    return _GRAMMAR_OR_GLOSS.sub(lambda note: "," if note["runs_on"] else "", line)


def _bare(phrase: str) -> str:
    return tidy(_STAND_INS.sub("", phrase.replace(_HAD_LABEL, " ")))


def _entries(article: str, zipf: Callable[[str], float]) -> Iterator[DictionaryEntry]:
    head, _, rest = article.strip().partition("\n")
    headword = _bare(_without_notes(head.split(" /")[0]))
    first = rest.lstrip("\n").partition("\n")[0]
    # Other lines hold notes, examples, cross-references, or definitions in the source language.
    senses = _NUMBERED_SENSE.findall(rest) or ([] if _ASIDE.match(first) else [first])
    examples = " ".join(_EXAMPLE.findall(rest)).lower()
    place = 0
    for sense in senses:
        for item in re.split(r"(?<!\d),|,(?!\d)|;", _without_notes(_SENSE_NUMBERS.sub("", sense))):
            # What runs on from a label is an abbreviation too.
            target = _bare(re.sub(rf"(?<=\w)( *{_HAD_LABEL})+ *\w.*", "", item))
            if not target or _UNUSABLE.search(target):
                continue
            # The usual translation is a common word, short, unlabelled, early and in examples.
            uses = examples.count(target.lower()[: max(4, len(target) - 2)])
            weight = min(zipf(target), 5.0) + 0.6 * math.log1p(uses) - 0.25 * min(place, 6)
            weight = weight - 0.7 * target.count(" ") - (_HAD_LABEL in item)
            yield DictionaryEntry(headword, target, weight)
            place += 1
