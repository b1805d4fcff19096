"""Run ga-mt without an operator that has no setting. Arguments: OPERATOR, then ga-mt's."""

import sys
from unittest import mock

from ga_mt.cli.main import main

PATCHES = {
    "span swaps": ("AlignedOperators._swap_span", lambda self, words: words),
    "runs of spans": ("_RUN_CHANCE", 0),
    "word edits": ("_WORD_EDIT_CHANCE", 0),
}

if __name__ == "__main__":
    name, replacement = PATCHES[sys.argv[1]]
    with mock.patch(f"ga_mt.search.aligned.{name}", replacement):
        sys.exit(main(sys.argv[2:]))
