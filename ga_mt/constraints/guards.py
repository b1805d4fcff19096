"""Decide which candidates may win, and what the search may make of them.

A fault that the source or the language pair proves counts against any majority. A doubt about
wording never counts against a majority: it stops an edit, or breaks a near tie.
"""

import operator
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache, reduce
from itertools import filterfalse

from ga_mt.constraints.blemishes import adds_a_blemish
from ga_mt.constraints.counterparts import outliers, padded
from ga_mt.constraints.degenerate import Degeneracy
from ga_mt.constraints.numbers import SourceNumbers
from ga_mt.constraints.register import keeps_register
from ga_mt.constraints.structure import JSON_SYNTAX, Structure
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment
from ga_mt.text.protected import has_words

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
        self.given_references = list(segment.pseudo_references)

    def allows(self, old: str, new: str) -> bool:
        return True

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
        source = segment.source
        self.candidates, self._target = candidates, languages.target
        self._structure, self._has_words = Structure(source), has_words(source)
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
        kept = (self._structure.kept(self._structure.with_links_closed(t)) for t in self._shares())
        self._wanted = reduce(operator.or_, kept)
        self._faults = cache(self._count_faults)
        self.voters = list(self._shares())
        apart = outliers(self._shares(), source, languages)
        self.donors = [text for text in self.voters if text not in apart]
        closest = self._least_faulty(self.voters, apart | self._lone_omissions())
        self.starts = {text: text for text in closest}
        doubts = self._upheld({text: self._doubts_about(text) for text in self.voters})
        self.doubted = {text for text in self.voters if doubts[text]} | padded(candidates)
        self.given_references = [*filterfalse(self._degeneracy.proof, segment.pseudo_references)]
        if any(fewest := self._faults(closest[0])):
            donors, texts = sorted(self.voters, key=self._faults), self.donors or self.voters
            mended = {self._structure.repaired(t, self._wanted, donors): t for t in texts[::-1]}
            nearest = self._least_faulty(list(reversed(mended)))
            if self._faults(nearest[0]) < fewest:
                self.starts = {text: mended[text] for text in nearest}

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

    def _doubts_about(self, text: str) -> list[str]:
        numbers = self._numbers.in_text(text)
        # Another number that other candidates have too is a conversion, as of miles to kilometres.
        others = (self._numbers.in_text(t).foreign for t in self.candidates)
        converts = numbers.foreign and sum(bool(numbers.foreign & found) for found in others) > 1
        return [*self._structure.loosely_changed(text), *(() if converts else numbers.lacking)]

    def _least_faulty(self, texts: Sequence[str], apart: Container[str] = ()) -> list[str]:
        faults = [(self._faults(text), text in apart) for text in texts]
        fewest = min(faults)
        return [text for text, count in zip(texts, faults, strict=True) if count == fewest]

    def allows(self, old: str, new: str) -> bool:
        """A new text may lose nothing that the old one keeps, and raise no doubt of its own."""
        structure, degeneracy, numbers = self._structure, self._degeneracy, self._numbers
        return (
            self._has_words  # Nothing can be gained by editing around a bare URL.
            and structure.kept(new) >= structure.kept(old)
            and structure.foreign(new) <= structure.foreign(old)
            and all(map(operator.le, numbers.in_text(new), numbers.in_text(old)))
            and structure.loosely_changed(new) <= structure.loosely_changed(old)
            and not adds_a_blemish(old, new)
            and keeps_register(old, new, self._target)
            and degeneracy.suspicion(new) in (None, degeneracy.suspicion(old))
            and degeneracy.proof(new) in (None, degeneracy.proof(old))
        )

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
