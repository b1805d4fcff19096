from pathlib import Path

import pytest

XML = '<doc id="{0}"><src lang="en"><seg>{1}</seg></src><hyp system="x"><seg>{2}</seg></hyp></doc>'
JSONL = '{{"id": {0}, "source": "{1}", "mt": "{2}"}}'
WMT25 = '{{"doc_id": {0}, "src_text": "{1}\\n\\nEnd.", "hypothesis": "{2}\\n\\nEnde."}}'
PAIRS = [("Yes.", "Ja."), ("No.", "Nein."), ("Nice.", "Schön.")]


def source_lines(template):
    lines = [template.format(number, *pair) for number, pair in enumerate(PAIRS)]
    return ["<dataset>", *lines, "</dataset>"] if template == XML else lines


@pytest.mark.parametrize("template", [XML, JSONL, WMT25], ids=["xml", "jsonl", "wmt25"])
def test_merging_restores_the_shape_without_the_input(cli, translate, write, template):
    source = write("source", *source_lines(template))
    whole, plain = translate("-s", source).out, translate("-s", source, "--plain-output").out
    for number in (1, 2):
        translate("-s", source, "--shard", f"{number}/2", "-o", f"part{number}")
    Path(source).unlink()
    parts = (Path(f"part{number}").read_text("utf-8") for number in (1, 2))
    assert sorted("".join(parts).splitlines()) == sorted(plain.splitlines())
    assert cli("merge", "part2", "part1").out == whole != plain
    assert cli("merge", "part2", "part1", "--plain-output").out == plain


def test_shards_must_agree_on_the_shape(cli, translate, write):
    source = write("source", *source_lines(XML))
    for number in (1, 2):
        translate("-s", source, "--shard", f"{number}/2", "-o", number, "--system-name", number)
    assert "2.run does not match 1.run" in cli("merge", 1, 2).refusal()
    Path("2.run/layout.json").write_text("[]")
    assert "layout.json is damaged" in cli("merge", 1, 2).refusal()
