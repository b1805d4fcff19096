"""Word surprisals against minicons.

GPT-2 on 20 English sentences of WMT21, beside minicons (`pip install minicons`) with its
word-boundary correction. The two define a boundary differently: minicons counts only a token that
starts with a space, while we also count a line break or the end of the text, and correct the first
word. So the table has our code under each definition.

The second table has the two example sentences of Jon (2024), who finds B the less uniform.
"""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from minicons.scorer import IncrementalLMScorer

import ga_mt
from experiments.corpora import Corpus
from experiments.language_models import GPT2, SurprisalModel, language_model
from experiments.reporting import table, write_results
from ga_mt.information.surprisal import LanguageModel
from ga_mt.information.uniformity import MEASURES
from ga_mt.models.compute import Compute

EXAMPLES = {
    "A": "When she got home after a long day at work, she decided to relax by reading her favorite "
    "novel and having a cup of tea.",
    "B": "London’s annual festival was filled with activities, food stands, windsurfing, and "
    "drinks, but the sudden unveiling of a Yetti statue caught everyone’s attention.",
}


def by_minicons(peer: IncrementalLMScorer, text: str) -> list[float]:
    options = {"surprisal": True, "base_two": True, "bow_correction": True, "bos_token": True}
    words: list[float] = []
    for token, bits in peer.token_score([text], **options)[0][1:]:
        if token.startswith("Ġ") or not words:
            words.append(0.0)
        words[-1] += bits
    return words


def with_minicons_boundaries() -> LanguageModel:
    model = LanguageModel(GPT2, Compute("cpu"))
    spaced = [at for piece, at in model.model.tokenizer.get_vocab().items() if piece[0] == "Ġ"]
    model._classes[:, 0], model._classes[:, 1] = 0, 1
    model._classes[spaced, 0] = 1
    return model


def differences(
    label: str, model: SurprisalModel, sentences: list[str], expected: list[list[float]]
) -> Iterator[tuple[object, ...]]:
    pairs = zip(model.profiles(sentences), expected, strict=True)
    gaps = [np.abs(np.array(profile.bits) - bits) for profile, bits in pairs]
    for name, part in {"first": slice(1), "inner": slice(1, -1), "last": slice(-1, None)}.items():
        pooled = np.concatenate([gap[part] for gap in gaps])
        yield label, name, len(pooled), float(np.median(pooled)), pooled.max()


def measure(arguments: Namespace) -> None:
    sentences = Corpus.open(arguments.data, "wmt21-en-de", 20).sources
    model, peer = language_model(GPT2), IncrementalLMScorer(GPT2)
    expected = [by_minicons(peer, text) for text in sentences]
    agreement = [*differences("minicons's", with_minicons_boundaries(), sentences, expected)]
    agreement += differences("ours", model, sentences, expected)
    read = ga_mt.surprisal(list(EXAMPLES.values()), settings=ga_mt.load_settings(lm=GPT2)).records
    examples = [(name, *row["measures"].values()) for name, row in zip(EXAMPLES, read, strict=True)]
    write_results(
        __file__,
        __doc__,
        table(
            ["boundaries", "word", "count", "median difference in bits", "largest"], agreement, 4
        ),
        table(["sentence", *MEASURES], examples),
    )
