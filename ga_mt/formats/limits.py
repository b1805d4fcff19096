"""How much a file may hold."""

from ga_mt.errors import InputError

# Far above real use. `text.decoding` limits the size of the file itself.
MAX_SEGMENT_CHARACTERS = 100_000
MAX_CANDIDATES = 20_000


def within_length(text: str, place: str) -> str:
    if len(text) > MAX_SEGMENT_CHARACTERS:
        raise InputError(
            f"{place}: a segment of {len(text):,} characters, over the limit of "
            f"{MAX_SEGMENT_CHARACTERS:,}"
        )
    return text


def check_candidate_count(count: int, place: str) -> None:
    if count > MAX_CANDIDATES:
        raise InputError(
            f"{place}: more than the limit of {MAX_CANDIDATES:,} candidates for one segment"
        )
