import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import ga_mt  # It sets up MKL, which must come before any use of torch.
from ga_mt.cli.main import main

ROOT = Path(__file__).parents[1]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays in one process, and so does tests/runner: two Rays would starve each other."""
    for item in items:
        file = item.path.relative_to(ROOT)
        group = "runner" if file.is_relative_to("tests/runner") else file.as_posix()
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("t5")` is the folder of a tiny T5, built on first use."""

    @cache
    def build(name):
        from tests import tiny_models

        return getattr(tiny_models, name)(tmp_path_factory.mktemp(name))

    return build


@pytest.fixture(scope="session")
def tiny_comet(tiny, tmp_path_factory):
    built = {}

    def build(kind="RegressionMetric", encoder="xlmr", **options):
        from tests import tiny_models

        key = json.dumps([kind, encoder, options])
        if key not in built:
            built[key] = tiny_models.comet(
                tmp_path_factory.mktemp("comet"), tiny(encoder), kind, **options
            )
        return built[key]

    return build


@dataclass
class Example:
    source: Path = ROOT / "examples" / "source.en"
    reference: Path = ROOT / "examples" / "reference.de"
    systems: tuple = tuple(sorted((ROOT / "examples" / "systems").glob("*.de")))

    @property
    def sources(self):
        return self.source.read_text("utf-8").splitlines()

    @property
    def references(self):
        return [[line] for line in self.reference.read_text("utf-8").splitlines()]

    @property
    def candidates(self):
        columns = [path.read_text("utf-8").splitlines() for path in self.systems]
        return [list(row) for row in zip(*columns, strict=True)]

    @property
    def command(self):
        inputs = ["-s", self.source, "-l", "en-de", "--candidates", *self.systems]
        return ["translate", *map(str, inputs), "--preset", "consensus"]


@pytest.fixture(scope="session")
def example():
    return Example()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def refusal(self, status=2, after_warnings=False):
        """The one line that a refused command printed."""
        assert (self.status, self.out) == (status, "")
        [line] = [s for s in self.err.splitlines() if not (after_warnings and "warning: " in s)]
        return line


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ga_mt.status.QUIET_SECONDS", 3600)  # A busy machine must add no lines.
    monkeypatch.setenv("GA_MT_CACHE", str(tmp_path / "cache"))

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        finally:
            ga_mt.free_models()  # As the end of its process would.
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write_lines(name, *lines):
        path = tmp_path / name
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        return str(path)

    return write_lines


@pytest.fixture
def records():
    def read(folder):
        return [
            json.loads(line) for line in (Path(folder) / "segments.jsonl").read_bytes().splitlines()
        ]

    return read


@pytest.fixture
def load():
    """`load("chrf")` is that metric, for English to German."""
    from ga_mt import load_settings
    from ga_mt.languages import LanguagePair
    from ga_mt.metrics.registry import load_metric, parse_metric
    from ga_mt.model_loader import ModelLoader

    def load_one(name, languages="en-de", loader=None, **options):
        loader = loader or ModelLoader(
            LanguagePair.parse(languages), load_settings("consensus", **options)
        )
        return load_metric(parse_metric(name, loader.settings, loader.languages), loader)

    return load_one


@pytest.fixture
def server(monkeypatch):
    from tests.mock_server import MockServer

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("GA_MT_LLM_API_KEY", raising=False)
    with MockServer() as running:
        yield running
        running.shutdown()
