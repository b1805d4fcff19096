"""Parquet, as another encoding of JSON Lines. pyarrow is slow to import, and seldom needed."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO

MAGIC = b"PAR1\x15"
"""The file's mark, and the first byte of its first page."""
_ROWS_AT_ONCE = 2000


def as_json_lines(data: bytes) -> Iterator[bytes]:
    from pyarrow import BufferReader, parquet

    for batch in parquet.ParquetFile(BufferReader(data)).iter_batches(_ROWS_AT_ONCE):
        lines = (json.dumps(row, ensure_ascii=False, default=str) for row in batch.to_pylist())
        yield "".join(f"{line}\n" for line in lines).encode()


def write_parquet(file: BinaryIO, json_lines: Iterable[bytes]) -> None:
    """A column's type comes from all the rows, since the first ones may have only nulls."""
    import pyarrow as pa
    from pyarrow import parquet

    with tempfile.TemporaryFile() as lines:
        lines.writelines(json_lines)
        lines.seek(0)
        batches = iter(lambda: list(map(json.loads, islice(lines, _ROWS_AT_ONCE))), [])
        try:
            tables = [pa.Table.from_struct_array(pa.array(rows)) for rows in batches]
            table = pa.concat_tables(tables or [pa.table({})], promote_options="permissive")
            parquet.write_table(table, file)
        except (pa.ArrowException, OverflowError) as error:
            raise OSError(0, f"its records fit no table ({error}); write .jsonl") from error
