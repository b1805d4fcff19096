import json
import subprocess
import sys
from pathlib import Path

import pytest

from metrics import serving

FOLDER = Path(serving.__file__).parent
NOISY = """
import os, sys, serving

class Length:
    declaration = {"scale": 1}

    def __init__(self, options):
        print("from Python")
        os.write(1, b"from C")

    def encode(self, sample):
        return serving.Row([0] * len(sample["translation"]), sample["translation"] == "long")

    def score(self, rows):
        return [len(row.ids) for row in rows]

sys.exit(serving.serve(Length, serving.shared_options("", "length").parse_args()))
"""


def run(*arguments, lines=""):
    # -S and -E hide every installed package, ga-mt included.
    command = [sys.executable, "-S", "-E", *arguments]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, cwd=FOLDER)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_only_answers_reach_standard_output():
    request = json.dumps({"samples": [{"translation": text} for text in ("a", "long", "", "ab")]})
    reply = {"scores": [1, 4, 0, 2], "truncated": [False, True, False, False]}
    outcome = run("-c", NOISY, "--batch-tokens", "4", lines=f"{request}\n" * 2)
    assert outcome == (0, [{"scale": 1}, reply, reply])


def test_a_bad_request_is_reported():
    status, [_, reply] = run("-c", NOISY, lines="{}\n")
    assert (status, reply) == (1, {"error": "cannot score: KeyError: 'samples'"})


@pytest.mark.parametrize("script", ["metricx.py", "bleurt.py"])
def test_a_missing_library_is_reported(script):
    status, [reply] = run(script)
    assert status == 1
    assert "No module named 'torch'" in reply["error"]


def test_batches_keep_to_the_token_budget():
    assert list(serving.batches_by_length([2, 30, 5, 3, 4, 3], 10)) == [[1], [2, 4], [3, 5, 0]]
