"""Test sets in which professional raters scored every system's translation."""

import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import ga_mt
from ga_mt.text.decoding import read_lines


def text_key(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


@dataclass(frozen=True)
class RatedSet:
    name: str
    rows: list[dict[str, Any]]

    @classmethod
    def all_in(cls, data: Path) -> list["RatedSet"]:
        """In the order of their names."""
        paths = sorted(data.glob("*ratings/*21-*.gz")) + sorted(data.glob("*ratings/wmt2[2-9]*"))
        sets = [cls(p.name.partition(".")[0], list(map(json.loads, read_lines(p)))) for p in paths]
        return sorted(sets, key=lambda rated: rated.name)

    @property
    def languages(self) -> str:
        return self.name.partition("-")[2]

    def rating(self, index: int, text: str) -> float | None:
        """Higher is better. A text that several systems wrote gets the mean of its ratings."""
        row = self.rows[index]
        pairs = zip(row["candidates"], row.get("human") or row["mqm"], strict=True)
        own = [score for c, score in pairs if text_key(c["text"]) == text_key(text)]
        return fmean(own) if own else None

    def rerank(self, **options: Any) -> list[ga_mt.Result]:
        pools = [
            [ga_mt.Candidate(c["text"], c["system"]) for c in r["candidates"]] for r in self.rows
        ]
        settings = ga_mt.load_settings("consensus", generations=0, **options)
        sources = [row["source"] for row in self.rows]
        return ga_mt.translate(sources, self.languages, candidates=pools, settings=settings).results
