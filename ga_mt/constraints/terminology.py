"""What the glossary does to a segment's candidates before the search."""

from collections.abc import Sequence

from ga_mt.constraints.guards import CandidateFilter
from ga_mt.constraints.terms.placing import Placed, TermPlacer
from ga_mt.inference.checker import CheckerClient
from ga_mt.languages import LanguagePair
from ga_mt.segment import DictionaryMatch, Segment

_MOST_TRIED = 5
_MOST_CHANGED = 256
_WARNINGS = {
    "missing": "could not be placed",
    "unsure": "may be there in another form, so the text was kept; check it",
}


def term_report(term: DictionaryMatch, status: str) -> dict[str, str]:
    return {"source": term.source, "term": term.targets[0][0], "status": status}


def glossary_warnings(report: Sequence[dict[str, str]]) -> list[str]:
    return [
        f"a glossary term {_WARNINGS[entry['status']]} ({entry['source']}: {entry['term']})"
        for entry in report
        if entry["status"] in _WARNINGS
    ]


class Terminology:
    def __init__(
        self, segment: Segment, languages: LanguagePair, model: CheckerClient | None
    ) -> None:
        self._terms, self._model = segment.terms, model
        self._placer = TermPlacer(segment, languages)
        self.lacking = self._placer.lacking
        self._placed = Placed("")
        self.original = ""
        """The candidate that words were put into."""

    async def starts(
        self, ranked: Sequence[str], written: Sequence[str], guards: CandidateFilter
    ) -> list[str]:
        """Return the best candidate with the terms that it lacks, and any that have them already,
        such as those that a model has `written` around them."""
        placer, candidates, tries = self._placer, guards.candidates, []
        rivals = [text for text in ranked if placer.follows_majority(text, ranked[0], candidates)]
        for text in rivals[:_MOST_TRIED]:
            placed = await placer.place(text, ranked, self._model, lead=None)
            if placed.text != text and not guards.allows(text, placed.text):
                placed = Placed(text)
            tries.append((len(self.lacking(placed.text)), text, placed))
            if not tries[-1][0]:
                break
        _, self.original, self._placed = min(tries, key=lambda tried: tried[0])
        texts = list(dict.fromkeys([self._placed.text, *rivals, *written]))
        fewest = min(len(self.lacking(text)) for text in texts)
        return [text for text in texts if len(self.lacking(text)) == fewest]

    async def as_pseudo_references(
        self, texts: Sequence[str], starts: Sequence[str]
    ) -> dict[str, str]:
        """Map each candidate to its pseudo-reference, with the terms put in where their place is
        evident. Otherwise the consensus would count the terms against every text that has them."""
        changed = {self.original: self._placed.text}
        for text in texts[:_MOST_CHANGED]:
            if text not in changed:
                changed[text] = (await self._placer.place(text, starts, None, self._placed)).text
        return {text: changed.get(text, text) for text in texts}

    def are_kept(self, old: str, new: str) -> bool:
        """The search may lose no term, and must leave alone what was made to agree with one."""
        is_intact = all(phrase in new for phrase in self._placed.phrases if phrase in old)
        return is_intact and {*self.lacking(new)} <= {*self.lacking(old)}

    def report(self, output: str) -> list[dict[str, str]]:
        statuses: dict[object, dict[str, str]] = {}
        for term in self._terms:
            absent = "unsure" if term in self._placed.unsure else "missing"
            status = absent if term in self.lacking(output) else "placed"
            statuses.setdefault(term.targets, term_report(term, status))
        return list(statuses.values())
