import csv
import io
import random
from itertools import pairwise
from pathlib import Path

import pytest

import ga_mt
from ga_mt.errors import InputError
from ga_mt.formats.ratings import read_ratings
from ga_mt.segment import Candidate, Segment

SYSTEMS = "alpha", "beta", "GPT-4"
# A source and each system's translation.
LINES = [
    (
        "He greets; she nods.",
        "Er grüßt; sie nickt.",
        "Er gähnt, sie nickt.",
        "Er grüßt; sie nickt.",
    ),
    ('"No", he said', '"Nein", sagte er', '"Nein"', "Nein"),
    ("Good day", "Guten Tag", "Guten  Tag", "Guten Tag"),
    ("- one item", "- ein Punkt", "=1+1", "@eins"),
    ("March 3", "3. März", "3/3", "TRUE"),
    ("Two lines", "Zwei\nZeilen", "Zwei\tReihen", ""),
    ("'Tis late", "'s ist spät", "Es ist spät", "Spät"),
]


def segments_of(lines=LINES, systems=SYSTEMS):
    return [
        Segment(at, source, tuple(map(Candidate, texts, systems)))
        for at, (source, *texts) in enumerate(lines)
    ]


def translated(lines=LINES, **arguments):
    settings = ga_mt.load_settings("consensus", generations=0, health_check=False, guards=False)
    pools = [segment.candidates for segment in segments_of(lines)]
    sources = [line[0] for line in lines]
    return ga_mt.translate(sources, "en-de", candidates=pools, settings=settings, **arguments)


def exported(cli, name="sheet.csv"):
    translated(run_dir="run")
    assert cli("export", "run", "--as", "sheet", "-o", name).status == 0
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if name.endswith("tsv") else ","))


def read(text, segments=None, encoding="utf-8"):
    Path("r.csv").write_bytes(text.encode(encoding, "replace"))
    return read_ratings("r.csv", segments or segments_of())


def saved(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def merit(text):
    return sum(map(ord, "".join(text.lstrip("'").split()))) % 100 + 0.5


@pytest.mark.parametrize("name", ["sheet.csv", "sheet.tsv"])
def test_a_sheet_comes_back_however_it_is_saved(cli, name):
    header, *rows = exported(cli, name)
    assert len(rows) == 17 and {row[3] for row in rows} == {""}
    assert not any(system in Path(name).read_text("utf-8") for system in SYSTEMS)
    generator = random.Random(name)
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "cp1252", "ascii"] * 4:
        numbers = generator.sample("124567", 3)
        filled = [
            [number, source, f" {text.removeprefix(generator.choice(['', chr(39)]))} ", score, "x"]
            for number, source, text, _ in generator.sample(rows, len(rows))
            for score in [str(merit(text)).replace(".", ",") if number in numbers else ""]
        ]
        text = saved([[*header, "note"], *filled], generator.choice(",;\t"))
        assert read(text, encoding=encoding) == {
            at: dict(zip(SYSTEMS, map(merit, LINES[at][1:]), strict=True))
            for at in (int(number) - 1 for number in numbers)
        }


def test_a_spreadsheet_makes_nothing_of_the_texts(cli):
    cells = {cell for row in exported(cli) for cell in row}
    assert {"'=1+1", "'@eins", "'- one item", "'3/3", "'March 3", "'TRUE", "Nein"} <= cells


def test_every_start_of_a_sheet_is_spread_over_the_test_set():
    lines = [(f"Line {n}", "Eins", "Zwei", "Drei" if n % 2 else "Eins") for n in range(144)]
    run = translated(lines)
    rows = list(ga_mt.export(run, "sheet"))
    assert rows == list(ga_mt.export(run, "sheet"))
    numbers = [row["segment"] for row in rows]
    order = list(dict.fromkeys(numbers))
    assert len(order) == 36 and numbers == sorted(numbers, key=order.index)
    for count in (9, 18, 36):
        ends = [0, *sorted(order[:count]), 145]
        assert max(b - a for a, b in pairwise(ends)) <= 2 * 144 / count
    firsts = [rows[numbers.index(number)]["translation"] for number in order]
    assert set(firsts) == {"Eins", "Zwei", "Drei"}
    assert len({row["segment"] for row in ga_mt.export(run, "sheet", n=50)}) == 50


def test_a_run_without_systems_has_no_sheet(cli):
    translated(LINES[2:3], run_dir="run")
    for run in "run", Path(__file__).parents[1] / "released/format3/translate":
        assert (
            "a sheet needs systems" in cli("export", run, "--as", "sheet", "-o", "s.csv").refusal()
        )
    assert not Path("s.csv").exists()


def test_a_filled_in_sheet_is_not_overwritten(cli):
    Path("sheet.csv").write_text(text := saved(exported(cli)) + "mine", "utf-8", newline="")
    assert "was edited" in cli("export", "run", "--as", "sheet", "-o", "sheet.csv").refusal()
    assert Path("sheet.csv").read_bytes() == text.encode()


@pytest.mark.parametrize(
    "text",
    [
        "1\talpha\t-1\n1\talpha\t-4\n7\tbeta\t80\n",
        "1 alpha -2.5\n7  beta 80\n",
        "1,out/alpha.de,-2.5\n\n7.0, beta.txt ,8e1\n2,beta,\n",
        "My ratings\nScore;Rater;System;seg_id\n−2,5;me;alpha;1\n80 %;me;Beta;7\n",
    ],
)
def test_a_plain_table(cli, text):
    assert read(text) == {0: {"alpha": -2.5}, 6: {"beta": 80}}


def test_other_systems_are_skipped_with_one_notice(cli, caplog):
    segments = segments_of(systems=["alpha.de", "beta", "GPT-4"])
    assert read("1,alpha,5\n1,GPT-4.1,6\n2,refA,7\n", segments) == {0: {"alpha.de": 5}}
    assert read("segment,translation,score\n7,Spät,1\n7,Früh,2\n") == {6: {"GPT-4": 1}}
    first, second = caplog.messages
    assert "line 2" in first and "skipped 2" in first and "line 3" in second


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,alpha,5\n2,beta,good\n", "line 2: the score is 'good'"),
        ("1,alpha,nan\n", "line 1: the score is 'nan'"),
        ("0,alpha,5\n", "line 1: the segment is '0'.*from 1 to 7"),
        ("8,alpha,5\n", "line 1: the segment is '8'"),
        ("1,alpha,5,5\n2,beta,6\n", "line 1: .*decimal comma"),
        ("1,gamma,5\n", "line 1: .*'gamma'; its systems are alpha, beta, GPT-4"),
        ("segment,source,translation,score\n7,Other,Spät,5\n", "line 2: .*another test set"),
        ("segment,translation,score\n7,Spät,850\n", "line 2: .*ends at 100"),
        ("segment,score\n1,5\n", 'line 2: .*"system"'),
        ("segment,system,score\n1,alpha,\n", "no score is filled in"),
        ("", "no header"),
    ],
)
def test_refusals(cli, text, cause):
    with pytest.raises(InputError, match=f"^r.csv.*{cause}"):
        read(text)


def test_translations_that_saving_made_alike_are_refused(cli):
    segments = segments_of([("A house", "дом", "сом")])
    with pytest.raises(InputError, match=r"line 2: .*UTF-8"):
        read("segment,translation,score\n1,дом,5\n", segments, "ascii")


def test_groups_of_systems_that_share_no_rated_segment_are_refused(cli):
    segments = segments_of([("Yes.", *"ABCD")] * 3, "abcd")
    apart = "1,a,90\n1,b,80\n2,c,20\n2,d,10\n"
    for text in apart, f"{apart}3,a,50\n3,c,\n":
        with pytest.raises(InputError, match=r"^r.csv: no segment .* both \(a, b\) and \(c, d\)"):
            read(text, segments)
    assert len(read(f"{apart}3,b,70\n3,c,30\n", segments)) == 3


def test_a_half_filled_sheet_is_read_with_a_warning_if_it_leaves_such_groups(cli, caplog):
    segments = segments_of([("Yes.", *"ABCD")] * 2, "abcd")
    assert len(read("segment,translation,score\n1,A,9\n1,B,8\n1,C,\n2,A,\n", segments)) == 1
    assert not caplog.messages
    assert len(read("segment,translation,score\n1,A,9\n1,B,8\n2,C,2\n2,D,1\n", segments)) == 2
    assert "cannot be compared" in caplog.text
