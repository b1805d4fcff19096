"""No message, traceback or file holds a password or a key."""

import json
import logging
import os
import re
import subprocess
import sys
import traceback
from pathlib import Path
from urllib.parse import quote

import huggingface_hub
import pydantic
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

import ga_mt
from ga_mt.redaction import redacted
from tests.mock_server import completion, error

SECRET = "swordfish"
KEY = f"sk-{SECRET}/0123456789+{SECRET}"
ADDRESSES = [
    f"http://me:{SECRET}@127.0.0.1:9/v1",
    f"http://:{SECRET}@127.0.0.1:9/v1",
    f"http://{SECRET}@127.0.0.1:9/v1",
    f"http://me:{SECRET}/x@127.0.0.1:9/v1",
    f"http://me:12/{SECRET}@127.0.0.1:9/v1",
    f"http://me:{SECRET}#x@127.0.0.1:9/v1",
    f"http://127.0.0.1:9/v1?token={SECRET}",
    f"http://127.0.0.1:9/v1?a=1&code={SECRET}",
    f"me:{SECRET}@127.0.0.1:9",
]


def on_disk():
    return "".join(path.read_text("utf-8") for path in Path().rglob("*") if path.is_file())


def raised_by(call, kind=ga_mt.GaMtError):
    with pytest.raises(kind) as raised:
        call()
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    "flag",
    ["--server", "--llm-server", "--ray", "--sever", "--seed", "--source-format", "--preset"],
)
def test_an_address_in_a_flag(cli, example, flag, address):
    assert SECRET not in cli(*example.command, flag, address, "-o", "out").refusal() + on_disk()


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize("name", ["server", "llm_server", "ray", "sever", "population", "preset"])
def test_an_address_in_python_or_a_file(write, name, address):
    given = {name: address}
    shown = raised_by(lambda: ga_mt.Settings(**given), pydantic.ValidationError)
    shown += raised_by(lambda: ga_mt.load_settings(**given))
    for line in (f'{name} = "{address}"', f"{name} = {address}", f'[{name}]\nurl = "{address}"'):
        shown += raised_by(lambda: ga_mt.load_settings(config=write("c.toml", line)))  # noqa: B023
    assert SECRET not in shown


@pytest.mark.parametrize("words", [["--api-key", SECRET], [f"--bearer={SECRET}"]])
def test_an_unknown_flag_is_named_without_its_value(cli, example, words):
    line = cli(*example.command, *words).refusal()
    assert SECRET not in line and words[0].partition("=")[0] in line


@pytest.mark.parametrize("model", [ADDRESSES[0], ADDRESSES[7], f"command:judge --key {SECRET}"])
def test_a_name_that_would_be_saved_is_refused(cli, example, model):
    score = ["score", "-t", example.reference, "-l", "en-de", "-m", f"bertscore:{model}"]
    for command in (score, [*example.command, "--model", model]):
        line = cli(*command).refusal()
        assert "environment variable" in line and SECRET not in line


JUDGE = """
import json, os, sys
said = " ".join([*sys.argv[1:], os.environ.get("PASS", "")])
if "crash" in sys.argv:
    sys.exit(f"bad arguments: {said}")
print(said if "chat" in sys.argv else '{"higher_is_better": true, "scale": 99, "needs": []}')
sys.stdout.flush()
for line in sys.stdin:
    scores = {"scores": [len(s["translation"]) for s in json.loads(line)["samples"]]}
    print(json.dumps({"error": said} if "refuse" in sys.argv else scores), flush=True)
"""
COMMAND = f"command:{sys.executable} judge.py"
COMMANDS = [
    f"command:env PASS={SECRET} {sys.executable} judge.py",
    f"{COMMAND} --bearer={SECRET}!x",
    f"mine={COMMAND} -H 'Authorization: Bearer {SECRET}'",
]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("flag", ["--held-out", "--fitness", "--trust", "--veto"])
def test_a_commands_arguments_are_nowhere(cli, example, write, flag, command):
    write("judge.py", JUDGE)
    run = [*example.command, flag, command, "--extra-body", f'{{"user": ["{SECRET}"]}}', "-o", "o"]
    outcomes = [cli(*run), cli(*run), cli("report", "o"), cli("merge", "o", "-o", "merged")]
    outcomes.append(cli("export", "o", "--as", "nbest"))
    assert [outcome.status for outcome in outcomes] == [0] * 5
    assert "already holds 5 of 5" in outcomes[1].err
    assert ("mine@" if command.startswith("mine") else "judge.py@") in outcomes[0].err
    for at, setting in ((-5, flag[2:].replace("-", "_")), (-3, "extra_body")):
        changed = list(run)
        changed[at] = run[at].replace(SECRET, f"{SECRET}2")
        outcomes.append(cli(*changed))
        assert f"setting {setting} was" in outcomes[-1].refusal()
    assert SECRET not in repr(outcomes) + on_disk()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("fault", ["crash", "chat", "refuse"])
def test_a_key_that_a_command_quotes(cli, example, write, command, fault):
    write("judge.py", JUDGE)
    outcome = cli(*example.command, "--held-out", f"{command} {fault}", "-o", "out")
    assert outcome.status == 1 and "***" in outcome.err
    assert SECRET not in outcome.err + on_disk()


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--held-out", f"command:nothing --key {SECRET}"),
        ("--held-out", f"command:PASS={SECRET} python judge.py"),
        ("--held-out", f"{COMMAND} --key '{SECRET}"),
        ("--held-out", f"comand:python judge.py --key {SECRET}"),
        ("--held-out", f"PASS={SECRET} python judge.py"),
        ("--fitness", f"comand:python judge.py --key={SECRET}"),
        ("--fitness", f"{COMMAND} --key {SECRET}=0"),
        ("--fitness", f"{COMMAND} --key {SECRET},{COMMAND} --key {SECRET}"),
        ("--mutations", f"{COMMAND} --key {SECRET}"),
        ("--replicas", f"{COMMAND} --key {SECRET}=2"),
        ("--extra-body", f'{{"key": "{SECRET}"'),
        ("--extra-body", f'{{"key": "{SECRET}", "n": 2}}'),
    ],
)
def test_a_refusal_holds_no_key(cli, example, flag, value):
    assert SECRET not in cli(*example.command, flag, value, "-o", "out").refusal() + on_disk()


def test_tuning_writes_hashes_that_the_user_replaces(cli, example, write):
    write("judge.py", JUDGE)
    fields, command = f'{{"user": "{SECRET}"}}', f"{COMMAND} --key {SECRET}"
    tune = ["tune", *example.command[1:], "-r", example.reference, "--trials", 2, "-o", "t.toml"]
    outcome = cli(*tune, "--fitness", f"chrf,{command}", "--extra-body", fields)
    assert outcome.status == 0 and SECRET not in outcome.err + on_disk()
    again = [*example.command, "--config", "t.toml"]
    assert "only a hash" in cli(*again).refusal()
    text = re.sub(r"command:judge.py@sha256:\w+", command, Path("t.toml").read_text("utf-8"))
    write("t.toml", text)
    assert "extra_body" in cli(*again).refusal()
    assert cli(*again, "--extra-body", fields).status == 0


def test_a_tuned_command_without_arguments_stays_usable(cli, example, write):
    write("judge.py", JUDGE)
    tune = ["tune", *example.command[1:], "-r", example.reference, "--trials", 2, "-o", "t.toml"]
    assert cli(*tune, "--fitness", f"mine={COMMAND}").status == 0
    assert "fit:mine=" in cli(*example.command, "--config", "t.toml").err


@pytest.mark.parametrize("status", [200, 400, 401, 500])
@pytest.mark.parametrize(
    "echo", [KEY, KEY[:14] + "...", quote(KEY, safe=""), json.dumps(KEY).replace("/", "\\/")]
)
def test_a_key_that_a_server_echoes(cli, example, server, monkeypatch, status, echo):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.answer = lambda body: error(status, f"bad key {echo}")
    served = ["--server", server.url, "--server-retries", 0, "--model", "m", "-n", 1]
    outcome = cli(*example.command, *served, "-o", "out")
    cli("report", "out")
    settings = ga_mt.Settings(llm_server=server.url, server_retries=0)
    judged = {"sources": ["train"], "settings": settings}
    shown = raised_by(lambda: ga_mt.score(["Zug"], "en-de", ["llm-qe:m"], **judged))
    assert "bad key" in outcome.err and "bad key" in shown
    assert SECRET not in outcome.err + shown + on_disk()


@pytest.mark.parametrize("status", [200, 401, 500])
def test_an_extra_field_that_a_server_echoes(cli, example, server, status):
    server.answer = lambda body: error(status, f"bad field {body.get('auth')}")
    served = ["--server", server.url, "--server-retries", 0, "--model", "m", "-n", 1, "-o", "out"]
    outcome = cli(*example.command, *served, "--extra-body", json.dumps({"auth": {"id": KEY}}))
    assert "bad field" in outcome.err and SECRET not in outcome.err + on_disk()


def test_a_veto_is_named_without_its_arguments(cli, example, write):
    write("judge.py", JUDGE)
    for flag in ("--fitness", "--held-out"):
        said = cli(*example.command, "--veto", COMMANDS[1], flag, COMMANDS[1]).err
        assert "judge.py is" in said and SECRET not in said


def test_a_key_in_a_reply(cli, example, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.answer = lambda body: completion(f"Der Schlüssel {KEY} gilt nicht.")
    served = ["--server", server.url, "--model", "m", "-n", 1, "-r", example.reference]
    assert cli(*example.command, *served, "-o", "out").status == 0
    assert cli("tune", *example.command[1:], *served, "--trials", 1, "-o", "t.toml").status == 0
    assert "Der Schlüssel" in on_disk() and SECRET not in on_disk()


@pytest.mark.parametrize("proxy", [None, "http://me:{secret}@{host}", "http://me:{secret}/@{host}"])
def test_the_hubs_address_and_proxy(server, tmp_path, proxy):
    """The mock answers a GET with an error, which the hub's client quotes with the address."""
    server.listing = 501, {}, ""
    host = f"127.0.0.1:{server.server_port}"
    kept = {k: v for k, v in os.environ.items() if not ("proxy" in k.lower() or "HF_" in k)}
    hub = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://me:{SECRET}@{host}"}
    hub |= {"http_proxy": proxy.format(secret=SECRET, host=host)} if proxy else {}
    program = "import ga_mt; ga_mt.fetch('en-de', settings=ga_mt.Settings(lm='some/model'))"
    done = subprocess.run([sys.executable, "-c", program], env=kept | hub, capture_output=True)
    assert b"out of reach" in done.stderr and SECRET.encode() not in done.stderr


def test_the_hubs_own_warnings(monkeypatch, caplog):
    def retrying(*arguments, **options):
        logging.getLogger("huggingface_hub.utils").warning("retrying HEAD %s", ADDRESSES[0])
        raise requests.Timeout

    monkeypatch.setattr(huggingface_hub, "snapshot_download", retrying)
    raised_by(lambda: ga_mt.fetch("en-de", settings=ga_mt.Settings(lm="some/model")))
    assert "retrying HEAD" in caplog.text and SECRET not in caplog.text


@given(st.text(st.characters(categories=["L", "N", "P", "S"])), st.sampled_from(["me", ""]))
def test_any_password_is_hidden(rest, user):
    message = redacted(f"cannot use 'https://{user}:{SECRET}{rest}{SECRET}@host/v1': no")
    assert message == "cannot use 'https://***@host/v1': no"


def test_ordinary_messages_are_left_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    for text in ("did you mean 'seed'? EMPTY", "/me@lab/a.de: no", "raise --max-tokens 5"):
        assert redacted(text) == text
    command = "command:uvx --from git+https://example.org/judge@v1 judge --key score --max-token 5"
    assert ga_mt.Settings(veto=command).veto == command
