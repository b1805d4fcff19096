"""The public test sets, laid out as experiments/README.md describes."""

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

    def judge(self, outputs: list[str]) -> tuple[float, float]:
        """BLEU and chrF against all the references, by sacrebleu itself."""
        references = [self.column(path) for path in self.reference_files]
        metrics = sacrebleu.BLEU(trg_lang=self.languages[-2:]), sacrebleu.CHRF()
        bleu, chrf = (metric.corpus_score(outputs, references).score for metric in metrics)
        return bleu, chrf
