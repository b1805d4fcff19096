"""Against `transformers serve`, which always streams, ignores `n`, and is greedy."""

import os
import socket
import subprocess
import sys

import pytest

import ga_mt
from ga_mt.models.hub import find_transformer
from tests.cli.test_presets import unless_refused
from tests.runner.conftest import wait_until

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def served():
    pytest.importorskip("transformers.commands", reason="this is the server of transformers 4")
    folder = str(unless_refused(lambda: find_transformer(MODEL)).folder)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.commands.transformers_cli", "serve"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu"]
    process = subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"})

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_listening)
        yield {"server": f"http://127.0.0.1:{port}", "model": folder}
    finally:
        process.kill()
        process.wait()


@pytest.mark.hub
def test_candidates_from_a_real_server(served, tmp_path):
    settings = ga_mt.Settings(**served, n=2, max_tokens=40, temperature=0, server_requests=1)
    run = ga_mt.translate(["La maison est petite."], "fr-en", settings=settings, run_dir=tmp_path)
    [result] = run.results
    assert "house" in result.output and not result.failed
    assert any("are the same" in warning for warning in result.warnings)
    assert (tmp_path / "replies.jsonl").read_text().count('"replies"') == 2
