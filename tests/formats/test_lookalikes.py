import json

import pytest


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda sources, rows: [row[n] for n in range(3) for row in rows], "one after another"),
        (lambda sources, rows: map(json.dumps, rows), "each line is a JSON list"),
        (lambda sources, rows: (f"{s}\t{r[0]}" for s, r in zip(sources, rows, strict=True)), "cut"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(cli, example, write, shape, message):
    path = write("candidates", *shape(example.sources, example.candidates))
    command = ["translate", "-s", example.source, "-l", "en-de", "--preset", "consensus"]
    assert message in cli(*command, "--candidates", path).refusal()
