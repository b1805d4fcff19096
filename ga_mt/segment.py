"""The frozen values that every stage passes around."""

import hashlib
import random
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

Record = dict[str, Any]
"""One line of a run's `segments.jsonl`, of any command."""
TextLogprob = tuple[float, int]
"""A text's natural log-probability, and its tokens."""
Span = tuple[int, int]
"""The characters `start:end` of a text."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """One translation that a search starts from."""

    text: str
    origin: str = ""
    """The system or decoding strategy that made it."""
    logprob: float | None = None
    """Natural log of the model's probability, where known."""
    quality: float | None = None
    """A quality estimate, for `trust="given"`."""


@dataclass(frozen=True, slots=True)
class ScoringContext:
    """A source text, and what its translations are compared with. Metrics bind to this."""

    source: str
    references: tuple[str, ...] = ()
    weights: tuple[float, ...] | None = None
    """Set for pseudo-references: a score is then the weighted mean over single references."""

    @classmethod
    def pseudo(
        cls, source: str, texts: Sequence[str], weights: Sequence[float] | None = None
    ) -> "ScoringContext":
        """With pseudo-references, whose repeats become weights that sum to 1."""
        totals = dict.fromkeys(texts, 0.0)
        weights = [1] * len(texts) if weights is None else weights
        for text, weight in zip(texts, weights, strict=True):
            totals[text] += weight
        mass = sum(totals.values())
        return cls(source, tuple(totals), tuple(total / mass for total in totals.values()))

    @property
    def shares(self) -> tuple[float, ...]:
        """Each reference's part in a mean."""
        return self.weights or tuple(1 / len(self.references) for _ in self.references)

    def sampled(self, limit: int) -> "ScoringContext":
        """With at most so many pseudo-references, drawn at even steps through their weights."""
        if len(self.references) <= limit:
            return self
        ends = list(accumulate(self.shares))
        drawn = (bisect_left(ends, (step + 0.5) / limit) for step in range(limit))
        return self.pseudo(self.source, [self.references[at] for at in drawn])

    def heaviest(self, limit: int, seed: int) -> "ScoringContext":
        """With fewer pseudo-references. A random draw breaks ties, so none is favoured."""
        if self.weights is None or len(self.references) <= limit:
            return self
        pairs = list(zip(self.references, self.weights, strict=True))
        random.Random(seed).shuffle(pairs)
        texts, weights = zip(*sorted(pairs, key=lambda pair: -pair[1])[:limit], strict=True)
        return self.pseudo(self.source, texts, weights)


@dataclass(frozen=True, slots=True)
class DictionaryMatch:
    """What a dictionary or glossary has for some words of a source."""

    source: str
    """The words as they stand in the segment; empty for a per-sentence list."""
    position: float | None
    """Where they stand, from 0 to 1."""
    targets: tuple[tuple[str, ...], ...]
    """Each translation, best first, as its forms, the listed form first."""

    def span_in(self, source: str) -> Span:
        start = round((self.position or 0) * len(source) - len(self.source) / 2)
        return start, start + len(self.source)


@dataclass(frozen=True, slots=True, eq=False)
class Alignment:
    """The tokens of a source and of a translation, and the cosine of each pair in an encoder."""

    source: Sequence[Span]
    text: Sequence[Span]
    similarity: Any


@dataclass(frozen=True, slots=True)
class Filler:
    """A word that a masked model would put in a gap."""

    word: str
    bits: float
    likeness: float
    """The cosine of its embedding and that of the word that stood there."""


@dataclass(frozen=True, slots=True)
class Generation:
    """One generation of one segment's search. Texts that may not win count only as diversity."""

    index: int
    """The segment's position, from 0."""
    generation: int
    best: float | None
    mean: float | None
    diversity: float
    """It is 0 if all individuals have the same text, and 1 if no two have."""


class Step(NamedTuple):
    """A text as an operator has left it."""

    operator: str
    text: str


class Variant(NamedTuple):
    """One way to translate a term, name or form of address that recurs in a document."""

    name: str
    forms: frozenset[str] | None
    """Its forms in this segment's candidates, or None for a register."""


@dataclass(frozen=True, slots=True)
class Segment:
    """All that the input says about one segment."""

    index: int
    source: str
    candidates: Sequence[Candidate] = ()
    """Those of a large set are read from disk at each use, so a pass over all is slow."""
    pseudo_references: tuple[str, ...] = ()
    references: tuple[str, ...] = ()
    """Human translations. They judge the result and never reach the search."""
    matches: tuple[DictionaryMatch, ...] = ()
    terms: tuple[DictionaryMatch, ...] = ()
    """From the glossary: the output must have one target of each."""
    own_terms: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Source phrases and their translations, as the input lists them for this segment."""
    context: tuple[str, ...] = ()
    """The sources just before it in its document, for a chat model to see."""
    document: str | None = None
    """The id of its document, if the input names one."""
    choices: tuple[tuple[Variant, ...], ...] = ()
    """The variants of each of its document's recurring choices that it has a part in, the
    winner first."""
    instructions: str | None = None
    """How the test set asks for its document to be translated, for a chat model to see."""


@dataclass(frozen=True, slots=True)
class Result:
    """A translated or attacked segment; docs/reference/run-folder.md describes the fields."""

    index: int
    source: str
    output: str
    first: str = ""
    reranked: str = ""
    fitness: float | None = None
    reranked_fitness: float | None = None
    evaluations: int = 0
    neural_evaluations: int = 0
    references: list[str] = field(default_factory=list)
    fitness_by_generation: list[float] = field(default_factory=list)
    held_out: dict[str, dict[str, Any]] = field(default_factory=dict)
    uniformity: dict[str, dict[str, Any]] = field(default_factory=dict)
    edits: list[dict[str, Any]] = field(default_factory=list)
    vetoed: str | None = None
    attack: dict[str, Any] = field(default_factory=dict)
    glossary: list[dict[str, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failed: str | None = None
    reranked_from: list[str] = field(default_factory=list)
    repaired: bool = False
    system_counts: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    fixed_words: list[dict[str, str]] = field(default_factory=list)
    generations: list[dict[str, Any]] = field(default_factory=list)
    """The `best` and `mean` fitness and the `diversity` of each generation, from the first."""
    front: list[dict[str, Any]] = field(default_factory=list)
    """The `text`, `fitness` and `scores` of each point of the Pareto front, the output first."""
    document: str | None = None
    choices: list[dict[str, list[str]]] = field(default_factory=list)
    """Each recurring choice's `variants`, the document's first, their `forms`, and those `used`."""
    nbest: list[dict[str, Any]] = field(default_factory=list)
    """The `text`, `fitness`, `scores` and `trust` of the best texts, the output first."""
    systems: dict[str, str] = field(default_factory=dict)
    """Each named system's translation."""
    judged: dict[str, float] = field(default_factory=dict)
    """The system judge's scores of the `output` and of the `best` system, on a few segments that
    played no part in the standings. Higher is better."""
    quality: dict[str, float] = field(default_factory=dict)
    """Each trusted metric's own score of the reranked candidate."""

    def record(self) -> Record:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def seed_for(seed: int, source: str) -> int:
    """From the content, not the position, so that a segment's neighbours do not matter."""
    digest = hashlib.sha256(f"{seed} {source}".encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8])


def source_key(source: str, seed: int = 0) -> str:
    """It orders and names segments in a first pass, which a part of the test set may take over."""
    return f"{seed_for(seed, source):016x}"
