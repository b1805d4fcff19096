"""A sorted table that is searched as it lies in its bytes, so that loading it costs nothing."""

from collections.abc import Mapping, Sequence


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class Index:
    """Lines of a key and its values, with tabs between. Neither may hold a tab or line feed."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @classmethod
    def of(cls, table: Mapping[str, Sequence[str]]) -> "Index":
        lines = sorted(_encode("\t".join((key, *values))) for key, values in table.items())
        return cls(b"\n".join([*lines, b""]))

    def get(self, key: str) -> list[str]:
        line = self._first_line(f"{key}\t")
        return line.decode(errors="surrogatepass").split("\t")[1:] if line else []

    def has_prefix(self, prefix: str) -> bool:
        return self._first_line(prefix) is not None

    def _first_line(self, prefix: str) -> bytes | None:
        data, wanted = self.data, _encode(prefix)
        low, high = 0, len(data)
        while low < high:
            start = data.rfind(b"\n", 0, (low + high) // 2) + 1
            end = data.index(b"\n", start)
            if data[start:end] < wanted:
                low = end + 1
            else:
                high = start
        if low == len(data) or not data.startswith(wanted, low):
            return None
        return data[low : data.index(b"\n", low)]
