import csv
import json

import pytest
from scipy.stats import kendalltau

import ga_mt
from metrics.train_small_comet import main, read_judgments, split


def test_the_saved_models_give_the_reported_tau_on_unseen_sources(tiny, example, tmp_path, capsys):
    pytest.importorskip("comet")
    (tmp_path / "judgments").mkdir()
    with (tmp_path / "judgments" / "news.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["src", "mt", "ref", "score"])
        for at in range(40):
            source, good = f"{example.sources[at % 5]} {at}", example.candidates[at % 5][0]
            writer.writerows([[source, good, good, 0], [source, "x " * (at + 1), good, -10]])
    encoder = ["--encoder", tiny("xlmr"), "--encoder-class", "XLM-RoBERTa"]
    main(["--data", str(tmp_path), "--out", str(tmp_path), *encoder])
    reported = json.loads(capsys.readouterr().out)["kendall_tau"]
    training, _, test = split(read_judgments(tmp_path / "judgments"))
    assert not {row.source for row in training} & {row.source for row in test}
    for name in ("small-comet", "small-qe"):
        [scores] = ga_mt.score(
            [row.translation for row in test],
            "en-de",
            [f"comet:{tmp_path / name}"],
            sources=[row.source for row in test],
            references=[[row.reference] for row in test],
        ).values()
        tau = kendalltau(scores.segments, [row.mqm for row in test]).statistic
        assert reported[name]["news"] == pytest.approx(tau)
        assert tau > 0.5
