"""Decide which candidates may win, and what the search may make of them."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, reduce

from ga_mt.languages import LanguagePair
from ga_mt.search.guards.blemishes import BlemishTest
from ga_mt.search.guards.degenerate import DegeneracyTest, unfit_among
from ga_mt.search.guards.markup import Item, with_links_closed
from ga_mt.search.guards.repair import Repairer
from ga_mt.search.guards.requirements import Requirements
from ga_mt.segment import Segment
from ga_mt.text.protected import has_words

Guard = Callable[[str], bool]
"""Whether a new text may win."""


class CandidateFilter:
    def __init__(
        self,
        segment: Segment,
        candidates: Sequence[str],
        languages: LanguagePair,
        *,
        enabled: bool,
        weights: Sequence[float] = (),
    ) -> None:
        """`weights` are those of the candidates' votes."""
        self._enabled = enabled
        self._has_words = has_words(segment.source)
        self._needs = Requirements(segment.source, languages, protects_spans=enabled)
        self._kept = cache(self._needs.kept)
        self._candidates = candidates
        distinct = list(dict.fromkeys(candidates))
        self._is_degenerate: Callable[[str], bool] = lambda text: False
        if enabled:
            self._is_degenerate = cache(DegeneracyTest(segment.source, candidates, languages))
        real = [text for text in distinct if not self._is_degenerate(text)] or distinct
        self._unfit = unfit_among(real, segment.source, languages) if enabled else {}
        real = [text for text in real if text not in self._unfit]
        self.voters = dict.fromkeys(real)
        """The real translations, which count among the pseudo-references."""
        shares = dict.fromkeys(real, 0.0)
        for text, weight in zip(candidates, weights or [1.0] * len(candidates), strict=True):
            if text in shares:
                shares[text] += weight
        total = sum(shares.values()) or 1.0
        self._needs.waive({text: weight / total for text, weight in shares.items()})
        kept = [self._kept(with_links_closed(text, segment.source)) for text in real]
        votes = [text for text in candidates if text in shares]
        self._minority_numbers = [
            item
            for item in self._needs.in_source
            if item[0] == "number" and 4 * sum(self._kept(t)[item] for t in votes) <= len(votes)
        ]
        self._wanted: Counter[Item] = reduce(operator.or_, kept)
        self.closest = self._least_faulty(real)
        """The candidates, as given, that come nearest to what is required."""
        self.starts = self.closest
        """What the search starts from: those, or repaired ones if they come nearer."""
        self.given_references = tuple(
            text for text in segment.pseudo_references if not self._is_degenerate(text)
        )
        if self._faults(self.closest[0]):
            repairer = Repairer(segment.source, self._needs, sorted(real, key=self._faults))
            repaired = {text: repairer.repair(text, self._wanted) for text in real}
            nearest = self._least_faulty(list(dict.fromkeys(repaired.values())))
            if self._faults(nearest[0]) < self._faults(self.closest[0]):
                self.starts = nearest

    def _faults(self, text: str) -> int:
        return (self._wanted - self._kept(text)).total() + self._needs.invented(text).total()

    def _least_faulty(self, texts: list[str]) -> list[str]:
        faults = [self._faults(text) for text in texts]
        fewest = min(faults)
        return [text for text, count in zip(texts, faults, strict=True) if count == fewest]

    def guard_from(self, baseline: str) -> Guard:
        """A new text may lose nothing that the baseline keeps, and add no fault of its own."""
        if self._enabled and not self._has_words:
            return lambda text: False  # Nothing can be gained by editing around a bare URL.
        needs = self._needs
        kept, foreign = needs.kept(baseline), needs.foreign(baseline)
        is_blemished = BlemishTest(baseline) if self._enabled else lambda text: False
        already_degenerate = self._is_degenerate(baseline)

        def admits(text: str) -> bool:
            return (
                needs.kept(text) >= kept
                and needs.foreign(text) <= foreign
                and not is_blemished(text)
                and (already_degenerate or not self._is_degenerate(text))
            )

        return admits

    def warnings(self, output: str) -> list[str]:
        found = []
        if self._is_degenerate(output):
            found.append("every candidate is empty of words, a copy of the source or a repetition")
        kept = self._kept(output)
        lost = self._needs.in_source - kept
        found += [
            f"kept a number of the source that few candidates have; check it ({item[1]})"
            for item in self._minority_numbers
            if kept[item]
        ]
        found = found or self._overruled(output)
        found += [
            f"the output lacks the source's {kind} ({key})"
            for kind, key in lost
            if kind != "number"
        ]
        found += [
            f"the output has a span that the source lacks ({key})"
            for _, key in self._needs.invented(output)
        ]
        return found

    def _overruled(self, output: str) -> list[str]:
        kept, invented = self._kept(output), self._needs.invented(output)

        def cause(text: str) -> str | None:
            if text not in self.voters:
                return self._unfit.get(text, "empty of words, a copy of the source or a repetition")
            for kind, key in kept - self._kept(text):
                return f"without the source's {kind} {key}"
            added = self._needs.invented(text) - invented
            return next((f"with a {key} that the source lacks" for _, key in added), None)

        causes = Counter(filter(None, map(cache(cause), self._candidates)))
        if 2 * causes.total() <= len(self._candidates):
            return []
        return [f"the guards overruled most candidates ({causes.most_common(1)[0][0]})"]
