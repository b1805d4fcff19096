"""Surprisal for any text, alone or beside its translations."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ga_mt.api.progress import with_progress
from ga_mt.evaluation.comparison import compare_measures, measure_all, whole_documents
from ga_mt.information import DEFAULT_EXPONENT
from ga_mt.information.diversity import lexical_tokens, mtld, type_token_ratio
from ga_mt.information.profile import Profile, SurprisalModel, profiles_in_context
from ga_mt.information.rhythm import rhythm
from ga_mt.information.uniformity import MEASURES, Measures
from ga_mt.languages import Language

_LINES_AT_ONCE = 64


@dataclass(frozen=True)
class Reading:
    """How texts are read: each line alone, or after the earlier lines of its document."""

    documents: Sequence[range]
    in_context: bool = False
    exponent: float = DEFAULT_EXPONENT
    progress: bool = False


@dataclass(frozen=True)
class ProfiledText:
    lines: Sequence[str]
    profiles: list[Profile]
    measures: list[Measures]
    by_document: list[Measures]

    @classmethod
    def read(
        cls, lines: Sequence[str], language: Language, model: SurprisalModel, reading: Reading
    ) -> "ProfiledText":
        groups = reading.documents
        if not reading.in_context:
            starts = range(0, len(lines), _LINES_AT_ONCE)
            groups = [range(at, min(at + _LINES_AT_ONCE, len(lines))) for at in starts]
        profiles = []
        for group in with_progress(groups, len(groups), 0, reading.progress, unit="batch"):
            texts = [lines[at] for at in group]
            profiles += (
                profiles_in_context(model, texts, [range(len(texts))])
                if reading.in_context
                else model.profiles(texts)
            )
        documents = whole_documents(profiles, reading.documents)
        measures = [measure_all(unit, language, reading.exponent) for unit in (profiles, documents)]
        return cls(lines, profiles, *measures)

    def diversity(self, lines: range | None = None) -> dict[str, float | None]:
        tokens = lexical_tokens(self.lines[at] for at in lines or range(len(self.lines)))
        return {"ttr": type_token_ratio(tokens), "mtld": mtld(tokens)}

    def summary(self, documents: Sequence[range]) -> dict[str, Any]:
        columns = {m: [v for row in self.measures if (v := row[m]) is not None] for m in MEASURES}
        wholes = zip(
            documents, whole_documents(self.profiles, documents), self.by_document, strict=True
        )
        return {
            "measures": {
                name: {"mean": statistics.fmean(values), "deviation": statistics.pstdev(values)}
                for name, values in columns.items()
                if values
            },
            **self.diversity(),
            "documents": [
                {
                    "first_line": lines.start + 1,
                    "measures": measures,
                    **self.diversity(lines),
                    "rhythm": rhythm(profile.bits),
                }
                for lines, profile, measures in wholes
            ],
        }


def compare_texts(source: ProfiledText, translations: Mapping[str, ProfiledText]) -> dict[str, Any]:
    return {
        name: {
            "by_segment": compare_measures(source.measures, text.measures),
            "by_document": compare_measures(source.by_document, text.by_document),
            **text.diversity(),
        }
        for name, text in translations.items()
    }
