"""No message, traceback or file holds a password or a key."""

import json
import logging
import os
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


@pytest.mark.parametrize("argument", [ADDRESSES[0], ADDRESSES[6], f"--api-key {SECRET}"])
def test_a_name_that_would_be_saved_is_refused(cli, example, argument):
    metric = f"command:{sys.executable} judge.py {argument}"
    score = ["score", "-t", example.reference, "-l", "en-de", "-m"]
    for command in (score, *([*example.command, flag] for flag in ("--held-out", "--model"))):
        line = cli(*command, metric).refusal()
        assert "environment variable" in line and SECRET not in line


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
