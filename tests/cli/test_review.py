"""An answer reaches the pair that it was given for, however the sheet or the set was saved."""

import csv
import io
import json
import random
from pathlib import Path

import pytest

import ga_mt
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, aces_lines
from ga_mt.formats.sheets import as_text

# A source, a good translation and an incorrect one.
PAIRS = [
    ("He greets; she nods.", "Er grüßt; sie nickt.", "Er gähnt; sie nickt."),
    ('Say "no", Dvořák', "Sag „nein“,\nDvořák 🙂", "Sag „ja“,\nDvořák 🙂"),
    ("A large house", "Большой дом", "Большой сом"),
    ("I drink tea", "我喝茶表", "我喝水表"),
    ("- one item", "- ein Punkt", "- kein Punkt"),
    ("1.5", "1,5", "1,7"),
]
HEADER = ["row", "source", "reference", "A", "B", "worse (A, B or same)", "note"]
CONFIRMED = sorted(PAIRS[at][0] for at in (0, 2, 3, 5))


def attack_files(seed):
    """Writes the set and its records, and returns the rows of a filled-in sheet."""
    generator = random.Random(seed)
    records, rows = [], []
    for (source, good, bad), row in zip(PAIRS, generator.sample(range(1, 7), 6), strict=True):
        side = generator.choice("AB")
        texts = {"source": source, "good": good, "incorrect": bad, "references": [good]}
        records.append(texts | {"sheet": {"row": row, "incorrect": side}})
        shown = [source, good, *([bad, good] if side == "A" else [good, bad])]
        answer = side if source in CONFIRMED else {"A": "B", "B": "A"}[side]
        rows.append([row, *map(as_text, shown), answer, ""])
    Path("set.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    write_set(PAIRS)
    return sorted(rows)


def write_set(pairs):
    rows = (dict(zip(COLUMNS, (*pair, pair[1], "other"), strict=True)) for pair in pairs)
    Path("set.tsv").write_text("".join(aces_lines(COLUMNS, rows)), "utf-8")


def save(rows, encoding="utf-8", separator=",", above="", header=HEADER):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *rows])
    Path("sheet.csv").write_bytes((above + text.getvalue()).encode(encoding, "replace"))


def confirmed():
    return sorted(row["source"] for row in ga_mt.review("set.tsv", ["sheet.csv"]).rows)


@pytest.fixture
def rows(cli):
    return attack_files(0)


@pytest.mark.parametrize(
    "encoding", ["utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gbk", "mac-roman", "ascii"]
)
def test_any_encoding_separator_and_order(cli, encoding):
    generator = random.Random(encoding)
    for seed in range(12):
        rows, separator = attack_files(seed), generator.choice(",;\t")
        above = generator.choice(["", f"sep={separator}\r\n", "A row of mine, März\r\n\r\n"])
        save(generator.sample(rows, 6), encoding, separator, above)
        write_set(generator.sample(PAIRS, 6))
        assert confirmed() == CONFIRMED


def test_cells_that_excel_rewrote(rows):
    changes = {"1.5": "01. Mai", "'- one item": "- one item", PAIRS[1][0]: 'Say "no", Dvorák'}
    save([[changes.get(cell, cell) for cell in row] for row in rows], "cp1252", ";")
    assert confirmed() == CONFIRMED


def test_no_break_spaces_and_full_width_answers(rows):
    wide = {"A": "Ａ", "B": "ｂ"}
    save([[row[0], *(c.replace(" ", "\xa0") for c in row[1:5]), wide[row[5]]] for row in rows])
    assert confirmed() == CONFIRMED


def test_a_filtered_sheet_and_a_filtered_set(rows):
    save([row for row in rows if row[1] != PAIRS[0][0]])
    write_set(PAIRS[:5])
    assert confirmed() == ["A large house", "I drink tea"]


def test_numbers_and_answers_alone(rows):
    save([[f"{row[0]}.0", row[5]] for row in rows], header=["Row", "Worse"])
    assert confirmed() == CONFIRMED


@pytest.mark.parametrize("seed", range(1, 9))
def test_a_sheet_of_another_shuffle_goes_by_its_texts_or_is_refused(rows, seed):
    attack_files(seed)
    save(rows)
    assert confirmed() == CONFIRMED
    save(rows, "cp1252")
    with pytest.raises(InputError, match="too little left of its texts"):
        confirmed()


def test_what_cannot_be_placed_is_refused(cli, rows):
    def refusal():
        return cli("review", "set.tsv", "sheet.csv").refusal()

    save([[*rows[0][:4], "Ganz anders", "A"]], above="Title\n")
    assert "sheet.csv, line 3: this row is not this set's" in refusal()
    save([rows[0], rows[0]])
    assert "there twice" in refusal()
    Path("sheet.csv").write_text('row,worse,note\n1,A,"open\n2,B,\n')
    assert "line 2: not valid CSV" in refusal()
    save(rows, header=[*HEADER[:6], "worse 2"])
    assert "a sheet of their own" in refusal()
    write_set([("Other", "Anders", "Gleich")])
    assert "set.tsv, pair 1: the JSONL file" in refusal()


def test_edited_confirmed_pairs_are_kept(cli, rows):
    save(rows)
    command = "review", "set.tsv", "sheet.csv", "-o", "kept.tsv"
    assert cli(*command).status == cli(*command).status == 0
    Path("kept.tsv").write_text("mine")
    assert "kept.tsv was edited" in cli(*command).refusal()
    Path(".kept.tsv.sha256").unlink()
    assert "is not from ga-mt" in cli(*command).refusal()
    assert Path("kept.tsv").read_text() == "mine"
