"""A repeated flag of pairs adds to the earlier ones."""

import pytest

from ga_mt.cli.parser import parse


@pytest.mark.parametrize(
    ("setting", "texts", "expected"),
    [
        ("replace_model", ["a=x,b=y", "c=/z=1"], {"a": "x", "b": "y", "c": "/z=1"}),
        ("fitness", ["chrf=1,ter", "bleu=2", "ter=0"], {"chrf": 1, "bleu": 2}),
        (
            "fitness",
            ["command:a --b=c", "n=command:a=-2"],
            {"command:a --b=c": 1, "n=command:a": -2},
        ),
        ("system_weights", ["a=2", "b c=0.5", "a=3"], {"a": 3, "b c": 0.5}),
        ("system_weights", ["a=2", "none", "b=3"], {"b": 3}),
        ("mutations", ["rewording", "n=python:a.py:f"], {"rewording": 1, "n=python:a.py:f": 1}),
        ("replicas", ["sampler=3", "surprisal=1"], {"sampler": 3, "surprisal": 1}),
        ("replicas", ["python:a.py:f=3", "command:b --key c=2"], {"f": 3, "b": 2}),
        ("gpu_share", ["sampler=0.5", "checker=0.25"], {"sampler": 0.5, "checker": 0.25}),
        ("uniformity_norms", ["en=1:2", "de=3:4"], {"en": (1, 2), "de": (3, 4)}),
        (
            "extra_body",
            ['{"a": {"b": 1}, "c": [1]}', '{"a": {"d": 2}, "c": [2]}'],
            {"a": {"b": 1, "d": 2}, "c": [2]},
        ),
    ],
)
def test_each_flag_adds(example, setting, texts, expected):
    flags = [word for text in texts for word in (f"--{setting.replace('_', '-')}", text)]
    settings = parse([*example.command, *flags]).settings
    assert getattr(settings, setting) == expected
