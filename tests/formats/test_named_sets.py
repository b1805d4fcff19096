import io
import tarfile
from urllib.error import URLError

import pytest
from sacrebleu.dataset import DATASETS

XML = b"""<dataset><doc id="a" origlang="en"><src lang="en"><seg id="1">Yes.</seg></src>
<ref lang="de" translator="A"><seg id="1">Ja.</seg></ref></doc></dataset>"""


@pytest.fixture(autouse=True)
def serve(monkeypatch, tmp_path):
    """Gives sacrebleu an empty folder, and no network but the bytes that a test serves."""
    monkeypatch.setattr(DATASETS["wmt22"], "_outdir", str(tmp_path / "wmt22"))
    monkeypatch.setattr(DATASETS["wmt22"], "_rawdir", str(tmp_path / "wmt22" / "raw"))
    answers = []

    def urlopen(url):
        if not answers:
            raise URLError("no route")
        return io.BytesIO(answers.pop())

    monkeypatch.setattr("urllib.request.urlopen", urlopen)
    return answers.append


def test_a_set_is_fetched_once_for_both_commands(
    cli, translate, write, serve, monkeypatch, records
):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(DATASETS["wmt22"].langpairs["en-de"][0])
        member.size = len(XML)
        archive.addfile(member, io.BytesIO(XML))
    serve(packed.getvalue())
    monkeypatch.setattr(DATASETS["wmt22"], "md5", None)
    translate("--test-set", "wmt22", "--candidates", write("c", "Ja."), "-o", "out")
    assert [(r["source"], r["references"]) for r in records("out.run")] == [("Yes.", ["Ja."])]
    assert (
        "100.0" in cli("score", "-t", "out", "--test-set", "wmt22", "-l", "EN-DE", "-m", "chrf").out
    )


def test_a_failed_download_gets_one_line(translate, serve):
    assert "no route" in translate("--test-set", "wmt22").refusal(status=1)
    serve(b"a proxy's error page")
    assert "MD5 sum" in translate("--test-set", "wmt22").refusal(status=1)


def test_an_unknown_set_or_pair(translate):
    assert "did you mean 'wmt22'" in translate("--test-set", "WMT22").refusal()
    assert "has no en-fi; it has cs-en" in translate("--test-set", "wmt22", "-l", "en-fi").refusal()
