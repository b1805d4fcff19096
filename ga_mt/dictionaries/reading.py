"""Tell a dictionary's format, and read it with the right reader or from the cache."""

from pathlib import Path

from ga_mt.dictionaries.cells import SPACE, find_separator, read_plain_text, split_rows, tidy
from ga_mt.dictionaries.columns import find_header, is_weight
from ga_mt.dictionaries.dictd import find_dictd, read_dictd
from ga_mt.dictionaries.index import Index, cached_index
from ga_mt.dictionaries.phrases import index_entries
from ga_mt.dictionaries.table import read_table
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair

PerSentence = list[tuple[str, ...]]

_SEPARATORS = {"auto": f"\t;|,{SPACE}", "pairs": "\t", "csv": "\t;|,"}


def read_dictionary(
    path: str, languages: LanguagePair, segments: int, format: str, is_glossary: bool
) -> Index | PerSentence:
    if format == "per-sentence":
        return _read_per_sentence(path, read_plain_text(path), segments)
    dictd = find_dictd(path, languages, format == "dictd") if format in ("auto", "dictd") else None

    def build() -> Index | PerSentence:
        if dictd:
            entries = list(read_dictd(*dictd, languages.target.code))
        else:
            text = read_plain_text(path)
            separator = find_separator(text, _SEPARATORS[format])
            # A glossary binds the output, so only an explicit format drops its source side.
            may_be_list = format == "auto" and separator == ";" and not is_glossary
            if may_be_list and _is_per_sentence(path, text, languages, segments):
                return _read_per_sentence(path, text, segments)
            entries = read_table(path, split_rows(path, text, separator), languages, is_glossary)
        index = index_entries(entries, languages.source.code)
        if not index.has_prefix(""):
            raise InputError(f"{path}: the file holds no entries")
        return index

    purpose = f"{languages} {'dictd' if dictd else (format, is_glossary)}"
    return cached_index(dictd or [Path(path)], purpose, build)


def _is_per_sentence(path: str, text: str, languages: LanguagePair, segments: int) -> bool:
    """Both such a list and a European spreadsheet's CSV are made of semicolons."""
    try:
        rows = split_rows(path, text, ";")
    except InputError:
        return _count_lines(text, segments) == segments
    if text[:5].lower().lstrip('"').startswith("sep=") or find_header(path, rows, languages):
        return False
    filled = [list(filter(None, row.cells)) for row in rows]
    weighted = [len(cells) == 3 and is_weight(cells[2]) for cells in filled]
    pairs = sum(weighted) + sum(len(cells) == 2 for cells in filled)
    if sum(weighted) > len(rows) / 2:
        return False
    named_csv = ".csv" in Path(path.lower()).suffixes
    if _count_lines(text, segments) != segments:
        # The likelier reader says what is wrong: a row of the table, or the length of the list.
        return not named_csv and pairs < 0.8 * len(rows)
    if (pairs == len(rows)) == named_csv:
        return not named_csv
    raise InputError(
        f"{path}: with semicolons and a line for each of the {segments} segments, this could be a "
        "table or a per-sentence list; say which with --dictionary-format csv or per-sentence"
    )


def _count_lines(text: str, segments: int) -> int:
    """A blank line is a segment with no phrases, unless it comes after the last segment."""
    return max(text.rstrip().count("\n") + 1, min(text.count("\n"), segments)) if text else 0


def _read_per_sentence(path: str, text: str, segments: int) -> PerSentence:
    """A list with one `;`-separated line of target phrases for each segment."""
    if (lines := _count_lines(text, segments)) != segments:
        raise InputError(
            f"{path}: a per-sentence list needs a line for each segment, but it has {lines} and "
            f"the source has {segments}; if it is a table, use --dictionary-format csv"
        )
    rows = (map(tidy, line.split(";")) for line in text.split("\n")[:segments])
    return [tuple(filter(None, row)) for row in rows]
