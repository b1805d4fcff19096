import pytest

import ga_mt
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair


def test_every_public_name_exists():
    assert all(getattr(ga_mt, name) for name in ga_mt.__all__)


@pytest.mark.parametrize(
    ("sources", "candidates", "message"),
    [
        ("one", [["a"]], "sources must be a list"),
        (["one"], ["a"], "one list for each segment"),
        (["one"], [["a"], ["b"]], "2 rows for 1 segments"),
    ],
)
def test_lists_of_the_wrong_shape_are_refused(sources, candidates, message):
    with pytest.raises(ga_mt.InputError, match=message):
        ga_mt.translate(sources, "en-de", candidates=candidates)


@pytest.mark.parametrize(
    ("has_candidates", "sampler"), [(False, "Helsinki-NLP/opus-mt-cs-en"), (True, None)]
)
def test_opus_mt_samples_only_when_nothing_else_gives_candidates(has_candidates, sampler):
    pair, settings = LanguagePair.parse("cs-en"), ga_mt.load_settings()
    assert (
        TranslationJob.from_settings(pair, settings, has_candidates=has_candidates).sampler
        == sampler
    )
