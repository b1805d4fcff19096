"""The first pass is made once, and every way of running a test set gives the same bytes."""

import json
import random
import shutil
import signal
import weakref
from pathlib import Path

import pytest

import ga_mt
from ga_mt.inference.client import ReplyCache
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import parse_metric
from ga_mt.runner.manifest import Shard, differs_by_noise, own_indices
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment
from tests.runner import toy_job
from tests.runner.conftest import HERE, wait_until

PLUGINS = f"python:{HERE / 'troubled_metrics.py'}"
DOCUMENTS = "aaaaabbcccdd"
ALL = range(len(DOCUMENTS))


@pytest.fixture
def command(cli, example, write):
    """Numbered paragraphs of two sentences. One system has subword marks in the eighth."""

    def build(indices=ALL):
        pairs = [(at, at % 5, (at + 1 + at // 5) % 5) for at in indices]
        sources = [f"{at + 1} {example.sources[a]} {example.sources[b]}" for at, a, b in pairs]
        rows = example.candidates
        systems = [
            [
                f"{at + 1} {'Ja@@ ' * ((at, n) == (7, 0))}{rows[a][n]} {rows[b][n]}"
                for at, a, b in pairs
            ]
            for n in range(3)
        ]
        return [
            *("translate", "-s", write("source", *sources), "-l", "en-de"),
            *("--documents", write("ids", *(DOCUMENTS[at] for at in indices))),
            *("--candidates", *(write(f"system{n}", *own) for n, own in enumerate(systems))),
            *("--preset", "consensus", "--trust", f"{PLUGINS}:judge"),
        ]

    return build


def manifest(name):
    return json.loads(Path(f"{name}.run/run.json").read_bytes())


def judged():
    """The numbers of the segments that the plug-in has seen since the last call."""
    numbers = set(map(int, Path("judged").read_text().split()))
    Path("judged").write_text("")
    return numbers


def files(name):
    paths = (name, f"{name}.run/segments.jsonl", f"{name}.run/summary.json")
    return [Path(path).read_bytes() for path in paths]


def test_one_process_ray_shards_and_a_killed_run_give_the_same_bytes(cli, command, launch, records):
    assert cli(*command(), "-o", "whole").status == 0
    assert launch(*command(), "--ray", "local", "-o", "ray").finish() == 0
    assert files("ray") == files("whole")

    parts = [f"parts/{number}" for number in (1, 2, 3)]
    for part in parts:
        assert cli(*command(), "--shard", f"{part[-1]}/3", "-o", part).status == 0
    held = ["".join(DOCUMENTS[r["index"]] for r in records(f"{part}.run")) for part in parts]
    assert sorted(held) == ["aaaaa", "bbdd", "ccc"]
    assert cli("merge", *parts, "-o", "merged").status == 0
    assert files("merged") == files("whole")

    # Without the first pass's replies, the run asks the plug-in again, and is held there.
    shutil.copytree("whole.run", "killed.run")
    Path("killed.run/segments.jsonl").write_text("")
    Path("hold.4").touch()
    running = launch(*command(), "-o", "killed")
    running.wait_for_records("killed.run", 3)
    running.process.send_signal(signal.SIGKILL)
    assert running.finish() == -9
    Path("hold.4").unlink()
    assert "already holds 3 of 12" in cli(*command(), "-o", "killed").err
    assert files("killed") == files("whole")


def test_a_run_killed_in_the_first_pass_goes_on_from_there(cli, command, launch):
    cli(*command(), "-o", "whole")
    Path("hold.9").touch()
    running = launch(*command(), "-o", "out")
    journal = Path("out.run/first_pass.jsonl")
    wait_until(lambda: journal.exists() and journal.read_bytes().count(b"\n") == 8)
    running.process.send_signal(signal.SIGKILL)
    running.finish()
    journal.write_bytes(journal.read_bytes()[:-5])
    Path("hold.9").unlink()
    Path("judged").unlink()

    assert "subword marks" in cli(*command(), "-o", "out").err
    assert Path("judged").read_text().split()[0] == "8"
    assert files("out") == files("whole")
    assert not journal.exists()


def test_a_first_pass_outlives_a_run_with_no_record_but_not_a_change(cli):
    job = toy_job.ShareOfLetters(languages=LanguagePair.parse("en-de"), settings=ga_mt.Settings())

    def counted(letters, **options):
        with run_job(job, [Segment(0, letters)], RunOptions(Path("run"), **options)) as folder:
            assert [record["share"] for record in folder.records()] == [1]
        Path("run/segments.jsonl").write_text("")
        return len([path.unlink() for path in Path().glob("counted.*")])

    assert [counted("x"), counted("x"), counted("xx"), counted("xx", overwrite=True)] == [
        1,
        0,
        1,
        1,
    ]


def test_shards_that_start_together_make_one_first_pass(command, launch):
    Path("hold.2").touch()
    shards = [launch(*command(), "--shard", f"{n}/2", "-o", f"part{n}") for n in (1, 2)]
    wait_until(lambda: any("waiting for another shard" in shard.err for shard in shards))
    Path("hold.2").unlink()
    assert [shard.finish() for shard in shards] == [0, 0]
    assert sum("took the first pass from" in shard.err for shard in shards) == 1


def test_a_later_shard_sees_only_its_own_segments(cli, command, records):
    cli(*command(), "--shard", "1/2", "-o", "part1")
    judged()
    assert cli(*command(), "--shard", "2/2", "-o", "part2").status == 0
    assert judged() == {record["index"] + 1 for record in records("part2.run")}
    assert "took the" not in cli(*command(), "--shard", "2/2", "--seed", 1, "-o", "other").err


@pytest.mark.parametrize(("noise", "merges"), [("0.001", True), ("0.3", False)])
def test_shards_far_apart_merge_if_only_noise_parts_them(cli, command, noise, merges):
    cli(*command(), "--shard", "1/2", "-o", "here/part")
    Path("noise").write_text(noise)
    cli(*command(), "--shard", "2/2", "-o", "there/part")
    assert manifest("here/part")["first_pass"] != manifest("there/part")["first_pass"]
    outcome = cli("merge", "here/part", "there/part")
    assert (outcome.status == 0) == merges
    assert ("the first pass had another result" in outcome.err) != merges


@pytest.mark.parametrize(
    ("first", "second", "is_noise"),
    [
        ({"a": 0.02134, "b": 0.00001}, {"b": -0.00002, "a": 0.02131}, True),
        ({"range": [-100.0, 18.0]}, {"range": [-110.0, 18.0]}, True),
        ([[0.25, 0.11]], [[0.24, 0.12]], True),
        ([0.25, 0.11], [0.11, 0.25], False),
        ({"segments": 300, "deviation": 0.02}, {"segments": 300, "deviation": 0.03}, False),
        ({"segments": 300}, {"segments": 299}, False),
        ({"a": 1.0}, {"b": 1.0}, False),
        ([1.0], [1.0, 1.0], False),
        (["du", None, float("inf"), 1.0], ["du", None, float("inf"), 1.001], True),
        ([float("inf"), 1.0], [float("inf"), 2.0], False),
    ],
)
def test_noise(first, second, is_noise):
    assert differs_by_noise(first, second) == differs_by_noise(second, first) == is_noise


def test_a_part_of_a_set_takes_the_first_pass_of_the_whole(cli, command, records):
    def results(name):
        return [record | {"index": 0, "check": ""} for record in records(f"{name}.run")]

    cli(*command(), "-o", "whole")
    part = command(range(7, 10))
    cli(*part, "-o", "alone")
    assert "subword marks" in cli(*part, "--first-pass", "whole", "-o", "part").err
    assert results("part") == results("whole")[7:10] != results("alone")
    assert "another result" in cli(*part, "--first-pass", "whole", "-o", "alone").err

    other = cli(*part, "--trust", f"{PLUGINS}:steady", "--first-pass", "whole")
    assert "does not fit this run: setting trust was" in other.refusal(after_warnings=True)
    renamed = [Path(word).rename("new") if word.endswith("system2") else word for word in part]
    assert "has no system new" in cli(*renamed, "--first-pass", "whole").err
    assert "nowhere is not a run folder" in cli(*renamed, "--first-pass", "nowhere").refusal()


def test_shards_hold_whole_documents_in_even_shares():
    rng = random.Random(0)
    for count in range(1, 30):
        names = [rng.choice([None, *"abcdefghijklmnop"]) for _ in range(rng.randrange(1, 80))]
        segments = [Segment(at, "x" * 9, document=name) for at, name in enumerate(names)]
        shards = [Shard(number + 1, count) for number in range(count)]
        held = [
            own_indices({"shard": str(s), "segments": len(names), "ranges": s.ranges(segments)})
            for s in shards
        ]
        assert sorted(at for own in held for at in own) == list(range(len(names)))
        documents = [name for own in held for name in {names[at] for at in own} if name]
        assert len(documents) == len(set(documents))
        longest = max(names.count(name) if name else 1 for name in names)
        assert max(map(len, held)) - min(map(len, held)) <= longest


def test_shards_of_every_nth_segment_merge(cli, command, monkeypatch):
    cli(*command(), "-o", "whole")
    with monkeypatch.context() as patch:
        patch.setattr(Shard, "ranges", lambda s, given: [[s.number - 1, len(given), s.count]])
        for name in "12":
            cli(*command(), "--shard", f"{name}/2", "-o", name)
            former = manifest(name) | {"format_version": 2}
            del former["ranges"], former["health_checked"]
            Path(f"{name}.run/run.json").write_text(json.dumps(former))
    assert cli("merge", "1", "2").out == Path("whole").read_text("utf-8")
    cli(*command(), "--shard", "2/2", "-o", "new")
    assert "began it" in cli("merge", "1", "new").refusal()


def test_the_first_passs_replies_go_with_their_segment(cli, monkeypatch):
    languages, settings, made, alive = LanguagePair.parse("en-de"), ga_mt.Settings(), [], []

    def cache():
        made.append(weakref.ref(own := ReplyCache()))
        return own

    class WithModel(toy_job.ShareOfLetters):
        metrics = (parse_metric(f"{PLUGINS}:steady", settings, languages),)

    monkeypatch.setattr("ga_mt.runner.first_pass.ReplyCache", cache)
    options = RunOptions(on_record=lambda _: alive.append(sum(bool(ref()) for ref in made)))
    segments = [Segment(at, "x") for at in range(20)]
    with run_job(WithModel(languages=languages, settings=settings), segments, options):
        assert len(made) == 20
        assert alive[-1] <= 2
