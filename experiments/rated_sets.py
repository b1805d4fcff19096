"""Test sets in which professional raters scored every system's translation."""

import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import ga_mt
from ga_mt.text.decoding import read_lines

Row = dict[str, Any]


def text_key(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def quality_scores(row: Row, estimator: str) -> list[float]:
    """The published scores of a QE metric. CometKiwi's are stored with the candidates."""
    scores: list[float] = row["stored"].get(estimator) or [c["quality"] for c in row["candidates"]]
    return scores


@dataclass(frozen=True)
class RatedSet:
    name: str
    rows: list[Row]

    @classmethod
    def open(cls, path: Path) -> "RatedSet":
        return cls(path.name.partition(".")[0], list(map(json.loads, read_lines(path))))

    @classmethod
    def all_in(cls, data: Path) -> list["RatedSet"]:
        """In the order of their names."""
        paths = [*data.glob("*ratings/*21-*.gz"), *data.glob("*ratings/wmt2[2-9]*")]
        return sorted(map(cls.open, paths), key=lambda rated: rated.name)

    @property
    def languages(self) -> str:
        return self.name.partition("-")[2]

    def rating(self, index: int, text: str) -> float | None:
        """Higher is better. A text that several systems wrote gets the mean of its ratings."""
        row = self.rows[index]
        pairs = zip(row["candidates"], row.get("human") or row["mqm"], strict=True)
        own = [score for c, score in pairs if text_key(c["text"]) == text_key(text)]
        return fmean(own) if own else None

    def translate(
        self,
        estimator: str | None = None,
        documents: list[str] | None = None,
        run_dir: Path | None = None,
        references: list[list[str]] | None = None,
        **options: Any,
    ) -> list[ga_mt.Result]:
        """Run `consensus`, which only reranks unless the options give it `generations`."""
        pools = []
        for row in self.rows:
            given = row["candidates"]
            scores = quality_scores(row, estimator) if estimator else [None] * len(given)
            pairs = zip(given, scores, strict=True)
            pools.append([ga_mt.Candidate(c["text"], c["system"], quality=q) for c, q in pairs])
        settings = ga_mt.load_settings("consensus", **{"generations": 0, **options})
        sources = [row["source"] for row in self.rows]
        return ga_mt.translate(
            sources,
            self.languages,
            candidates=pools,
            documents=documents,
            settings=settings,
            run_dir=run_dir,
            references=references,
        ).results
