"""Download a run's models ahead of it."""

from collections.abc import Iterable

from ga_mt.api.arguments import checked_names, checked_settings
from ga_mt.inference.stages import fetch_models
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import parse_metrics
from ga_mt.settings import Settings


def fetch(
    languages: str, *, settings: Settings | None = None, metrics: Iterable[str] = ()
) -> dict[str, str]:
    """Bring every model that the settings name to disk, as `ga-mt fetch` does, so that a run then
    needs no network. Return each model's revision.

    Args:
        languages: The pair, such as "en-de".
        settings: From `load_settings`. A translation model is fetched only if `model` names it.
        metrics: Further metrics, such as those for `score` or `attack`.
    """
    pair, settings = LanguagePair.parse(languages), checked_settings(settings)
    job = TranslationJob.from_settings(pair, settings, has_candidates=True)
    more = parse_metrics(checked_names("metrics", metrics), settings, pair)
    return fetch_models(job.models, [*job.metrics, *more])
