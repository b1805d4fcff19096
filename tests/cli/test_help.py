import os
import re
import shlex
import subprocess
import sys

import pytest

from ga_mt.cli.parser import COMMANDS, parse
from ga_mt.settings import Settings


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_fits_a_screen_and_has_two_examples_that_parse(cli, monkeypatch, command):
    monkeypatch.setattr(os, "isatty", lambda descriptor: False)
    text = cli(command, "--help").out
    assert len(text.splitlines()) <= 30 and max(map(len, text.splitlines())) <= 80
    examples = re.findall(r"ga-mt (.*)", text.partition("examples:")[2].replace("\\\n", ""))
    commands = [parse(shlex.split(words)).command for words in examples]
    assert commands == [command] * 2


@pytest.mark.parametrize("command", [name for name in COMMANDS if name != "surprisal"])
def test_what_is_required_stands_in_the_usage_line(cli, command):
    missing = cli(command).refusal()
    usage = cli(command, "--help").out.splitlines()[0]
    flags = re.findall(r"(?:required:|,) ([^,/;]+)", missing)
    assert flags and all(f" {flag}" in usage for flag in flags)


def test_help_all_has_every_setting_with_the_common_ones_first(cli):
    text = cli("translate", "--help-all").out
    assert all(f"-{name.replace('_', '-')}" in text for name in Settings.model_fields)
    places = [text.index(f"  {flag} ") for flag in ("--candidates", "--preset", "--elite", "--ray")]
    assert places == sorted(places) and "--elite" not in cli("translate", "-h").out


@pytest.mark.parametrize(
    ("words", "guess"),
    [
        ("transalte", "translate"),
        ("translate --langauges en-de", "--languages"),
        ("translate -l en-de --cand=secret", "--candidates"),
        ("translate -l en-de -preset secret", "--preset"),
        ("export run --as completion", "completions"),
    ],
)
def test_a_mistyped_name_gets_a_guess(cli, words, guess):
    line = cli(*words.split()).refusal()
    assert f"did you mean {guess}" in line and "secret" not in line and "***" not in line


def test_a_pipe_needs_no_flag_and_a_terminal_is_not_waited_for(cli, example, monkeypatch):
    command = ["translate", *example.command[3:]]
    piped = example.source.read_bytes()
    done = subprocess.run(
        [sys.executable, "-m", "ga_mt", *command], input=piped, capture_output=True
    )
    assert done.stdout.decode() == cli(*example.command).out
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    assert "no text was piped in" in cli(*command).refusal()
    assert "no text was piped in" in cli("surprisal").refusal()


def test_a_mistyped_ending_gets_a_guess(cli, example):
    assert cli(*example.command, "-o", "out.de").status == 0
    assert "did you mean .parquet?" in cli("export", "out.de", "-o", "best.parqet").refusal()


@pytest.mark.parametrize("name", ["out.cs", "out.pl", "out.ar", "out.text", "out.gz"])
def test_a_short_ending_is_no_mistyped_format(cli, example, name):
    assert cli(*example.command, "-o", name).status == 0
