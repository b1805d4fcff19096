import asyncio

from hypothesis import given
from hypothesis import strategies as st

from ga_mt.adversarial.shrinking import edited_words, shrink


def shrunk(original, text, is_success):
    async def successes_among(texts):
        return list(filter(is_success, texts))

    return asyncio.run(shrink(original, text, successes_among))


def test_only_the_edits_that_matter_stay():
    original, salad = "a b c d e f g h i j.", "Q a X c Y e Z Z h W V"
    assert shrunk(original, salad, lambda t: "X" in t and "W" in t) == "a X c d e f g h W j."


def test_edits_that_only_work_together_are_dropped_together():
    def is_success(text):
        return "X" in text and ("Y" in text) == ("Z" in text)

    assert shrunk("a b c", "X Y Z", is_success) == "X b c"


sentences = st.lists(st.sampled_from(["a", "b", "c,", "X"]), min_size=1, max_size=9).map(" ".join)


@given(sentences.filter(lambda text: "X" not in text), sentences.filter(lambda text: "X" in text))
def test_one_edit_is_found_if_one_is_enough(original, text):
    result = shrunk(original, text, lambda text: "X" in text)
    assert "X" in result
    assert edited_words(original, result) == 1
