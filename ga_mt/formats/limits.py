"""Bounds on a file's contents, far above real use. `text.decoding` bounds the file itself."""

from ga_mt.errors import InputError

MAX_SEGMENT_CHARACTERS = 100_000
MAX_CANDIDATES = 20_000
MAX_NESTING = 100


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


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: nested deeper than the limit of {MAX_NESTING} levels")
