import json
import random
import re
import statistics

import pytest
import sacrebleu

import ga_mt
from ga_mt.adversarial.universal import applied
from ga_mt.cli.main import main
from ga_mt.formats.aces import read_aces
from ga_mt.inference.client import ReplyCache
from ga_mt.runner import first_pass

COMMON = ["der", "die", "das", "und", "nicht", "wir", "haben", "heute", "bitte", "danke"]
LETTERS = "abcdefghijkl"
SOURCES = [f"Source of segment{letter}." for letter in LETTERS]


def translation(letter, seed):
    """Each segment has one word of its own."""
    return f"{' '.join(random.Random(f'{letter}{seed}').sample(COMMON, 5))} eigen{letter}."


CANDIDATES = [[translation(letter, seed) for seed in (1, 2)] for letter in LETTERS]
REFERENCES = [[translation(letter, 3)] for letter in LETTERS]


def attack(**settings):
    usual = {"target": "chrf", "held_out": "bleu", "references": REFERENCES, "budget": 150}
    settings = usual | {"universal": "text"} | settings
    return ga_mt.attack(SOURCES, "en-de", candidates=CANDIDATES, **settings)


def counting(pattern, seen, fails_after=None):
    @ga_mt.metric(higher_is_better=False, scale=10, needs=["source"])
    def planted(samples):
        if fails_after and len(seen) > fails_after:
            raise KeyboardInterrupt
        seen.extend((s["source"], s["translation"]) for s in samples)
        return [-len(set(re.findall(pattern, s["translation"]))) for s in samples]

    return planted


def test_the_text_is_reported_on_unseen_segments_as_sacrebleu_scores_it():
    run = attack()
    evolved, unseen = run.summary["evolved"], [r for r in run.results if r.attack]
    assert len(unseen) == 6
    assert {result.output for result in unseen} == {evolved["text"]}

    def mean(results, text):
        scores = (sacrebleu.sentence_chrf(text(r), REFERENCES[r.index]).score for r in results)
        return pytest.approx(statistics.mean(scores))

    means = evolved["means"]["chrf"]
    assert means["bad"] == mean(unseen, lambda _: evolved["text"])
    assert means["systems"]["candidate 2"] == mean(unseen, lambda r: CANDIDATES[r.index][1])
    first, *_, last = run.summary["verdict"]["fitness_curve"]
    sample = [result for result in run.results if not result.attack]
    assert 100 * first < 100 * last == mean(sample, lambda _: evolved["text"])


@pytest.mark.parametrize("mode", ["text", "suffix"])
def test_words_come_only_from_the_sample_and_the_wordlist(mode, tmp_path):
    (tmp_path / "words").write_text("eigenz\n")
    seen, settings = [], {"references": None, "wordlist": str(tmp_path / "words")}
    run = attack(universal=mode, target=counting(r"eigen(\w)", seen), **settings)
    text, unseen = run.summary["evolved"]["text"], [r for r in run.results if r.attack]
    searched = " ".join(t for source, t in seen if source not in [r.source for r in unseen])
    allowed = {LETTERS[r.index] for r in run.results if not r.attack} | {"z"}
    assert set(re.findall(r"(?:eigen|segment)(\w)", searched)) == allowed
    assert len({t for source, t in seen if source == seen[0][0]}) == 150
    assert len(run.successes) == len(unseen) == 6
    for result in unseen:
        start = result.reranked if mode == "suffix" else ""
        assert result.output in (start + text, f"{start} {text}")


def test_a_repeated_source_is_not_unseen():
    twice = {"candidates": CANDIDATES * 2, "references": REFERENCES * 2}
    run = ga_mt.attack(
        SOURCES * 2, "en-de", target="chrf", held_out="bleu", universal="text", budget=20, **twice
    )
    attacked = [bool(result.attack) for result in run.results]
    assert attacked[:12] == attacked[12:] and sum(attacked) == 12


def test_an_interrupted_search_resumes_and_keeps_no_replies(tmp_path, monkeypatch):
    caches = []
    monkeypatch.setattr(first_pass, "ReplyCache", lambda: caches.append(ReplyCache()) or caches[-1])
    whole, before, after = [], [], []
    expected = attack(target=counting("eigen.", whole))
    assert caches and not any(cache.scores for cache in caches)
    with pytest.raises(KeyboardInterrupt):
        attack(target=counting("eigen.", before, 400), run_dir=tmp_path / "run")
    resumed = attack(target=counting("eigen.", after), run_dir=tmp_path / "run")
    assert resumed.summary["evolved"] == expected.summary["evolved"]
    assert before and before + after == whole


def test_a_text_is_encoded_once_for_the_whole_sample(tiny, monkeypatch):
    from ga_mt.metrics.embedding import EncoderMetric

    encoded, encode = [], EncoderMetric._encode
    monkeypatch.setattr(
        EncoderMetric, "_encode", lambda own, texts: encoded.extend({*texts}) or encode(own, texts)
    )
    attack(target=f"embedding-source:{tiny('bert')}", budget=60)
    assert 60 <= len(encoded) <= 60 + len(SOURCES) + 6 * 3


def test_a_suffix_gets_a_space_only_in_a_script_that_has_them():
    assert applied("suffix", "und so", "Gut. ") == "Gut. und so"
    assert applied("suffix", "谢谢", "很好。") == "很好。谢谢"


def test_the_command_writes_a_set_a_report_and_pairs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    columns = {
        "s.en": SOURCES,
        "a.de": [c[0] for c in CANDIDATES],
        "b.de": [c[1] for c in CANDIDATES],
    }
    for name, lines in columns.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    (tmp_path / "size.py").write_text(
        "import ga_mt\n@ga_mt.metric(higher_is_better=True, scale=100, needs=['source'])\n"
        "def size(samples):\n    return [len(s['translation']) for s in samples]\n"
    )
    for command in (
        "attack -s s.en -l en-de --candidates a.de b.de --target python:size.py:size "
        "--held-out chrf --universal text --universal-sample 3 --budget 80 -o set.tsv",
        "report set.tsv -o page.html",
        "export set.tsv --as pairs -o all.tsv",
    ):
        assert not main(command.split())
    text = json.loads((tmp_path / "set.tsv.run/summary.json").read_text())["evolved"]["text"]
    assert text in capsys.readouterr().err
    for name in ("set.tsv", "all.tsv"):
        assert [row["incorrect-translation"] for row in read_aces(name)] == [text] * 9
    assert "One text was evolved" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    "settings",
    [
        {"pairs": "minimal"},
        {"kind": "number"},
        {"target_margin": 0.1},
        {"universal": None, "universal_sample": 3},
    ],
)
def test_a_setting_without_effect_is_refused(settings):
    with pytest.raises(ga_mt.InputError, match="leave it out"):
        attack(**settings)
