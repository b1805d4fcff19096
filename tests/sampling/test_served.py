import json
import socket
import subprocess
import sys
import threading
import time

import pytest

import ga_mt
from ga_mt.cli.main import main
from tests.mock_server import MockServer, completion, error, numbered, prompt_of, stream

SOURCES = [f"The train number {number} leaves." for number in range(12)]


def settings(server, **options):
    return ga_mt.Settings(**{"server": server.url, "model": "llm", "n": 3, **options})


def sample(server, sources=SOURCES[:1], run_dir=None, **options):
    rows = ga_mt.sample(sources, "en-de", settings=settings(server, **options), run_dir=run_dir)
    return [[candidate.text for candidate in row] for row in rows]


def in_turn(*answers):
    waiting = iter(answers)
    return lambda body: next(waiting, None) or numbered(body)


def test_settings_reach_the_server_and_unused_cut_offs_are_neutral(server):
    sample(server, temperature=0.7, top_p=0.9, min_p=0.05, prompt="To {target_language}: {source}")
    sample(server, strategy="ancestral")
    first, second = server.bodies
    assert prompt_of(first) == f"To German: {SOURCES[0]}"
    assert [first[name] for name in ("temperature", "top_p", "min_p", "n")] == [0.7, 0.9, 0.05, 3]
    assert [second[name] for name in ("top_p", "top_k", "min_p")] == [1, -1, 0]
    assert second["repetition_penalty"] == 1 and "max_tokens" not in second
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize(
    "answer",
    [
        lambda body: numbered(body | {"n": 1}),
        lambda body: error(400, "n must be 1") if "n" in body else numbered(body),
        lambda body: stream(f"Der Zug\u2028{body['seed']} fährt."),
    ],
    ids=["ignores n", "refuses n", "always streams"],
)
def test_a_server_that_gives_one_reply_at_a_time(server, answer):
    server.answer = answer
    [texts] = sample(server)
    assert len(set(texts)) == 3 and all(text.endswith(" fährt.") for text in texts)


def test_it_backs_off_on_429_and_5xx(server):
    server.answer = in_turn(error(429), error(503), error(500))
    assert len(sample(server)[0]) == 3 and len(server.bodies) == 4


def test_a_time_out_is_tried_again_and_then_named(server):
    server.answer = lambda body: time.sleep(2 * (len(server.bodies) == 1)) or numbered(body)
    assert len(sample(server, server_timeout=0.5)[0]) == 3
    server.answer = lambda body: time.sleep(1) or numbered(body)
    with pytest.raises(ga_mt.GaMtError, match="--server-timeout"):
        sample(server, server_timeout=0.05, server_retries=0)


def test_empty_and_cut_replies_are_drawn_again(server):
    server.answer = in_turn(completion("", None), completion("Der", finish="length"))
    assert [text[-6:] for text in sample(server)[0]] == ["fährt."] * 3


def test_samples_that_are_all_the_same_get_a_warning(server, caplog):
    server.answer = lambda body: completion("Zug")
    assert sample(server) == [["Zug"] * 3] and "are the same" in caplog.text


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (completion(""), "was empty"),
        (completion("Der", finish="length"), "--max-tokens"),
        ((200, {}, "<html>"), "no chat completion"),
        (error(404), "check the URL"),
        (error(400, "too long"), "too long"),
    ],
)
def test_failures_are_named(server, answer, message):
    server.answer = lambda body: answer
    with pytest.raises(ga_mt.GaMtError, match=message):
        sample(server, SOURCES, n=1)


def test_a_server_that_is_down_stops_the_run():
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(ga_mt.GaMtError, match="cannot be reached"):
        ga_mt.sample(
            SOURCES, "en-de", settings=ga_mt.Settings(server=url, model="m", server_retries=0)
        )


def test_only_the_given_address_is_contacted(server, monkeypatch):
    with MockServer() as other:
        for variable in ("HTTP_PROXY", "http_proxy", "OPENAI_BASE_URL"):
            monkeypatch.setenv(variable, other.url)
        server.answer = lambda body: (307, {"Location": f"{other.url}/chat/completions"}, "")
        with pytest.raises(ga_mt.GaMtError, match="HTTP 307"):
            sample(server)
        other.shutdown()
    assert server.bodies and not other.bodies


def test_the_key_is_sent_and_never_shown(server, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    server.answer = lambda body: (
        error(400, "sk-secret") if "3" in prompt_of(body) else numbered(body)
    )
    with pytest.raises(ga_mt.GaMtError) as raised:
        sample(server, SOURCES, tmp_path)
    assert server.headers[0]["Authorization"] == "Bearer sk-secret"
    assert "secret" not in str(raised.value) + "".join(p.read_text() for p in tmp_path.iterdir())
    with pytest.raises(ga_mt.InputError) as raised:
        ga_mt.load_settings(server="http://me:secret@127.0.0.1/v1")
    assert "secret" not in str(raised.value)


def test_requests_overlap_up_to_the_bound(server):
    running, most, together = [], [], threading.Barrier(3, timeout=30)

    def answer(body):
        running.append(None)
        together.wait()
        most.append(len(running))
        running.pop()
        return numbered(body)

    server.answer = answer
    sample(server, SOURCES, server_requests=3)
    assert max(most) == 3


def test_a_second_search_pays_nothing(server, tmp_path):
    def translate(folder, **options):
        chosen = settings(server, **options)
        return ga_mt.translate(SOURCES, "en-de", settings=chosen, run_dir=folder, overwrite=True)

    translate(tmp_path / "a")
    translate(tmp_path / "a", generations=0)
    translate(tmp_path / "b", replies=tmp_path / "a" / "replies.jsonl", population=8)
    assert len(server.bodies) == len(SOURCES)


def test_a_killed_run_repeats_no_answered_request(server, tmp_path):
    (tmp_path / "source").write_text("\n".join(SOURCES))
    command = ["sample", "-s", str(tmp_path / "source"), "-l", "en-de", "-o", str(tmp_path / "out")]
    command += ["--server", server.url, "--model", "m", "-n", "3", "--server-requests", "1"]

    def answer(body):
        if len(server.bodies) == 17:
            process.kill()
        return numbered(body | {"n": 1})

    server.answer = answer
    process = subprocess.Popen([sys.executable, "-m", "ga_mt", *command])
    assert process.wait(120) < 0
    with (tmp_path / "out.run" / "replies.jsonl").open("a") as file:
        file.write('{"key": "torn')
    assert main(command) == 0
    asked = [(prompt_of(body), body["seed"]) for body in server.bodies]
    assert asked[16] == asked[17] and len(set(asked)) == len(asked) - 1 == 3 * len(SOURCES)


def test_a_segment_sees_the_earlier_sources_of_its_document(server):
    sources = ["One {source}.", "Two.", "Three.", "Four."]
    chosen = settings(server, server_requests=1, context_segments=1)
    ga_mt.translate(sources, "en-de", settings=chosen, documents=["a", "a", "a", "b"])
    seen = [[text for text in sources if text in prompt_of(body)] for body in server.bodies]
    assert seen == [sources[:1], sources[:2], sources[1:3], sources[3:]]


def test_document_ids_come_from_the_format_or_a_file(server, tmp_path, capsys):
    record = {"doc_id": "d", "src_lang": "en", "tgt_lang": "de_DE", "src_text": "One.\n\nTwo."}
    (tmp_path / "wmt.jsonl").write_text(json.dumps(record))
    (tmp_path / "plain").write_text("One.\nTwo.\n")
    (tmp_path / "ids").write_text("news\td\nnews\td\n")
    command = ["sample", "-l", "en-de", "--server", server.url, "--model", "m", "--documents"]
    assert main([*command, "-s", str(tmp_path / "wmt.jsonl")]) == 0
    assert main([*command, str(tmp_path / "ids"), "-s", str(tmp_path / "plain")]) == 0
    assert sum("<context>\nOne.\n" in prompt_of(body) for body in server.bodies) == 2
    assert main([*command[:-1], "-s", str(tmp_path / "wmt.jsonl")]) == 0
    assert sum("<context>" in prompt_of(body) for body in server.bodies) == 2
    assert main([*command, "-s", str(tmp_path / "plain")]) == 2
    assert "has no document ids" in capsys.readouterr().err


def test_a_local_chat_model_sees_context_and_an_encoder_decoder_is_refused(tiny):
    def second(model, ids):
        chosen = ga_mt.Settings(model=tiny(model), n=2)
        return ga_mt.sample(SOURCES[:2], "en-de", settings=chosen, documents=ids)[1]

    assert second("chat", ["a", "a"]) != second("chat", ["a", "b"]) == second("chat", None)
    with pytest.raises(ga_mt.InputError, match="chat or served"):
        second("marian", ["a", "a"])
