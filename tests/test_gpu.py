"""Every kind of network gives on a GPU what it gives on the CPU."""

import subprocess
import sys

import pytest

from ga_mt import load_settings
from ga_mt.information.surprisal import surprisal_model
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.translator import Translator
from ga_mt.segment import ScoringContext

pytestmark = pytest.mark.gpu


def loader_on(device, **options):
    return ModelLoader(
        LanguagePair.parse("en-de"), load_settings("consensus", device=device, **options)
    )


@pytest.mark.parametrize(
    ("family", "model"),
    [
        ("embedding", "bert"),
        ("embedding-source", "xlmr"),
        ("bertscore", "bert"),
        ("fluency", "gpt2"),
        ("logprob", "t5"),
        ("logprob", "chat"),
    ],
)
def test_metrics(load, tiny, example, family, model):
    segment = ScoringContext.pseudo(example.sources[0], example.candidates[0])
    on_cpu, on_gpu = (
        load(f"{family}:{tiny(model)}", device=device).bind(segment)(example.candidates[0])
        for device in ("cpu", "cuda")
    )
    assert on_gpu == pytest.approx(on_cpu, abs=1e-3)


@pytest.mark.parametrize("model", ["gpt2", "masked"])
def test_surprisal(tiny, example, model):
    on_cpu, on_gpu = (
        surprisal_model(tiny(model), loader_on(device)).profiles(example.sources[:1])[0]
        for device in ("cpu", "cuda")
    )
    assert on_gpu.bits == pytest.approx(on_cpu.bits, abs=1e-2)


@pytest.mark.parametrize("strategy", ["beam+epsilon", "diverse-beam", "nucleus"])
@pytest.mark.parametrize("model", ["t5", "marian", "nllb", "chat"])
def test_sampling(tiny, example, model, strategy):
    def sample(device, dtype="float32"):
        loader = loader_on(device, strategy=strategy, n=8, dtype=dtype)
        sampler = Translator(tiny(model), loader)
        return sampler.sample([Source(example.sources[0], 1)])[0][0]

    assert [c.text for c in sample("cuda")] == [c.text for c in sample("cpu")]
    assert all(candidate.logprob < 0 for candidate in sample("cuda", "bfloat16"))


@pytest.mark.parametrize("ray", ["off", "local"])
def test_a_whole_run(tiny, tiny_comet, example, records, tmp_path, ray):
    def run(device, ray):
        output = tmp_path / f"{device}.de"
        command = [*example.command, "--model", tiny("t5"), "-o", output, "--device", device]
        command += ["--fitness", f"chrf=1,comet:{tiny_comet()}=0.1", "--ray", ray]
        command += ["--held-out", f"bertscore:{tiny('bert')}"]
        subprocess.run([sys.executable, "-m", "ga_mt", *command], check=True, timeout=240)
        return [record["reranked_fitness"] for record in records(f"{output}.run")]

    assert run("auto", ray) == pytest.approx(run("cpu", "off"), abs=1e-3)
