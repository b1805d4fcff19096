"""The peer: MBR reranking with a plain sacrebleu loop. Arguments: OUTPUT SYSTEM..."""

import sys
from pathlib import Path

from sacrebleu import BLEU, CHRF


def main() -> None:
    output, *systems = map(Path, sys.argv[1:])
    metrics = CHRF(), BLEU(effective_order=True)

    def best(pool: tuple[str, ...]) -> str:
        def utility(text: str) -> float:
            return sum(m.sentence_score(text, [other]).score for m in metrics for other in pool)

        return max(pool, key=utility)

    columns = [path.read_text("utf-8").removesuffix("\n").split("\n") for path in systems]
    output.write_text("".join(f"{best(pool)}\n" for pool in zip(*columns, strict=True)), "utf-8")


if __name__ == "__main__":
    main()
