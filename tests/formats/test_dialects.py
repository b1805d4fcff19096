"""Files as other tools write them."""

import json

import pytest

TRANSLATE = ("translate", "--preset", "consensus", "-l", "en-de")


def chat(*texts, reason="stop"):
    return {"choices": [{"message": {"content": t}, "finish_reason": reason} for t in texts]}


def batch(number, body, status=200):
    response = {"status_code": status, "body": body}
    return {"custom_id": f"request-{number}", "response": response, "error": None}


@pytest.fixture
def combine(cli, write):
    def run(*records):
        source = write("s.en", "Good morning.", "Good night.")
        return cli(*TRANSLATE, "-s", source, "--candidates", write("c", *map(json.dumps, records)))

    return run


MORNING, NIGHT = "Guten Morgen.", "Gute Nacht."
PARTS = [{"type": "output_text", "text": NIGHT}]


@pytest.mark.parametrize(
    "records",
    [
        [chat("Morgen!", MORNING, MORNING), chat(NIGHT)],
        [{"choices": [{"text": f" {MORNING}\n"}]}, {"choices": [{"text": NIGHT}]}],
        [batch(2, chat(NIGHT)), batch(1, chat(MORNING))],
        [batch(1, chat(NIGHT)), batch(0, chat(MORNING)), batch(0, {"error": "busy"}, 429)],
        [
            chat(MORNING),
            {"output": [{"type": "reasoning"}, {"type": "message", "content": PARTS}]},
        ],
    ],
)
def test_replies_of_a_server_are_candidates(combine, records):
    assert combine(*records).out.splitlines() == [MORNING, NIGHT]


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_reply_that_was_cut_off_is_no_candidate(combine, reason):
    outcome = combine(chat(MORNING), chat("Gute", reason=reason))
    assert outcome.out == f"{MORNING}\n\n"
    assert "line 2: left out a reply that was cut off" in outcome.err


def test_many_failed_requests_are_counted_and_not_listed(combine):
    failed = [batch(0, {"error": "busy"}, 429)] * 8
    warned = combine(*failed, batch(0, chat(MORNING)), batch(1, chat(NIGHT))).err
    assert warned.count("the request failed") == 5 and "c: 3 more warnings" in warned


def test_a_batch_with_a_gap_or_unusable_ids_is_refused(combine):
    assert "id 2 is missing" in combine(batch(1, chat("a")), batch(3, chat("b"))).refusal()
    assert "line 1" in combine(batch("x", chat("a")), batch("y", chat("b"))).refusal()


def test_marian_end_mark_is_dropped(cli, write):
    entry = "0 ||| ▁Es ▁regnet . </s> ||| F0= -1.5 WordScores= -0.9 -0.3 -0.2 -0.1 ||| -0.6"
    outcome = cli(*TRANSLATE, "-s", write("s", "It rains."), "--candidates", write("n", entry))
    assert outcome.out == "Es regnet.\n"


def test_fairseq_output_is_detokenised(cli, write):
    log = write(
        "log",
        "S-0\tShe wrote &quot; yes &quot; on the T @-@ shirt .",
        "T-0\tSie schrieb &quot; ja &quot; auf das <<unk>> .",
        "H-0\t-0.4\tSie schrieb &quot; ja &quot; auf das T @-@ Sh@@ irt .",
    )
    outcome = cli(*TRANSLATE, "-s", log)
    assert outcome.out == 'Sie schrieb "ja" auf das T-Shirt.\n'
    assert "the reference of id 0 holds <<unk>>" in outcome.err


def test_a_wmt25_system_that_repeats_the_source_is_joined_by_id(cli, write):
    documents = {"a": ("One.\n\nTwo.", "Eins.\n\nZwei."), "b": ("Three.", "Drei.")}
    sources = [{"doc_id": key, "src_text": s} for key, (s, _) in documents.items()]
    system = [{"doc_id": key, "source": s, "hypothesis": t} for key, (s, t) in documents.items()]
    files = write("s", *map(json.dumps, sources)), write("c", *map(json.dumps, system[::-1]))
    outcome = cli(*TRANSLATE, "-s", files[0], "--candidates", files[1], "--plain-output")
    assert outcome.out.splitlines() == ["Eins.", "Zwei.", "Drei."]


@pytest.mark.parametrize(("depth", "status"), [(200, 0), (100_000, 2)])
def test_endless_nesting_is_refused(cli, write, depth, status):
    record = f'{{"source": "a [", "candidates": ["b"], "x": {"[" * depth}{"]" * depth}}}'
    assert cli(*TRANSLATE, "-s", write("j", record)).status == status
    texts = '<src lang="en"><seg id="1">a</seg></src><hyp system="x"><seg id="1">b</seg></hyp>'
    page = f'<dataset><doc id="d">{texts}</doc>{"<x>" * depth}{"</x>" * depth}</dataset>'
    assert cli(*TRANSLATE, "-s", write("x", page)).status == status


def test_a_bleu_of_zero_for_want_of_4_grams_is_explained(cli, write):
    path = write("t", "Good night")
    outcome = cli("score", "-t", path, "-r", path, "-l", "de-en", "-m", "bleu")
    assert "0.0000" in outcome.out
    assert "4-gram" in outcome.err


def test_ter_warns_of_a_long_text(cli, write):
    path = write("t", " ".join(f"w{at}" for at in range(160)))
    assert (
        "TER can take minutes"
        in cli("score", "-t", path, "-r", path, "-l", "de-it", "-m", "ter").err
    )
