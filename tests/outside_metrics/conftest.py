import shlex
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "metrics"


@pytest.fixture
def plugin():
    """`plugin("bleurt", "--model", folder)` is the name that ga-mt takes for that script."""

    def name(script, *arguments):
        words = [sys.executable, SCRIPTS / f"{script}.py", "--device", "cpu", *arguments]
        return "command:" + shlex.join(map(str, words))

    return name
