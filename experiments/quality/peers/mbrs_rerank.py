"""MBR reranking by mbrs, with its compiled chrF. Arguments: OUTPUT SYSTEM..."""

import sys

from mbrs.decoders import DecoderMBR
from mbrs.metrics import MetricChrF

from experiments.quality.peers.pools import combine

DECODER = DecoderMBR(DecoderMBR.Config(), MetricChrF(MetricChrF.Config(fastchrf=True)))


def best(pool: list[str]) -> str:
    return str(DECODER.decode(pool, pool).sentence[0])


if __name__ == "__main__":
    combine(sys.argv[1:], best)
