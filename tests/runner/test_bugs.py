"""A bug of ours stops the run with its traceback. A model that fails only fails its segment."""

from pathlib import Path

import pytest
import transformers

import ga_mt
from tests.runner import buggy_job


@pytest.mark.parametrize("ray", ["off", "local"])
def test_a_bug_keeps_its_traceback_and_the_finished_segments(launch, records, ray):
    running = launch(buggy_job.__file__, ray)
    assert running.finish() == 0, running.err
    assert "died" not in running.err
    for place, function, kept in (
        ("search", "1 / (3 - segment.index)", 3),
        ("model", "in reciprocals\n", 3),
        ("loading", "break loading", 0),
    ):
        assert function in Path(f"{place}.txt").read_text()
        assert [record["value"] for record in records(place)] == [1 / 3, 1 / 2, 1][:kept]


def test_segments_that_ended_in_the_same_step_are_kept(cli, records):
    with pytest.raises(ZeroDivisionError):
        buggy_job.run_buggy("search")
    assert len(records("search")) == 3


def test_a_bug_in_a_metric_is_no_failed_segment(cli, example, tiny, monkeypatch):
    monkeypatch.setattr("ga_mt.metrics.embedding.Embedding.score", lambda *_: [][0])
    with pytest.raises(IndexError):
        cli(*example.command, "--held-out", f"embedding-source:{tiny('bert')}")


def test_a_network_that_raises_only_fails_its_segment(cli, example, tiny, records, monkeypatch):
    forward, calls = transformers.BertModel.forward, iter(range(1000))

    def failing(*arguments, **options):
        return [][0] if next(calls) < 3 else forward(*arguments, **options)

    monkeypatch.setattr(transformers.BertModel, "forward", failing)
    held_out = f"embedding-source:{tiny('bert')}"
    assert cli(*example.command, "--held-out", held_out, "-o", "out").status == 1
    failures = [record["failed"] for record in records("out.run")]
    assert failures == ["IndexError: list index out of range", None, None, None, None]


def test_a_bug_in_loading_is_not_blamed_on_the_files(load, tiny_comet, monkeypatch):
    ga_mt.free_models()
    monkeypatch.setattr("ga_mt.metrics.comet.SimpleNamespace", None)
    with pytest.raises(TypeError):
        load(f"comet:{tiny_comet()}")


@pytest.mark.parametrize("answer", [[10**400], {"scores": [1], "truncated": [[True, False]]}])
def test_an_odd_answer_is_the_plug_ins_fault(answer):
    odd = ga_mt.metric(higher_is_better=True, scale=1, needs=[])(lambda samples: answer)
    with pytest.raises(ga_mt.GaMtError, match="metric <lambda> returned"):
        ga_mt.score(["Zug"], "en-de", [odd])
