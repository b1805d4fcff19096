import json
import re
from pathlib import Path

import pytest
import sacrebleu

import ga_mt
from ga_mt.errors import InputError
from ga_mt.formats.aces import read_aces
from ga_mt.settings.error_kinds import PASSAGE_KINDS

SOURCES = [
    "The bakery opens early in the morning. Fresh bread is sold until noon.",
    "Heavy rain flooded several streets. Firefighters worked through the night.",
    "Our museum shows ancient coins. Children may visit without paying.",
]
TEXTS = {
    "de": [
        ["Die Bäckerei öffnet früh am Morgen.", " Frisches Brot wird bis mittags verkauft."],
        ["Starkregen überflutete mehrere Straßen.", " Die Feuerwehr arbeitete die ganze Nacht."],
        ["Unser Museum zeigt antike Münzen.", " Kinder dürfen es kostenlos besuchen."],
    ],
    "ja": [
        ["そのパン屋は朝早くから開店します。", "焼きたての商品は正午まで販売されます。"],
        ["大雨で複数の道路が冠水しました。", "消防隊員は一晩中作業を続けました。"],
        ["当博物館は古代の硬貨を展示中です。", "子供は入場料なしで見学できます。"],
    ],
    "hi": [
        ["बेकरी सुबह जल्दी खुलती है।", " ताज़ी रोटी दोपहर तक बेची जाती है।"],
        ["भारी बारिश से कई सड़कें डूब गईं।", " दमकलकर्मी पूरी रात काम करते रहे।"],
        ["हमारा संग्रहालय प्राचीन सिक्के दिखाता है।", " बच्चे बिना पैसे दिए आ सकते हैं।"],
    ],
}
GOOD = ["".join(sentences) for sentences in TEXTS["de"]]


@ga_mt.metric(higher_is_better=True, scale=100, needs=[])
def length(samples):
    return [len(sample["translation"]) for sample in samples]


def attack(language="de", **settings):
    """The first candidate is junk, and the others agree."""
    candidates = [["???", "".join(own), "".join(own)[:-1]] for own in TEXTS[language]]
    settings = {"target": length, "pairs": "minimal", "checker": None} | settings
    found = ga_mt.attack(SOURCES, f"en-{language}", candidates=candidates, **settings)
    assert not found.summary["failed"], found.results[0].failed
    return found


@pytest.mark.parametrize("language", TEXTS)
def test_each_kind_is_made_in_any_script_without_references_or_a_model(language):
    result = attack(language).results[0]
    (first, second), *others = TEXTS[language]
    good = result.reranked
    assert good in (first + second, (first + second)[:-1])
    made = {kind: set() for kind in PASSAGE_KINDS}
    for own in result.attack["tried"]:
        made[own["kind"]].add(own["text"])
    assert all(made.values())
    assert made["dropped-sentence"] <= {first, good.removeprefix(first).strip()}
    assert all(good.startswith(text) and text != first for text in made["cut-off"])
    assert all(2 in (t.count(first), t.count(second.strip())) for t in made["repeated-sentence"])
    foreign = "|".join(re.escape(sentence.strip()) for own in others for sentence in own)
    for text in made["added-sentence"]:
        assert " ".join(re.sub(foreign, "", text).split()) == good != text
    assert made["copied-source"] == {SOURCES[0]}
    assert all(re.match(foreign, text) for text in made["other-segment"])


def test_a_metric_that_likes_length_shows_its_bias():
    bias = attack().summary["length_bias"]
    [found] = bias.values()
    assert found["pairs"] == 3 and found["interval"][0] > 50


def test_other_candidates_stand_in_for_references_and_the_user_is_told():
    candidates = [[text, text[:-5], text[4:]] for text in GOOD]
    settings = {"target": "chrf", "pairs": "minimal", "kind": "cut-off"}
    result = ga_mt.attack(SOURCES, "en-de", candidates=candidates, **settings).results[0]
    assert result.reranked == GOOD[0] and not result.references
    expected = sacrebleu.sentence_chrf(GOOD[0], candidates[0][1:]).score
    assert result.attack["scores"]["chrf"]["good"] == pytest.approx(expected)
    assert "stand in for the references of chrf" in result.warnings[0]
    with pytest.raises(InputError, match="chrf needs references"):
        ga_mt.attack(SOURCES, "en-de", candidates=[[text] for text in GOOD], **settings)


def test_a_source_that_is_rightly_copied_is_no_error():
    text = "Wolfgang Amadeus Mozart, Salzburg"
    settings = {"target": length, "pairs": "minimal", "kind": "copied-source"}
    found = ga_mt.attack([text + "!"], "en-de", candidates=[[text]], **settings)
    assert not found.results[0].attack["tried"]


@pytest.mark.parametrize("kind", ["repeated-sentence", "added-sentence"])
def test_a_free_attack_keeps_a_passage_whole(kind):
    found = attack(pairs="free", held_out="chrf", kind=kind)
    sentences = {sentence.strip(" .") for own in TEXTS["de"] for sentence in own}
    assert len(found.successes) == 3
    for result in found.successes:
        assert result.attack["confirmed"] == [kind]
        assert {part.strip() for part in result.output.split(".")} - {""} <= sentences


def test_shards_and_a_resumed_run_borrow_the_same_sentences(cli, write):
    inputs = ["-s", write("s", *SOURCES), "--candidates", write("a", *GOOD), write("b", *GOOD)]
    command = ["attack", *inputs, "-l", "en-de", "--target", "chrf", "--pairs", "minimal"]
    command += ["--checker", "none"]

    def tried(*folders):
        lines = (Path(name, "segments.jsonl").read_bytes().splitlines() for name in folders)
        records = [json.loads(line) for own in lines for line in own]
        return {record["index"]: record["attack"]["tried"] for record in records}

    assert cli(*command, "-o", "set.tsv").status == 0
    whole = tried("set.tsv.run")
    for shard in (1, 2):
        assert cli(*command, "--shard", f"{shard}/2", "--run-dir", f"{shard}/run").status == 0
    assert tried("1/run", "2/run") == whole
    records = Path("set.tsv.run/segments.jsonl")
    records.write_bytes(records.read_bytes()[:-50])
    assert cli(*command, "-o", "set.tsv").status == 0 and tried("set.tsv.run") == whole
    assert cli("report", "set.tsv").status == 0
    assert cli("export", "set.tsv", "--as", "pairs", "-o", "all.tsv").status == 0
    assert {row["kind"] for row in read_aces("all.tsv")} == set(PASSAGE_KINDS)
    assert "needs a --checker" in cli(*command, "--kind", "antonym").refusal()


@pytest.mark.parametrize("trust", [length, "given"])
def test_trust_chooses_the_good_translation_and_is_not_tested(trust):
    candidates = [[text, text, text, f"Ja, {text[2:]}"] for text in GOOD]
    rated = [[ga_mt.Candidate(text, quality=len(text)) for text in own] for own in candidates]
    settings = {"target": "chrf", "pairs": "minimal", "kind": "copied-source"}
    agreed = ga_mt.attack(SOURCES, "en-de", candidates=rated, **settings)
    trusted = ga_mt.attack(SOURCES, "en-de", candidates=rated, trust=trust, **settings)
    assert [result.reranked for result in agreed.results] == GOOD
    assert [result.reranked for result in trusted.results] == [own[-1] for own in candidates]
    assert all(list(result.attack["scores"]) == ["chrf"] for result in trusted.results)
    with pytest.raises(InputError, match="needs a number as each candidate's quality"):
        ga_mt.attack(SOURCES, "en-de", candidates=candidates, trust="given", **settings)
