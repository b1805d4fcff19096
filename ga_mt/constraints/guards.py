"""Decide which candidates may win, and what the search may make of them.

A fault that the source or the language pair proves counts against any majority. A doubt about
wording never counts against a majority: it stops an edit, or breaks a near tie.
"""

import operator
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache, reduce

from ga_mt.constraints.blemishes import BlemishTest
from ga_mt.constraints.counterparts import outliers, padded
from ga_mt.constraints.degenerate import Degeneracy
from ga_mt.constraints.numbers import SourceNumbers
from ga_mt.constraints.register import register_guard
from ga_mt.constraints.repair import Repairer
from ga_mt.constraints.structure import JSON_SYNTAX, Structure, with_links_closed
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment
from ga_mt.text.protected import has_words, protected_spans

Guard = Callable[[str], bool]
"""Says whether a new text may win."""

_HALF = 0.5 + 1e-9


class CandidateFilter:
    """With the guards off, every candidate votes and may win."""

    def __init__(self, segment: Segment, candidates: Sequence[str]) -> None:
        self.candidates = candidates
        self.voters = list(dict.fromkeys(candidates))
        """The candidates that count as pseudo-references."""
        self.donors = self.voters
        """The candidates whose wording the search may take."""
        self.starts = {text: text for text in self.voters}
        """Maps each text that may win to the candidate that it is, or is a repair of."""
        self.doubted: set[str] = set()
        """The candidates that lose a near tie."""
        self.given_references = segment.pseudo_references

    def guard_from(self, baseline: str) -> Guard:
        return lambda text: True

    def register_of(self, paragraph: str) -> Guard:
        """Test that a text, or any part of one, brings no form of address, level of politeness or
        speaker's gender that conflicts with the paragraph."""
        return lambda text: True

    def warnings(self, output: str) -> list[str]:
        return []


class Guards(CandidateFilter):
    def __init__(
        self,
        segment: Segment,
        candidates: Sequence[str],
        languages: LanguagePair,
        weights: Sequence[float] = (),
    ) -> None:
        """`weights` are those of the candidates' votes."""
        self._source = source = segment.source
        self.candidates, self._target = candidates, languages.target
        self._structure, self._has_words = Structure(source), has_words(source)
        self._loose_in_source = self._loose_spans(source)
        self._numbers = SourceNumbers(source, languages)
        self._degeneracy = Degeneracy(source, languages)
        self._votes = dict.fromkeys(candidates, 0.0)
        for text, weight in zip(candidates, weights or [1.0] * len(candidates), strict=True):
            self._votes[text] += weight + 1e-12
        self._unfit: dict[str, str] = {}
        """Maps each candidate that is no translation to the reason."""
        self._set_aside({text: self._degeneracy.proof(text) for text in self._votes})
        foreign = self._degeneracy.in_other_languages(list(self._shares()))
        self._set_aside(dict.fromkeys(foreign, "in another language"))
        suspicions = {text: [self._degeneracy.suspicion(text)] for text in self._shares()}
        self._set_aside({t: s for t, found in self._upheld(suspicions).items() for s in found})
        kept = (self._structure.kept(with_links_closed(t, source)) for t in self._shares())
        self._wanted = reduce(operator.or_, kept)
        self._faults = cache(self._count_faults)
        self.voters = list(self._shares())
        apart = outliers(self._shares(), source, languages)
        self.donors = [text for text in self.voters if text not in apart]
        closest = self._least_faulty(self.voters, apart | self._lone_omissions())
        self.starts = {text: text for text in closest}
        doubts = self._upheld({text: self._doubts_about(text) for text in self.voters})
        self.doubted = {text for text in self.voters if doubts[text]} | padded(candidates)
        self.given_references = tuple(
            text for text in segment.pseudo_references if not self._degeneracy.proof(text)
        )
        if any(fewest := self._faults(closest[0])):
            repairer = Repairer(source, self._structure, sorted(self.voters, key=self._faults))
            texts = reversed(self.donors or self.voters)
            repaired = {repairer.repair(text, self._wanted): text for text in texts}
            nearest = self._least_faulty(list(reversed(repaired)))
            if self._faults(nearest[0]) < fewest:
                self.starts = {text: repaired[text] for text in nearest}

    def _shares(self) -> dict[str, float]:
        """Each remaining candidate's part of the vote."""
        votes = {text: vote for text, vote in self._votes.items() if text not in self._unfit}
        total = sum(votes.values())
        return {text: vote / total for text, vote in votes.items()}

    def _set_aside(self, reasons: Mapping[str, str | None]) -> None:
        """Take texts out of the vote, unless that would leave none."""
        unfit = self._unfit | {text: reason for text, reason in reasons.items() if reason}
        if len(unfit) < len(self._votes):
            self._unfit = unfit

    def _upheld(self, doubts: Mapping[str, Iterable[str | None]]) -> dict[str, list[str]]:
        """Each text's doubts, without those that the majority shares."""
        support: dict[str | None, float] = {}
        for text, share in self._shares().items():
            for doubt in doubts[text]:
                support[doubt] = support.get(doubt, 0) + share
        return {t: [d for d in own if d and support[d] <= _HALF] for t, own in doubts.items()}

    def _count_faults(self, text: str) -> tuple[int, int]:
        """Broken JSON comes first, since nothing else in such a text can be used."""
        lost = self._wanted - self._structure.kept(text)
        wrong = self._structure.invented(text).total()
        wrong += len(self._numbers.in_text(text).contradicted)
        return lost[JSON_SYNTAX], lost.total() + wrong

    def _lone_omissions(self) -> set[str]:
        """The candidates that simply drop a number which three quarters have, however trusted."""
        found = [(text, self._numbers.in_text(text)) for text in self.candidates]
        counts = Counter(value for _, numbers in found for value in numbers.lacking)
        rare = {value for value, count in counts.items() if 4 * count <= len(found)}
        return {text for text, numbers in found if numbers.lacking & rare and not numbers.foreign}

    def _loose_spans(self, text: str) -> set[str]:
        """The entities and word-like tags, which a right translation may add, drop or translate."""
        spans, is_prose = protected_spans(text), self._structure.may_be_prose
        return {s.key for s in spans if s.kind == "entity" or (s.kind == "tag" and is_prose(s.key))}

    def _doubts_about(self, text: str) -> list[str]:
        numbers = self._numbers.in_text(text)
        # Another number that other candidates have too is a conversion, as of miles to kilometres.
        others = (self._numbers.in_text(t).foreign for t in self.candidates)
        converts = numbers.foreign and sum(bool(numbers.foreign & found) for found in others) > 1
        changed = self._loose_spans(text) ^ self._loose_in_source
        return [*changed, *(() if converts else numbers.lacking)]

    def _least_faulty(self, texts: Sequence[str], apart: Container[str] = ()) -> list[str]:
        faults = [(self._faults(text), text in apart) for text in texts]
        fewest = min(faults)
        return [text for text, count in zip(texts, faults, strict=True) if count == fewest]

    def register_of(self, paragraph: str) -> Guard:
        return register_guard(paragraph, self._target)

    def guard_from(self, baseline: str) -> Guard:
        """A new text may lose nothing that the baseline keeps, and raise no doubt of its own."""
        if not self._has_words:
            return lambda text: False  # Nothing can be gained by editing around a bare URL.
        structure, degeneracy = self._structure, self._degeneracy
        kept, foreign = structure.kept(baseline), structure.foreign(baseline)
        numbers, is_blemished = self._numbers.in_text(baseline), BlemishTest(baseline)
        loose, keeps_register = self._loose_in_source, self.register_of(baseline)

        def admits(text: str) -> bool:
            return (
                structure.kept(text) >= kept
                and structure.foreign(text) <= foreign
                and all(map(operator.le, self._numbers.in_text(text), numbers))
                and self._loose_spans(text) ^ loose <= self._loose_spans(baseline) ^ loose
                and not is_blemished(text)
                and keeps_register(text)
                and degeneracy.suspicion(text) in (None, degeneracy.suspicion(baseline))
                and degeneracy.proof(text) in (None, degeneracy.proof(baseline))
            )

        return admits

    def warnings(self, output: str) -> list[str]:
        structure = self._structure
        kept, invented = structure.kept(output), structure.invented(output)
        contradicted = self._numbers.in_text(output).contradicted

        def cause(text: str) -> str | None:
            for kind, key in kept - structure.kept(text):
                return self._unfit.get(text, f"without the source's {kind} {key}")
            for _, key in structure.invented(text) - invented:
                return self._unfit.get(text, f"with a {key} that the source lacks")
            for value in sorted(self._numbers.in_text(text).contradicted - contradicted):
                return f"with a wrong value for the source's number {value}"
            return self._unfit.get(text)

        found = []
        causes = Counter(filter(None, map(cache(cause), self.candidates)))
        if proof := self._degeneracy.proof(output):
            found.append(f"no candidate looks like a translation (the output is {proof})")
        elif 2 * causes.total() > len(self.candidates):
            found.append(f"the guards overruled most candidates ({causes.most_common(1)[0][0]})")
        lost = structure.in_source - kept
        found += [f"the output lacks the source's {kind} ({key})" for kind, key in lost]
        found += [f"the output has a span that the source lacks ({key})" for _, key in invented]
        return found
