from pathlib import Path

import pytest


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2), range(1, 8)])
def test_merged_shards_equal_one_run(cli, example, tiny, numbers):
    command = [*example.command, "--lm", tiny("gpt2"), "-r", example.reference]
    cli(*command, "-o", "whole")
    for number in numbers:
        assert (
            cli(*command, "--shard", f"{number}/{len(numbers)}", "-o", f"part{number}").status == 0
        )
    assert cli("merge", *Path().glob("part*"), "-o", "merged").status == 0
    for name in ("{}", "{}.run/segments.jsonl", "{}.run/summary.json"):
        assert Path(name.format("merged")).read_bytes() == Path(name.format("whole")).read_bytes()


def test_what_does_not_add_up_is_named(cli, example):
    def shard(name, part, *extra):
        cli(*example.command, "--shard", part, "-o", name, *extra)
        return f"{name}.run"

    def refusal(*folders):
        return cli("merge", *folders, "-o", "merged").refusal()

    first = shard("a", "1/2")
    assert "missing shards: 2/2" in refusal(first)
    assert "both shard 1/2" in refusal(first, shard("b", "1/2"))
    assert "c.run does not match a.run: setting seed" in refusal(
        first, shard("c", "2/2", "--seed", 1)
    )
    assert "one of 3 shards, not of 2" in refusal(first, shard("d", "2/3"))
    assert "nowhere is not a run folder" in refusal(first, "nowhere")
    Path(shard("e", "2/2"), "segments.jsonl").write_text("")
    assert "e.run/segments.jsonl lacks 2 of 2 records" in refusal(first, "e.run")
    assert not Path("merged").exists()


@pytest.mark.parametrize("shard", ["3/2", "0/0", "1", "a/b"])
def test_a_shard_that_cannot_be(cli, example, shard):
    assert "write I/N" in cli(*example.command, "--shard", shard).refusal()
