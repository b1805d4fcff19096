import gzip
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt.errors import InputError
from ga_mt.text import decoding
from ga_mt.text.decoding import check_read_once, read_lines, read_text

WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.fixture(scope="module")
def lines_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("decoding") / "file"

    def read(data):
        path.write_bytes(data)
        return read_lines(path)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", *WIDE])
@pytest.mark.parametrize(
    "lines", [["Café 😀", "", "x"], ["一个人", "上一天"], ["Да", "Нет"], ["नमस्ते", "दुनिया"], ["a"]]
)
def test_encodings_marks_and_line_ends_change_nothing(lines_of, encoding, lines):
    # Without a mark, only an ASCII first character shows that the text is UTF-16 or UTF-32.
    for mark in ("", "\ufeff") if encoding == "utf-8" or lines[0][0].isascii() else ("\ufeff",):
        for end in ("\n", "\r\n", "\r\r\n"):
            for last in ("", end):
                data = (mark + end.join(lines) + last).encode(encoding)
                assert lines_of(data) == lines_of(gzip.compress(data)) == lines


def test_only_a_line_feed_ends_a_line(lines_of):
    assert lines_of("a\rb\nc\u2028d\x85e\n".encode()) == ["a\rb", "c\u2028d\x85e"]


def test_files_joined_with_cat(lines_of):
    part = "\ufeffa\n".encode()
    assert lines_of(part * 2) == lines_of(gzip.compress(part) * 2 + b"\0\0") == ["a", "a"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a\rb\r", "line 1: carriage returns but no line feed"),
        ("ok\ncafé\n".encode("cp1252"), r"line 2: not UTF-8 \(byte 0xE9\)"),
        (b"one\ntw\0o\n\0", "line 2: a NUL byte"),
        (b"\0" * 64, "line 1: a NUL byte"),
        ("a\nb".encode("utf-16")[:-1], "line 2: not UTF-16"),
        (gzip.compress(b"text\n" * 9, mtime=0)[:-9], "cannot be read"),
        (b"\x1f\x8bnonsense", "cannot be read"),
        (b"PK\x03\x04\0\0", "line 1: a NUL byte"),
        ("Да\nНет".encode("utf-16-le"), "line 2: a NUL byte"),
        (b"\xef\xbb\xbfa\n\xe9", r"line 2: not UTF-8 \(byte 0xE9\)"),
    ],
)
def test_a_refusal_names_the_cause(lines_of, data, message):
    with pytest.raises(InputError, match=message):
        lines_of(data)


def test_the_limit_applies_after_decompression(lines_of, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_FILE_BYTES", 1000)
    assert lines_of(gzip.compress(b"a" * 1000, mtime=0)) == ["a" * 1000]
    with pytest.raises(InputError, match="limit of 1,000"):
        lines_of(gzip.compress(b"a" * 1001, mtime=0))


def test_standard_input(monkeypatch):
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(b"a\r\nb", mtime=0))
    os.close(writer)
    with os.fdopen(reader) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        assert read_text("-") == "a\nb\n"


def test_only_a_regular_file_may_be_named_twice(tmp_path, write):
    os.mkfifo(tmp_path / "pipe")
    regular = write("regular", "a")
    for once in ("-", tmp_path / "pipe"):
        check_read_once([regular, once, regular])
        with pytest.raises(InputError, match="can be read only once"):
            check_read_once([once, regular, once])


@given(st.sampled_from([b"", b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b", b"a\0"]), st.binary())
def test_any_bytes_give_lines_or_a_refusal(lines_of, start, rest):
    try:
        text = "".join(lines_of(start + rest))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert not {0, 10} & set(text.encode())
