from pathlib import Path

import pytest
from lxml import etree

from ga_mt.errors import InputError

TEST_SET = """<?xml version="1.0" encoding="utf-8"?>
<dataset id="t"><!-- kept -->
<doc id="a">
<src lang="en"><p><seg id="1">Salt &amp; pepper.</seg><seg id="2">Yes.</seg></p><p/></src>
<ref lang="de"><p><seg id="1">Salz und Pfeffer.</seg><seg id="2">Ja!</seg></p></ref>
<ref lang="cs"><p><seg id="1">Sůl a pepř.</seg><seg id="2">Ano.</seg></p></ref>
<hyp system="x"><p><seg id="2">Ja.</seg><seg id="1">Salz &amp; Pfeffer.</seg></p></hyp>
</doc>
<doc id="b" testsuite="s"><src lang="en"><p><seg id="1">No.</seg></p></src>
<hyp system="x"><p><seg id="1">Nein.</seg></p></hyp></doc>
</dataset>"""


def canonical(root):
    return etree.canonicalize(root, strip_text=True, with_comments=True)


def take_out(root, system):
    hyps = root.findall(f".//hyp[@system='{system}']")
    for hyp in hyps:
        hyp.getparent().remove(hyp)
    return hyps


def test_segments_are_joined_by_id(read, write):
    segments = read(write("t.xml", TEST_SET)).segments
    assert [(t.source, t.candidates[0].text, t.references) for t in segments] == [
        ("Salt & pepper.", "Salz & Pfeffer.", ("Salz und Pfeffer.",)),
        ("Yes.", "Ja.", ("Ja!",)),
        ("No.", "Nein.", ()),
    ]
    assert segments[0].candidates[0].origin == "x"


def test_a_file_saved_as_utf_16(read, write, tmp_path):
    text = TEST_SET.replace("Ja!", "Schön!")
    (tmp_path / "wide.xml").write_bytes(text.replace("utf-8", "utf-16").encode("utf-16"))
    assert read(tmp_path / "wide.xml").segments == read(write("t.xml", text)).segments


def test_a_system_in_a_file_of_its_own(texts, write):
    b = '<doc id="b"><hyp system="y"><seg id="1">C</seg></hyp></doc>'
    a = '<doc id="a"><hyp system="y"><seg id="2">B</seg></hyp></doc>'
    source = write("t.xml", TEST_SET)
    assert texts(source, write("y", f"<dataset>{b}{a}</dataset>")) == [[], ["B"], ["C"]]
    with pytest.raises(InputError, match="has a segment '9'"):
        texts(source, write("y", f"<dataset>{a.replace('2', '9')}</dataset>"))


def test_everything_is_kept_and_our_system_added(translate, write):
    outcome = translate("-s", write("t.xml", TEST_SET), "--system-name", "A&B")
    root = etree.fromstring(outcome.out.encode())
    first, second = take_out(root, "A&B")
    assert [[seg.text for seg in p] for p in first] == [["Salz & Pfeffer.", "Ja."], []]
    assert (second.get("lang"), second.findtext("p/seg")) == ("de", "Nein.")
    assert canonical(root) == canonical(etree.fromstring(TEST_SET.encode()))


def test_any_output_leaves_the_file_well_formed(read, write):
    written = "".join(read(write("t.xml", TEST_SET)).layout.fill(["<b>]]>", "a\x07b", ""]))
    hyps = take_out(etree.fromstring(written.encode()), "ga-mt")
    assert [seg.text for hyp in hyps for seg in hyp.iter("seg")] == ["<b>]]>", "a b", None]


def test_a_system_name_is_not_used_twice(translate, write):
    refusal = translate("-s", write("t.xml", TEST_SET), "--system-name", "x").refusal()
    assert "already a system 'x'" in refusal


def test_no_entity_comes_from_a_dtd(read, write):
    dtd = write("local.dtd", '<!ENTITY e "expanded">')
    for doctype in ('[<!ENTITY e "expanded">]', f'SYSTEM "{dtd}"'):
        text = TEST_SET.replace("<dataset", f"<!DOCTYPE dataset {doctype}><dataset")
        with pytest.raises(InputError, match="not expanded"):
            read(write("t.xml", text.replace("Yes.", "&e;")))


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        ("R&D", "not valid XML"),
        ("<b>Yes</b>", "a tag inside a segment"),
        ('</seg><seg id="2">', "a second segment with id '2'"),
        pytest.param("<b>" * 100_000, "not valid XML: Excessive depth", id="deep"),
    ],
)
def test_bad_markup_is_named(read, write, replacement, message):
    with pytest.raises(InputError, match=f"t.xml, line 4: {message}"):
        read(write("t.xml", TEST_SET.replace("Yes.", replacement)))


def test_scoring_passes_over_test_suites(cli, write):
    outcome = cli("score", "-t", write("t.xml", TEST_SET), "-l", "en-de", "-m", "chrf")
    assert outcome.status == 0
    assert "left out 1 segments that have no reference" in outcome.err


def test_the_real_file_is_read_and_written_back(cli, data, records):
    path = data / "formats" / "wmttest2022.en-liv.all.xml"
    command = ["translate", "-s", path, "-l", "en-liv", "--preset", "consensus", "-o", "out.xml"]
    assert cli(*command, "--generations", 0).status == 0
    root, rows = etree.fromstring(Path("out.xml").read_bytes()), records("out.xml.run")
    ours = take_out(root, "ga-mt")
    assert [hyp.findtext("p/seg") for hyp in ours] == [row["output"] for row in rows]
    assert len(ours) == 420
    assert all(row["output"] and len(row["references"]) == 1 for row in rows)
    assert canonical(root) == canonical(etree.fromstring(path.read_bytes()))
    score = ["score", "-t", "out.xml", "-l", "en-liv", "-m", "chrf"]
    assert "'TartuNLP'" in cli(*score).refusal()
    assert cli(*score, "--system-name", "ga-mt").out.startswith("chrf")
