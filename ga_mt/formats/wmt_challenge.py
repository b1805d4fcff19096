"""A challenge set as WMT's evaluation task takes it, and the scores that come back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats import output
from ga_mt.formats.aces import COLUMNS, Text, aces_lines, one_line, read_aces, texts_of
from ga_mt.formats.plain import lines_for
from ga_mt.formats.ratings import score_in
from ga_mt.formats.sheets import read_sheet, whole_number
from ga_mt.formats.training_data import Row
from ga_mt.text.decoding import read_text

Place = tuple[str, int]
"""A system, such as hyp-1, and a segment's number, from 1."""


def write_wmt_set(
    path: str | Path | None, pairs: Iterable[Row], languages: str, overwrite: bool
) -> Iterator[Row]:
    """Write the folder and, beside it, its key. Return the key's rows."""
    folder, rows = Path(path or "-").resolve(), list(pairs)
    if (folder.exists() and not folder.is_dir()) or not re.fullmatch(r"\w[-\w]*", folder.name):
        raise InputError("wmt needs -o FOLDER, named like the set: in letters, digits and hyphens")
    if not rows:
        raise InputError("there are no pairs to send")
    has_references = all(row["reference"].strip() for row in rows)
    segments, lines = defaultdict[tuple[str, str], set[str]](set), []
    for row in rows:
        row["reference"] = row["reference"] if has_references else ""
        row |= {column: one_line(row[column]).lstrip("\ufeff") for column in COLUMNS}
        for source, text, reference in texts_of(row):
            segments[source, reference].add(text)
    for (source, reference), texts in segments.items():
        # A good text that came with each of its errors would stand out, so each is sent once.
        # Hashes set the order, and the text that fills an odd place.
        order = sorted(texts, key=lambda text: _hash(source, text))
        for both in zip(order[::2], order[1::2] + order[:1], strict=False):
            meta = f"general\t{languages}_#_general_#_{_hash(source, reference, *both)}"
            lines.append((source, *both, meta, reference))
    stem, parts = f"{folder.name}.{languages}", ("src", "hyp-1", "hyp-2", "meta", "ref")
    key = Path(f"{folder}.key", f"{stem}.tsv")
    files = [key, *(folder / f"{stem}.{p}.txt" for p in parts)]
    for file in files:
        output.check_replaceable(file, key.parent, overwrite=overwrite)
    files[-1].unlink(missing_ok=True)
    columns = ([f"{own[at]}\n" for own in lines] for at in range(4 + has_references))
    # The key comes first, since its folder keeps the checksums out of what is sent.
    for file, pieces in zip(files, [aces_lines(list(rows[0]), rows), *columns], strict=False):
        output.write_output(file, pieces, key.parent, overwrite=overwrite)
    if not (readme := folder / f"{folder.name}.readme.txt").exists():
        output.write_whole(readme, ["Team name:\nAffiliation:\nContact:\n"])
    return iter(rows)


def _hash(*texts: str) -> str:
    return sha256("\n".join(texts).encode()).hexdigest()[:12]


class WmtSet:
    """One set and language pair, named by its folder or by its file of sources."""

    def __init__(self, path: Path) -> None:
        found = list(path.glob("[!.]*.*.src.txt")) if path.is_dir() else [path]
        if len(found) != 1 or not (named := re.match(r"((.+)\.(.+))\.src\.txt", found[0].name)):
            raise InputError(f"{path}: name one set's NAME.LP.src.txt, or a folder with just one")
        folder, (stem, self.name, self.languages) = found[0].parent, named.groups()
        sources = re.sub(r"\n\s*\Z", "", read_text(found[0])).split("\n")

        def read(part: str) -> list[str]:
            return lines_for(f"{folder / stem}.{part}.txt", len(sources), found[0].name)

        parts = [file.stem.removeprefix(f"{stem}.") for file in sorted(folder.glob("*.txt"))]
        references = read("ref") if "ref" in parts else [""] * len(sources)
        self.documents = [line.rpartition("\t")[2].strip() for line in read("meta")]
        self.texts: dict[Place, Text] = {
            (system, at + 1): (sources[at], text, references[at])
            for system in [p for p in sorted(parts, key=len) if p.startswith("hyp-")] or ["hyp-1"]
            for at, text in enumerate(read(system))
        }
        key, sent = Path(f"{folder.resolve()}.key", f"{stem}.tsv"), set(self.texts.values())
        self.pairs = read_aces(str(key)) if key.exists() else []
        for number, row in enumerate(self.pairs, 1):
            if not sent.issuperset(texts_of(row)):
                raise InputError(f"{key}, pair {number}: not in {folder}; was either edited?")

    def returned(self, path: str | Path) -> dict[Place, float]:
        """A metric's scores, from a file that may also hold other sets and language pairs."""
        scores: dict[Place, float] = {}
        for line, found in read_sheet(str(path), "overall", ["segment_id"])[0]:
            cell = defaultdict(str, {name: text.strip() for name, text in found.items()})
            pair = f"{cell['source_lang']}-{cell['target_lang']}"
            if cell["set_id"].removeprefix("challenge_") != self.name or pair != self.languages:
                continue
            place = cell["system_id"], whole_number(cell["segment_id"]) or 0
            if place not in self.texts or cell["doc_id"] != self.documents[place[1] - 1]:
                raise InputError(f"{line}: the set has no such text; was another version sent?")
            if scores.setdefault(place, score := score_in(cell["overall"], line)) != score:
                raise InputError(f"{line}: an earlier line gives this text another score")
        for system, number in (place for place in self.texts if place not in scores):
            what = f"{system}, segment {number} of set {self.name} in {self.languages}"
            raise InputError(f"{path}: no score for {what}")
        return scores
