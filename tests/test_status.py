"""The clock is the test's own, so nothing here waits."""

import io
import sys
from types import SimpleNamespace

import pytest

import ga_mt
import ga_mt.status
from ga_mt.runner.progress import with_progress
from ga_mt.status import status

CLEAR = "\r\x1b[K"


@pytest.fixture
def after(monkeypatch):
    """`after(3)` lets three seconds pass, and returns what has been printed since the last call."""
    clock, screen = [0], io.StringIO()
    monkeypatch.setattr(ga_mt.status, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(ga_mt.status, "_REDRAW_SECONDS", 3600)

    def wait(seconds):
        clock[0] += seconds
        status.draw()
        text = screen.getvalue()
        screen.truncate(screen.seek(0))
        return text

    wait.screen = screen
    return wait


def test_a_log_gets_a_line_for_a_slow_step_and_then_few(after, monkeypatch):
    monkeypatch.setattr(sys, "stderr", after.screen)
    with status.shown():
        assert after(1) == ""
        status.begin("loading")
        assert after(1) == "ga-mt: [2 s] loading\n"
        assert "".join(after(1) for _ in range(70)).count("\n") == 2
        for _ in with_progress(range(4), 6, 2, False):
            pass
        assert "working, 6/6 segments" in after(2)
    assert after(99) == ""


def test_on_a_terminal_the_line_makes_way(after, monkeypatch):
    after.screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", after.screen)
    with status.shown():
        assert "starting" in after(2)
        print("news", file=sys.stderr)
        assert after(1) == f"{CLEAR}news\n"
        sys.stderr.write("\ra download's own bar")
        assert "starting" not in after(9)
        print(file=sys.stderr)
        assert "starting" in after(2)
    assert after(0) == CLEAR


def test_a_search_tells_its_generation_and_python_prints_nothing(example, capsys):
    seen = set()

    @ga_mt.mutation
    def watch(text, context):
        seen.add(status.search)
        return text

    settings = ga_mt.load_settings("consensus", mutations=[watch], generations=2, operators="paper")
    [result] = ga_mt.translate(
        example.sources[:1], "en-de", candidates=example.candidates[:1], settings=settings
    ).results
    assert f"generation 2, best fitness {result.generations[0]['best']:.3f}" in seen
    assert capsys.readouterr() == ("", "")
