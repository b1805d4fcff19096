import pytest

from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input
from ga_mt.languages import LanguagePair


@pytest.fixture(scope="session")
def read():
    def read_paths(source, *candidates, languages="en-de", references=(), **options):
        return read_input(
            InputFile(str(source)),
            LanguagePair.parse(languages),
            [InputFile(str(path)) for path in candidates],
            references=[InputFile(str(path)) for path in references],
            **options,
        )

    return read_paths


@pytest.fixture(scope="session")
def texts(read):
    """Each segment's candidates."""

    def candidate_texts(*paths, **options):
        return [
            [c.text for c in segment.candidates] for segment in read(*paths, **options).segments
        ]

    return candidate_texts


@pytest.fixture
def translate(cli):
    return lambda *more: cli("translate", "-l", "en-de", "--preset", "consensus", *more)
