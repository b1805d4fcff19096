import pytest

from ga_mt.text.protected import protected_spans
from ga_mt.text.words import splice, split_words


@pytest.mark.parametrize(
    ("kind", "span"),
    [
        ("url", "https://a.example/x_(y)?z=1&b=%20#top"),
        ("url", "www.a.example/b"),
        ("url", "shop.example.com/pricing"),
        ("url", "Example.co.uk/a?b=1"),
        ("url", "t.co/Ab3"),
        ("email", "eva.k+mt@a.example"),
        ("handle", "@eva7"),
        ("handle", "@eva@social.example"),
        ("tag", '<a href="b c">'),
        ("tag", "</b>"),
        *[("placeholder", p) for p in ("{0}", "{{ user }}", "${HOME}", "%1$s", "%d", "#NAME#")],
        ("number", "1\u00a0000,50"),
        ("number", "12:30"),
    ],
)
@pytest.mark.parametrize("frame", ["Viz {}, ano.", "(„{}“).", "请看{}。好"])
def test_a_span_is_found_whole_and_is_one_gene(kind, span, frame):
    text = frame.replace("{}", span)
    assert [(s.kind, text[s.start : s.end]) for s in protected_spans(text)] == [(kind, span)]
    assert span in [word.strip() for word in split_words(text)]


@pytest.mark.parametrize(
    "text", ["a < b and c > d", "Kolleg@s", "a % sign", "sq.ft/month", "Node.js/React", "and/or"]
)
def test_prose_is_not_protected(text):
    assert not protected_spans(text)


def test_spellings_of_a_number():
    def keys(text):
        return [span.key for span in protected_spans(text)]

    assert keys("1,000.50 or 1.000,5 or 1 000,50 or １０００.5") == ["1000.5"] * 4
    assert keys("1.5 or 15 or 0.125 or 10:00") == ["1.5", "15", "0.125", "10"]


def test_changing_one_word_leaves_every_other_byte():
    words = split_words("„Ano,“ řekl @eva7 na https://a.example/x?y=1.")
    assert (
        "".join(splice(words, 4, 5, "pravil")) == "„Ano,“ pravil @eva7 na https://a.example/x?y=1."
    )
    assert "".join(splice(words, 1, 2, "Ne")) == "„Ne,“ řekl @eva7 na https://a.example/x?y=1."


def test_thai_is_cut_between_clusters():
    assert split_words("เขาดื่มน้ำ") == ("เขา", "ดื่", "ม", "น้ำ")
