"""A strict server, moderated sentences, and keys that must stay where they belong."""

import hashlib
import json
from pathlib import Path

import pytest

import ga_mt
from tests.mock_server import (
    DROPPED,
    MockServer,
    completion,
    error,
    numbered,
    prompt_of,
    stream,
    strict,
)
from tests.sampling.test_served import SOURCES, sample

REFUSAL = {"message": {"content": "I cannot.", "refusal": "I cannot."}, "finish_reason": "stop"}
FAULTS = {
    "400": error(400, "Flagged: 'The seed and the temperature'", code="content_filter"),
    "403": error(403, "Your input was flagged."),
    "500": error(500),
    "dropped": DROPPED,
    "filtered": completion("Der Zug", finish="content_filter"),
    "cut off": completion("Der Zug", finish="length"),
    "refused": (200, {}, json.dumps({"choices": [REFUSAL]})),
    "no choices": (200, {}, '{"choices": []}'),
    "only reasoning": completion("<think>Hm.</think>"),
}


@pytest.fixture
def other():
    with MockServer() as running:
        yield running
        running.shutdown()


@pytest.fixture
def translate(cli, write, server):
    def run(sources, *options):
        command = ["translate", "-s", write("source", *sources), "-l", "en-de", "-o", "out"]
        command += ["--preset", "consensus", "--generations", 0, "--server-retries", 0]
        command += ["--fitness", "chrf"]
        return cli(*command, "--server", server.url, "--model", "m", "-n", 1, *options)

    return run


def moderating(fault, answer=numbered):
    return lambda body: fault if "banned" in prompt_of(body) else answer(body)


def asked(server, word):
    return sum(word in prompt_of(body) for body in server.bodies)


def stopped(outcome):
    assert outcome.status == 1 and "segments failed" not in outcome.err
    return outcome.err.splitlines()[-1]


def refused_fields():
    found = json.loads(Path("out.run/run.json").read_bytes())["refused_fields"]
    return {entry["field"]: entry["sent_as"] for entry in found}


@pytest.mark.parametrize("fault", FAULTS)
def test_segments_fail_alone_and_only_they_are_tried_again(translate, server, records, fault):
    sources = [*(f"The banned train {n}." for n in range(11)), "A good one."]
    server.answer = moderating(FAULTS[fault])
    for _ in range(2):  # The second time, nothing that is asked for succeeds.
        outcome = translate(sources)
        assert outcome.status == 1 and "11 of 12 segments failed" in outcome.err
    assert [bool(record["failed"]) for record in records("out.run")] == [True] * 11 + [False]
    assert list(map(bool, Path("out").read_text("utf-8").splitlines())) == [False] * 11 + [True]
    assert not refused_fields()

    server.answer = numbered
    server.bodies.clear()
    assert translate(sources).status == 0
    assert len(server.bodies) == asked(server, "banned") == 11
    assert all(Path("out").read_text("utf-8").splitlines())


@pytest.mark.parametrize(("fault", "requests"), [("403", 1), ("filtered", 2), ("dropped", 2)])
def test_a_moderated_sentence_is_not_paid_for_at_every_try(translate, server, fault, requests):
    server.answer = moderating(FAULTS[fault])
    assert translate(["Good.", "A banned one.", "Fine."]).status == 1
    assert asked(server, "banned") == requests


@pytest.mark.parametrize("fault", ["403", "filtered"])
def test_a_moderated_judge_costs_no_translation(translate, server, other, write, fault):
    sources = [*(f"The banned train {n}." for n in range(11)), "A good one."]
    other.answer = moderating(FAULTS[fault], lambda body: completion("Score: 50"))
    judged = ["--llm-server", other.url, "--held-out", "llm-qe:j", "-r", write("ref", *sources)]
    assert "11 of 12 segments failed" in translate(sources, *judged).err
    assert all(Path("out").read_text("utf-8").splitlines())
    other.answer = lambda body: completion("Score: 50")
    assert translate(sources, *judged).status == 0 and len(server.bodies) == 12


@pytest.mark.parametrize(
    "answer",
    [error(401), error(403), error(400, "API key not valid"), DROPPED, (200, {}, "<html>")],
    ids=["401", "403", "400", "dropped", "a web page"],
)
def test_a_wrong_key_or_address_stops_at_once(translate, server, records, answer):
    server.answer = lambda body: answer
    assert "OPENAI_API_KEY" in stopped(translate(SOURCES, "--server-requests", 1))
    assert asked(server, "train") <= 2 and not records("out.run")


def test_a_key_that_is_revoked_stops_the_run(translate, server):
    server.answer = lambda body: numbered(body) if len(server.bodies) < 3 else error(403)
    assert "OPENAI_API_KEY" in stopped(translate(SOURCES, "--server-requests", 1))
    assert len(server.bodies) == 4


def test_a_server_that_stays_overloaded_stops_the_run(translate, server):
    server.answer = lambda body: error(503, "busy")
    assert "busy" in stopped(translate(SOURCES))


def test_refused_fields_are_said_once_and_recorded(translate, server):
    server.answer = strict(moderating(FAULTS["400"]))
    outcome = translate(["A banned one.", *SOURCES], "--max-tokens", 50, "--replies", "elsewhere")
    assert "1 of 13 segments failed" in outcome.err
    dropped = dict.fromkeys(["top_p", "top_k", "min_p", "repetition_penalty"])
    assert refused_fields() == dropped | {"max_tokens": "max_completion_tokens"}
    assert all(outcome.err.count(name) == 1 for name in refused_fields())
    good = [body for body in server.bodies if "train" in prompt_of(body) and "top_p" not in body]
    assert {(body["max_completion_tokens"], body["temperature"]) for body in good} == {(50, 1)}


@pytest.mark.parametrize(
    ("field", "complaint", "left"),
    [
        ("seed", 'Invalid JSON payload received.\nUnknown name "seed"', {"n", "top_k", "top_p"}),
        ("top_k", "top_k: Extra inputs are not permitted; input: {body}", {"n", "seed", "top_p"}),
        ("min_p", "Bad request", {"seed", "top_p"}),
    ],
    ids=["named", "quoted among the others", "unnamed"],
)
def test_only_what_is_refused_is_dropped(server, field, complaint, left):
    server.answer = lambda body: (
        error(422, complaint.format(body=body)) if field in body else numbered({"seed": 0} | body)
    )
    assert len(sample(server)[0]) == 3
    assert server.bodies[-1].keys() & {"n", "seed", "top_k", "top_p"} == left


def test_a_judge_that_takes_no_temperature(server):
    server.answer = strict(lambda body: completion("Score: 70"))
    given = {"sources": ["Train."], "settings": ga_mt.Settings(llm_server=server.url)}
    assert ga_mt.score(["Zug."], "en-de", ["llm-qe:j"], **given)["llm-qe:j"].score == 70


def test_extra_fields(translate, server):
    fields = {"chat_template_kwargs": {"enable_thinking": False}, "top_k": 0}
    assert translate(["One."]).status == 0
    assert "extra_body" in translate(["One."], "--extra-body", json.dumps(fields)).refusal()
    assert translate(["One."], "--extra-body", json.dumps(fields), "--overwrite").status == 0
    assert fields.items() <= server.bodies[1].items()
    for bad in ("top_k=0", "[1]", '{"stop": null}', '{"model": "other"}'):
        assert "extra_body cannot be" in translate(["One."], "--extra-body", bad).refusal()


def test_nuls_and_lone_surrogates_are_dropped(translate, server):
    server.answer = lambda body: completion("Der\0 Zug\ud83d fährt\udc00 😀.")
    assert translate(["The train leaves 😀."]).status == 0
    assert Path("out").read_text("utf-8") == "Der Zug fährt 😀.\n"
    _, headers, events = stream("Zug AB")
    split = events.replace('"A"', r'"\ud83d"').replace('"B"', r'"\ude00"')
    server.answer = lambda body: (200, headers, split)
    assert sample(server, n=1) == [["Zug 😀"]]


@pytest.mark.parametrize("own", [None, "sk-judge"])
def test_each_key_goes_to_one_origin(translate, server, other, write, monkeypatch, own):
    secrets = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY")
    for name in secrets:
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: private")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-sampler")
    monkeypatch.setenv("GA_MT_LLM_API_KEY", own or "")
    other.answer = lambda body: completion("Score: 50")
    judged = ["--llm-server", other.url, "--held-out", "llm-qe:m", "-r", write("ref", "Eins.")]
    assert translate(["One."], *judged).status == 0
    assert {h["Authorization"] for h in server.headers} == {"Bearer sk-sampler"}
    assert {h["Authorization"] for h in other.headers} == {own and f"Bearer {own}"}
    assert "private" not in "".join(map(str, server.headers + other.headers))
    other.answer = lambda body: error(401)
    assert "check GA_MT_LLM_API_KEY" in stopped(translate(["Two."], *judged, "--overwrite"))


@pytest.mark.parametrize("path", [None, "/other/v1"])
def test_one_origin_needs_one_key(server, monkeypatch, path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-one")
    server.answer = lambda body: completion("Score: 50")
    settings = ga_mt.Settings(llm_server=server.url, server=path and server.url[:-3] + path)
    ga_mt.score(["Zug."], "en-de", ["llm-qe:j"], sources=["Train."], settings=settings)
    assert server.headers[0]["Authorization"] == "Bearer sk-one"


def test_replies_are_reused_only_for_one_address_and_model(server, other, tmp_path):
    kept = {"replies": tmp_path / "replies"}
    for options in ({}, {}, {"model": "another"}):
        sample(server, **kept, **options)
    sample(other, **kept)
    assert (len(server.bodies), len(other.bodies)) == (2, 1)


def test_the_last_releases_replies_are_kept_and_not_used(server, tmp_path):
    settings = ga_mt.Settings(
        llm_server=server.url, llm_qe_prompt="{source}{translation}", replies=tmp_path / "replies"
    )
    request = ["j", [{"role": "user", "content": '"A""B"'}]]
    key = hashlib.sha256(json.dumps(request).encode()).hexdigest()
    (tmp_path / "replies").write_text(old := json.dumps({"key": key, "replies": [["10", False]]}))
    server.answer = lambda body: completion("Score: 50")
    found = ga_mt.score(["B"], "en-de", ["llm-qe:j"], sources=["A"], settings=settings)
    assert found["llm-qe:j"].score == 50 and server.bodies[0]["messages"] == request[1]
    assert (tmp_path / "replies").read_text().splitlines()[0] == old


def test_the_last_releases_run_is_refused_only_if_unfinished(translate, server):
    translate(SOURCES[:2])
    manifest = json.loads((path := Path("out.run/run.json")).read_bytes())
    del manifest["settings"]["extra_body"]
    path.write_text(json.dumps(manifest | {"format_version": 2, "ga_mt_version": "0.2.0"}))
    assert translate(SOURCES[:2]).status == 0 and len(server.bodies) == 2
    first = (path := Path("out.run/segments.jsonl")).read_bytes().splitlines(keepends=True)[0]
    path.write_bytes(first)
    assert "0.2.0 began it" in translate(SOURCES[:2]).refusal() and path.read_bytes() == first
