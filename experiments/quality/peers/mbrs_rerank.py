"""MBR reranking by mbrs, with its compiled chrF. Arguments: OUTPUT SYSTEM..."""

import sys

from mbrs.decoders import DecoderMBR
from mbrs.metrics import MetricChrF

from experiments.quality.peers.pools import combine

if __name__ == "__main__":
    decoder = DecoderMBR(DecoderMBR.Config(), MetricChrF(MetricChrF.Config(fastchrf=True)))
    combine(sys.argv[1:], lambda pool: decoder.decode(pool, pool).sentence[0])
