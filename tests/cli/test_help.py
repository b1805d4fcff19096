import shlex

import pytest

from ga_mt.cli.parser import COMMANDS, build_parser


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_the_help_ends_with_an_example_that_parses(cli, command):
    example = cli(command.name, "--help").out.partition("example:\n")[2]
    program, *words = shlex.split(example.replace("\\\n", ""))
    assert (program, build_parser().parse_args(words).command) == ("ga-mt", command.name)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_what_is_required_stands_in_the_usage_line(cli, command):
    missing = cli(command.name).refusal().partition("required: ")[2].partition(";")[0]
    usage = cli(command.name, "--help").out.splitlines()[0]
    assert missing
    assert all(f" {flag.partition('/')[0]} " in usage for flag in missing.split(", "))


def test_common_flags_come_first(cli):
    text = cli("translate", "--help").out
    places = [text.index(f"  {flag} ") for flag in ("--candidates", "--preset", "--elite", "--ray")]
    assert places == sorted(places)
