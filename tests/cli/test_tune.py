import random
import re
import tomllib
from pathlib import Path

import optuna
import pytest
import sacrebleu
from optuna.storages.journal import JournalFileBackend, JournalStorage

from ga_mt import load_settings
from ga_mt.api.tuning import split
from ga_mt.segment import Segment
from tests.mock_server import completion

WORDS = "Haus Baum Fluss Weg Stadt Zug Rad Tür Feld Berg Buch Tisch Licht Wind Brot Uhr"
SEGMENTS = 40


@pytest.fixture
def dev(write):
    """One system is right. Two others outvote it with the same mistakes."""
    generator = random.Random(0)
    right = [generator.sample(WORDS.split(), 8) for _ in range(SEGMENTS)]
    wrong = [[*words[:3], "falsch", *words[4:7], "verkehrt"] for words in right]
    sources = [f"this is the source called {'x' * at}" for at in range(SEGMENTS)]
    systems = {"good.de": right, "bad.de": wrong, "copy.de": wrong}
    files = [write(name, *map(" ".join, lines)) for name, lines in systems.items()]
    write("ref.de", *map(" ".join, right))
    inputs = ["-s", write("dev.en", *sources), "-l", "en-de", "--candidates", *files]
    return [*inputs, "--preset", "consensus"]


def lines(name):
    return Path(name).read_text("utf-8").splitlines()


def held_out_positions():
    return [
        segment.index for segment in split([Segment(at, "") for at in range(SEGMENTS)], 0.3, 0)[1]
    ]


def test_it_finds_the_good_system_and_reports_what_translate_then_does(cli, dev):
    tuned = cli("tune", *dev, "-r", "ref.de", "--trials", 4, "-o", "tuned.toml")
    assert (tuned.status, tuned.out) == (0, "")
    assert "The gain holds on the held-out part." in tuned.err
    weights = load_settings(config="tuned.toml").system_weights
    assert weights["good"] > weights["bad"] + weights["copy"]
    scores = []
    for flags in ([], ["--config", "tuned.toml"]):
        outputs, references = cli("translate", *dev, *flags).out.splitlines(), lines("ref.de")
        pairs = [(outputs[at], references[at]) for at in held_out_positions()]
        texts, wanted = zip(*pairs, strict=True)
        scores.append(sacrebleu.corpus_chrf(texts, [wanted]).score)
    shown = re.search(r"held out \(12 segments\) +chrf +(\S+) +(\S+)", tuned.err).groups()
    assert list(map(float, shown)) == pytest.approx(scores, abs=0.01)
    assert scores[1] == 100


def test_the_held_out_references_do_not_touch_the_choice(cli, dev, write):
    swapped = lines("ref.de")
    for at in held_out_positions():
        swapped[at] = lines("bad.de")[at]
    first, second = (
        cli("tune", *dev, "-r", references, "--trials", 4)
        for references in ("ref.de", write("swapped.de", *swapped))
    )
    assert tomllib.loads(first.out) == tomllib.loads(second.out)
    assert "did no better on the held-out part" in second.err


def test_more_trials_go_on_from_the_journal_to_the_same_end(cli, dev):
    command = "tune", *dev, "-r", "ref.de", "--generations", 0, "--system-weights", "good=1.2"
    cli(*command, "--trials", 3, "-o", "resumed.toml")
    assert "already holds 3 of 10" in cli(*command, "--trials", 10, "-o", "resumed.toml").err
    cli(*command, "--trials", 10, "-o", "whole.toml")
    assert lines("resumed.toml") == lines("whole.toml")
    other_data = cli(*command, "-r", "bad.de", "--trials", 1, "-o", "whole.toml")
    assert "already holds" not in other_data.err


def test_flags_stay_fixed_and_reach_the_file_but_the_machines_do_not(cli, dev):
    flags = "--population", 5, "--no-local-quotes", "--floor", "none", "--device", "cpu"
    Path("tuned.toml").write_text(cli("tune", *dev, "-r", "ref.de", "--trials", 3, *flags).out)
    settings = load_settings(config="tuned.toml")
    assert (settings.population, settings.local_quotes, settings.floor) == (5, False, None)
    assert settings.device == "auto"


def test_a_costly_metric_scores_each_pair_once_and_the_figures_stay_true(cli, dev, write):
    write(
        "counted.py",
        "import json, ga_mt, sacrebleu",
        "@ga_mt.metric(higher_is_better=True, scale=100, needs=['source', 'reference'])",
        "def chrf(samples):",
        "    with open('seen.txt', 'a') as seen:",
        "        seen.writelines(json.dumps(s, sort_keys=True) + '\\n' for s in samples)",
        "    pairs = [(s['translation'], [s['reference']]) for s in samples]",
        "    return [sacrebleu.sentence_chrf(*pair).score for pair in pairs]",
    )
    flags = "-r", "ref.de", "--trials", 4, "--generations", 1, "--floor", "none"
    costly = cli("tune", *dev, *flags, "--fitness", "python:counted.py:chrf")
    assert len(lines("seen.txt")) == len(set(lines("seen.txt"))) > SEGMENTS
    built_in = cli("tune", *dev, *flags, "--fitness", "chrf")
    assert costly.out.partition("\n\n")[0] == built_in.out.partition("\n\n")[0]


def test_it_samples_from_a_model_and_tunes_for_a_neural_objective(cli, example, tiny):
    inputs = "-s", example.source, "-l", "en-de", "-r", example.reference, "--model", tiny("t5")
    flags = "--preset", "consensus", "-n", 7, "--trials", 2, "--generations", 1
    outcome = cli("tune", *inputs, *flags, "--objective", f"embedding:{tiny('bert')}", "ter")
    assert tomllib.loads(outcome.out)["model"] == str(tiny("t5"))
    assert re.search(r"held out \(2 segments\) +embedding:\S+ +0\.\d+", outcome.err)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "but 0 have one; give references with -r"),
        (["-r", "ref.de", "--trials", 0], "--trials must be at least 1"),
        (["-r", "ref.de", "--hold-out", 1], "--hold-out must be between 0 and 1"),
        (["-r", "ref.de", "--objective", "chfr"], "did you mean chrf?"),
        (["-r", "ref.de", "-o", "ref.de", "--overwrite"], "would overwrite an input"),
        (["-r", "ref.de", "-o", "taken"], "taken.trials: not a journal"),
    ],
)
def test_refusals(cli, dev, write, flags, message):
    write("taken.trials", "my", "notes")
    assert message in cli("tune", *dev, *flags).refusal(after_warnings=True)
    assert lines("taken.trials") == ["my", "notes"]


@pytest.mark.parametrize("count", [4, 57, 1002])
@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_the_parts_share_nothing_and_neither_is_empty(count, share):
    seen, unseen = split([Segment(at, "") for at in range(count)], share, 1)
    assert sorted(segment.index for segment in seen + unseen) == list(range(count))
    assert seen and unseen
    assert len(unseen) == pytest.approx(share * count, abs=10)


def test_a_document_is_cut_only_if_it_is_longer_than_a_part():
    segments = [Segment(at, "", document=f"d{at % 7}") for at in range(91)]
    seen, unseen = ({segment.document for segment in part} for part in split(segments, 0.3, 1))
    assert (len(seen), len(unseen), seen & unseen) == (5, 2, set())
    assert len(split([Segment(at, "", document="d") for at in range(90)], 0.3, 1)[1]) == 27


def test_half_a_record_in_the_journal_costs_one_trial(cli, dev):
    command = "tune", *dev, "-r", "ref.de", "--trials", 3, "-n", 1, "-o", "tuned.toml"
    cli(*command)
    whole, journal = lines("tuned.toml"), Path("tuned.toml.trials")
    journal.write_bytes(journal.read_bytes()[:-20])
    assert "already holds 2 of 3" in cli(*command).err
    assert lines("tuned.toml") == whole
    assert load_settings(config="tuned.toml").n is None


def test_a_journal_of_another_search_space_is_kept_but_not_used(cli, dev):
    journal = Path("tuned.toml.trials")
    storage = JournalStorage(JournalFileBackend(str(journal)))
    study = optuna.create_study(storage=storage, study_name="5e" * 32, direction="maximize")
    study.optimize(lambda trial: trial.suggest_int("tournament", 2, 5), n_trials=2)
    before = journal.read_bytes()
    outcome = cli("tune", *dev, "-r", "ref.de", "--trials", 3, "-o", "tuned.toml")
    assert outcome.status == 0 and "already holds" not in outcome.err
    assert journal.read_bytes().startswith(before)


def test_a_served_model_is_weighed_under_the_name_of_its_candidates(cli, dev, server):
    served = ["--server", server.url, "--model", "m", "-n", 1, "--generations", 0]
    server.answer = lambda body: completion("Haus Baum")
    assert cli("tune", *dev, *served, "-r", "ref.de", "--trials", 1, "-o", "tuned.toml").status == 0
    journal = Path("tuned.toml.trials").read_text()
    assert "system server" in journal and "system beam" not in journal
