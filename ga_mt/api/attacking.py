"""Attack a metric."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga_mt.adversarial.labels import negations
from ga_mt.adversarial.pipeline import AttackPipeline
from ga_mt.adversarial.summary import finish_attack
from ga_mt.api.arguments import segments_from
from ga_mt.api.running import Job, execute
from ga_mt.engine.manifest import describe_run
from ga_mt.engine.plan import Plan, parse_metrics
from ga_mt.engine.run_folder import RunFolder
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import translation_model
from ga_mt.segment import Candidate, Result, Segment
from ga_mt.settings import AttackSettings, load_attack_settings


@dataclass(frozen=True)
class Attack:
    results: list[Result]
    summary: dict[str, Any]

    @property
    def successes(self) -> list[Result]:
        """In each, `reranked` is the good translation and `output` the adversarial one."""
        return [result for result in self.results if result.attack.get("success")]


def attack(
    sources: Sequence[str],
    languages: str,
    *,
    candidates: Sequence[Sequence[str | Candidate]],
    references: Sequence[Sequence[str]],
    target: str,
    held_out: str,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **settings: Any,
) -> Attack:
    """Do what `ga-mt attack` does. Further keywords are named like its flags."""
    chosen = load_attack_settings(target=target, held_out=held_out, **settings)
    plan = plan_attack(LanguagePair.parse(languages), chosen)
    segments = segments_from(sources, candidates, None, references)
    job = Job(Path(run_dir) if run_dir else None, overwrite, progress)
    with run_attack(plan, chosen, segments, job) as (folder, summary):
        return Attack(list(folder.results()), summary)


def plan_attack(languages: LanguagePair, settings: AttackSettings) -> Plan:
    if not settings.target or len(settings.held_out) != 1:
        raise InputError("an attack needs one --target and one --held-out metric")
    if settings.kind == "negation" and not negations(languages.target.code):
        raise InputError(f"there is no list of negations for {languages.target.name}")
    names = [settings.target, *settings.held_out, *filter(None, [settings.judge])]
    target, *others = parse_metrics(names, settings, languages)
    sampler = translation_model(settings, languages) if settings.model else None
    return Plan(languages, settings, {target: 1.0}, tuple(others), sampler)


@contextmanager
def run_attack(
    plan: Plan, settings: AttackSettings, segments: Sequence[Segment], job: Job
) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    if not any(segment.references for segment in segments):
        raise InputError("an attack needs references; give them with -r")
    if not plan.sampler and not any(segment.candidates for segment in segments):
        raise InputError("an attack needs translations to start from; give --candidates or --model")
    wordlist: Sequence[str] = ()
    if settings.wordlist:
        from ga_mt.dictionaries.lookup import Lexicon

        wordlist = Lexicon(plan.languages, len(segments), (), settings.wordlist, ()).wordlist
    manifest = describe_run(plan, segments, wordlist, plan.fetch_models())
    manifest |= {"command": "attack", "roles": [spec.typed for spec in plan.metrics]}
    with execute(
        plan, segments, manifest, lambda panel: AttackPipeline(plan, panel, settings, wordlist), job
    ) as folder:
        yield folder, finish_attack(folder)
