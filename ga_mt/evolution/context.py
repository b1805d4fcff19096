"""What an operator may use besides the text that it changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from ga_mt.constraints.rewrites import rewritten
from ga_mt.errors import InputError
from ga_mt.inference.checker import CheckerClient
from ga_mt.inference.llm import LlmClient
from ga_mt.inference.scorer import SegmentScorer
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import MetricSpec
from ga_mt.plugins import short_name
from ga_mt.segment import DictionaryMatch


@dataclass(frozen=True)
class Models:
    """The models that may steer a search. Held-out metrics are not among them."""

    scorer: SegmentScorer
    metrics: Mapping[str, MetricSpec]
    checker: CheckerClient | None
    llm: LlmClient | None = None
    estimators: Sequence[MetricSpec] = ()
    """The metrics of the fitness that estimate quality from the source alone."""

    async def score(self, metric: str, texts: Sequence[str]) -> list[float]:
        """Score texts against the pseudo-references, by a metric of the fitness."""
        metric = metric if metric in self.metrics else short_name(metric)
        if metric not in self.metrics:
            raise InputError(f"{metric} is not in the fitness; it has {', '.join(self.metrics)}")
        scorer = self.scorer
        found = await scorer.models.score([self.metrics[metric]], scorer.context, list(texts))
        return [score for score, _ in found[metric]]

    async def fill(self, before: str, word: str, after: str) -> list[str]:
        """Return the words that the masked checker would put in this word's place."""
        if not (self.checker and await self.checker.is_masked()):
            raise InputError("models.fill needs a masked --checker, such as XLM-R")
        [fillers] = await self.checker.fillers([(before, word, after)])
        return [filler.word for filler in fillers]

    async def rewrite(self, prompt: str, text: str, **others: object) -> str:
        """Ask `--llm` for a new version of the text, and return the text itself if none comes.
        The prompt's {source}, {text} and other names are filled in as JSON."""
        if not self.llm:
            raise InputError("models.rewrite needs an --llm")
        vote = self.scorer.context
        reply = await self.llm.ask(prompt, {"source": vote.source, "text": text, **others})
        return rewritten(reply or "", text, vote.source, vote.references, self.llm.languages)


@dataclass(frozen=True)
class Context:
    """One segment as a mutation or a crossover sees it; or one part, if the segment is long."""

    source: str
    candidates: Sequence[str]
    """The distinct candidates that the guards allow to lend their wording."""
    languages: LanguagePair
    random: Random
    """Seeded by `--seed` and the source, so that a run can be repeated."""
    models: Models
    matches: Sequence[DictionaryMatch] = ()
    wordlist: Sequence[str] = ()
    most_edits: int = 64
    """How many edits a built-in mutation should list, if it could list more."""
    shown: set[str] = field(default_factory=set, repr=False)
    """The places that `post-edit` has already asked about."""

    @property
    def dictionary(self) -> dict[str, list[str]]:
        """Maps each of the source's phrases to its translations in `--dictionary`, best first."""
        found: dict[str, list[str]] = {}
        for match in self.matches:
            found.setdefault(match.source, []).extend(forms[0] for forms in match.targets)
        return found
