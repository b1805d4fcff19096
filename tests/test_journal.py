import pytest

from ga_mt.journal import append_record, read_journal, records_with

FIRST, SECOND = b'{"key": 1}\n', b'{"key": 2}\n'


@pytest.mark.parametrize("cut", range(len(SECOND) + 1))
def test_a_record_that_follows_a_tear_is_read(tmp_path, cut):
    (path := tmp_path / "journal").write_bytes(FIRST + SECOND[:cut])
    append_record(path, {"key": 3})
    expected = [1, 2, 3] if cut >= len(SECOND.strip()) else [1, 3]
    assert [record["key"] for record in records_with("key", path)] == expected


@pytest.mark.parametrize("end", [b'{"ke', b'{"ke\n\n', b"\0\0\0", b'{"key": "\xc3'])
def test_only_a_tear_before_the_end_is_shown(tmp_path, end):
    (path := tmp_path / "journal").write_bytes(FIRST + b'{"ke\n' + SECOND + end)
    assert [record for record, _ in read_journal(path)] == [{"key": 1}, None, {"key": 2}]
