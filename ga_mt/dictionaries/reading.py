"""Tell a dictionary's format, and read it with the right reader or from the cache."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ga_mt.dictionaries.cache import CachedIndex
from ga_mt.dictionaries.cells import SPACE, find_separator, read_plain_text, split_rows
from ga_mt.dictionaries.dictd import check_direction, find_dictd, read_dictd
from ga_mt.dictionaries.entry import Entry
from ga_mt.dictionaries.header import find_header
from ga_mt.dictionaries.index import Index
from ga_mt.dictionaries.per_sentence import PerSentence, count_lines, read_per_sentence
from ga_mt.dictionaries.phrases import index_entries
from ga_mt.dictionaries.table import read_table
from ga_mt.dictionaries.weights import is_weight
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair

FORMATS = ("auto", "pairs", "csv", "dictd", "per-sentence")
_SEPARATORS = {"auto": f"\t;|,{SPACE}", "pairs": "\t", "csv": "\t;|,"}


def read_dictionary(
    path: str, languages: LanguagePair, segments: int, form: str = "auto", is_glossary: bool = False
) -> Index | PerSentence:
    if form == "per-sentence":
        return read_per_sentence(path, read_plain_text(path), segments)
    dictd = find_dictd(path, forced=form == "dictd") if form in ("auto", "dictd") else None
    if dictd:
        check_direction(dictd, languages)
    files: Sequence[Path] = dictd or [Path(path)]
    cached = CachedIndex(files, f"{languages} {'dictd' if dictd else (form, is_glossary)}")
    if index := cached.load():
        return index
    if dictd:
        entries: Iterable[Entry] = read_dictd(dictd, languages.target.code)
    else:
        text = read_plain_text(path)
        separator = find_separator(text, _SEPARATORS[form])
        # A glossary binds the output, so only an explicit format drops its source side.
        may_be_list = form == "auto" and separator == ";" and not is_glossary
        if may_be_list and _is_per_sentence(path, text, languages, segments):
            return read_per_sentence(path, text, segments)
        entries = read_table(path, split_rows(path, text, separator), languages, is_glossary)
    index = index_entries(entries, languages.source.code)
    if not index.data:
        raise InputError(f"{path}: the file holds no entries")
    return cached.save(index)


def _is_per_sentence(path: str, text: str, languages: LanguagePair, segments: int) -> bool:
    """Both such a list and a European spreadsheet's CSV are made of semicolons."""
    try:
        rows = split_rows(path, text, ";")
    except InputError:
        return count_lines(text, segments) == segments
    if text[:5].lower().lstrip('"').startswith("sep=") or find_header(path, rows, languages):
        return False
    filled = [list(filter(None, row.cells)) for row in rows]
    weighted = [len(cells) == 3 and is_weight(cells[2]) for cells in filled]
    pairs = sum(weighted) + sum(len(cells) == 2 for cells in filled)
    if sum(weighted) > len(rows) / 2:
        return False
    named_csv = ".csv" in Path(path.lower()).suffixes
    if count_lines(text, segments) != segments:
        # The likelier reader says what is wrong: a row of the table, or the length of the list.
        return not named_csv and pairs < 0.8 * len(rows)
    if (pairs == len(rows)) == named_csv:
        return not named_csv
    raise InputError(
        f"{path}: with semicolons and a line for each of the {segments} segments, this could be a "
        "table or a per-sentence list; say which with --dictionary-format csv or per-sentence"
    )
