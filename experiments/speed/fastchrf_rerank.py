"""MBR reranking by one call of fastchrf, on all cores. Arguments: OUTPUT SYSTEM..."""

import sys
from pathlib import Path

import fastchrf

if __name__ == "__main__":
    output, *systems = map(Path, sys.argv[1:])
    columns = [path.read_text("utf-8").removesuffix("\n").split("\n") for path in systems]
    pools = list(map(list, zip(*columns, strict=True)))
    with output.open("w", encoding="utf-8") as file:
        for pool, rows in zip(pools, fastchrf.pairwise_chrf(pools, pools), strict=True):
            utilities = list(map(sum, rows))
            print(pool[utilities.index(max(utilities))], file=file)
