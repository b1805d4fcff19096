"""BLEU, equal to sacrebleu's; sentence scores use the effective n-gram order."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np
import sacrebleu

from ga_mt.compiling import compiled
from ga_mt.languages import Language
from ga_mt.metrics.base import CorpusMetric, Scores, Traits
from ga_mt.metrics.ngrams import Counts, Ints, NgramTrie, Vocabulary
from ga_mt.segment import ScoringContext
from ga_mt.text.chunks import ChunkCache

_ORDER = 4
_HAN = re.compile("([\u4e00-\u9fa5]+)")
_TOKENISERS = {"zh": "zh", "yue": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}


class _References:
    def __init__(self, context: ScoringContext, tokenise: Callable[[str], Sequence[str]]) -> None:
        self._tokenise = tokenise
        self._vocabulary = Vocabulary()
        self._weights = np.array(context.weights) if context.weights else None
        packed = self._vocabulary.pack([tokenise(reference) for reference in context.references])
        self._lengths = packed.lengths
        self._trie = NgramTrie(packed, _ORDER, merged=self._weights is None)

    def compare(self, texts: Sequence[str]) -> tuple[Counts, Ints, Ints]:
        """The matches, the texts' lengths, and the lengths that each text is held to."""
        packed = self._vocabulary.pack([self._tokenise(text) for text in texts])
        lengths = packed.lengths
        if self._weights is None:
            ascending = np.sort(self._lengths)
            wanted = ascending[np.abs(ascending - lengths[:, None]).argmin(axis=1)][:, None]
        else:
            wanted = self._lengths[None].repeat(len(texts), axis=0)
        return self._trie.matches(packed), lengths, wanted

    def score(self, texts: Sequence[str]) -> Scores:
        pairs: Scores = _sentence_scores(*self.compare(texts))
        return pairs[:, 0] if self._weights is None else (pairs * self._weights).sum(axis=1)


class Bleu(CorpusMetric):
    def __init__(self, language: Language) -> None:
        self._kind = _TOKENISERS.get(language.code, "13a" if language.uses_spaces else "char")
        self._peer = sacrebleu.BLEU(tokenize=self._kind)
        self._tokeniser = tokeniser = self._peer.tokenizer
        self._chunks = ChunkCache(lambda chunk: tokeniser(chunk).split())
        self.traits = Traits(f"BLEU/{tokeniser.signature()}", needs_references=True, scale=100)

    def _tokenise(self, text: str) -> list[str]:
        # 13a never looks across a space, and a search repeats the same few words.
        if self._kind == "13a" and "\n" not in text:
            return self._chunks.found_in(text.split())
        if self._kind == "zh":
            return self._tokenise_chinese(text.strip())
        return list(self._tokeniser(text.rstrip()).split())

    def _tokenise_chinese(self, text: str) -> list[str]:
        """sacrebleu's is slow, and quadratic. It is needed only between the Chinese characters,
        where it must see that some stand on either side."""
        pieces, tokens = _HAN.split(text), list[str]()
        for at, piece in enumerate(pieces):
            if at % 2:
                tokens += piece
            elif piece:
                before, after = at > 0, at < len(pieces) - 1
                found = self._chunks["中" * before + piece + "中" * after]
                tokens += found[before : len(found) - after]
        return tokens

    def prepare(self, context: ScoringContext) -> _References:
        return _References(context, self._tokenise)

    def statistics(self, texts: Sequence[str], references: Sequence[str]) -> Scores:
        prepared = self.prepare(ScoringContext("", tuple(references)))
        matches, lengths, wanted = prepared.compare(texts)
        totals = np.maximum(lengths[:, None] - np.arange(_ORDER), 0)
        return np.hstack([matches[:, :, 0], totals, wanted]).astype(np.float64)

    def corpus_score(self, totals: Scores) -> float:
        counts = [int(count) for count in totals]
        correct, offered = counts[:_ORDER], counts[_ORDER:-1]
        return sacrebleu.BLEU.compute_bleu(correct, offered, offered[0], counts[-1], "exp").score

    def remark(self, totals: Scores) -> str | None:
        if totals[2 * _ORDER - 1]:
            return None
        return "BLEU is 0, as in sacrebleu, since no translation is long enough to have a 4-gram"


@compiled
def _sentence_scores(matches: Counts, lengths: Ints, wanted: Ints) -> Scores:
    scores = np.zeros(wanted.shape)
    for text, length in enumerate(lengths):
        orders = min(length, _ORDER)
        for reference in range(wanted.shape[1]):
            if matches[text, 0, reference] == 0:
                continue
            product = smoothing = 1.0
            for order in range(orders):
                matched = float(matches[text, order, reference])
                if matched == 0:
                    smoothing /= 2
                    matched = smoothing
                product *= matched / (length - order)
            brevity = min(0.0, 1 - wanted[text, reference] / length)
            scores[text, reference] = 100 * math.exp(brevity + math.log(product) / orders)
    return scores
