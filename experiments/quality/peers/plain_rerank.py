"""MBR reranking with a plain sacrebleu loop. Arguments: OUTPUT SYSTEM..."""

import sys

from sacrebleu import BLEU, CHRF

from experiments.quality.peers.pools import combine

METRICS = CHRF(), BLEU(effective_order=True)


def best(pool: list[str]) -> str:
    def utility(text: str) -> float:
        return sum(m.sentence_score(text, [other]).score for m in METRICS for other in pool)

    return max(pool, key=utility)


if __name__ == "__main__":
    combine(sys.argv[1:], best)
