"""The public test sets, laid out as experiments/README.md describes."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sacrebleu

from ga_mt.text.decoding import read_lines


@dataclass(frozen=True)
class Corpus:
    folder: Path
    languages: str
    picked: tuple[int, ...]

    @classmethod
    def open(cls, data: Path, name: str, segments: int | None = None) -> "Corpus":
        """All of a set, or so many segments spread evenly over it."""
        languages = name.partition("-")[2]
        total = len(read_lines(data / name / f"source.{languages[:2]}"))
        count = min(segments or total, total)
        return cls(data / name, languages, tuple(at * total // count for at in range(count)))

    @property
    def source_file(self) -> Path:
        return self.folder / f"source.{self.languages[:2]}"

    @property
    def system_files(self) -> list[Path]:
        return sorted((self.folder / "systems").iterdir())

    @property
    def reference_files(self) -> list[Path]:
        return sorted(self.folder.glob("ref*"))

    def column(self, path: Path) -> list[str]:
        lines = read_lines(path)
        return [lines[at] for at in self.picked]

    @property
    def sources(self) -> list[str]:
        return self.column(self.source_file)

    @property
    def candidates(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self.column, self.system_files), strict=True))

    @property
    def references(self) -> list[tuple[str, ...]]:
        return list(zip(*map(self.column, self.reference_files), strict=True))

    def translate_command(self, work: Path) -> list[object]:
        """Write the picked lines to `work`, and return a command that combines the systems."""
        work.mkdir(parents=True, exist_ok=True)
        copies = []
        for path in (self.source_file, *self.system_files):
            copies.append(work / path.name)
            copies[-1].write_text("".join(f"{line}\n" for line in self.column(path)), "utf-8")
        inputs = ["-s", copies[0], "-l", self.languages, "--candidates", *copies[1:]]
        return ["translate", *inputs, "--preset", "consensus", "-o", work / "output"]

    def judge(self, outputs: list[str]) -> tuple[float, float]:
        """BLEU and chrF against all the references, by sacrebleu itself."""
        references = [self.column(path) for path in self.reference_files]
        metrics = sacrebleu.BLEU(trg_lang=self.languages[-2:]), sacrebleu.CHRF()
        bleu, chrf = (metric.corpus_score(outputs, references).score for metric in metrics)
        return bleu, chrf


def crosses(pool: Sequence[str], count: int, generator: random.Random) -> list[str]:
    """Texts of a realistic shape: the head of one candidate and the tail of another."""
    texts = []
    for _ in range(count):
        head, tail = (text.split() for text in generator.sample(pool, 2))
        cut = generator.randrange(len(head))
        texts.append(" ".join(head[:cut] + tail[cut:]))
    return texts
