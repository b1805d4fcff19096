"""The options that `surprisal` and `compare` share."""

import argparse
import sys
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.errors import InputError
from ga_mt.information import DEFAULT_EXPONENT

if TYPE_CHECKING:
    from ga_mt.api.profiling import Reading


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--documents", metavar="FILE", help="a document id for each line")
    parser.add_argument(
        "--context",
        choices=("line", "document"),
        default="line",
        help="what a word is read after (default: %(default)s)",
    )
    parser.add_argument(
        "--exponent",
        type=float,
        default=DEFAULT_EXPONENT,
        help="k of SL and SLOR (default: %(default)s)",
    )
    options.add_settings(parser, ("lm", "device", "dtype", "batch_tokens"))


def aligned_lines(path: str, count: int | None = None, lead: str = "") -> list[str]:
    """A plain file's lines. Blank lines at its end do not count against it."""
    from ga_mt.text.decoding import read_lines

    lines = read_lines(path)
    while len(lines) > (count or 0) and not lines[-1].strip():
        lines.pop()
    if not lines:
        raise InputError(f"{path}: it has no text")
    if count is not None and len(lines) != count:
        raise InputError(f"{path} has {len(lines)} lines, but {lead} has {count}")
    return lines


def reading_from(arguments: argparse.Namespace, count: int, lead: str) -> "Reading":
    from ga_mt.api.profiling import Reading
    from ga_mt.information.profile import documents_of

    if not 0 < arguments.exponent <= 10:
        raise InputError(f"the exponent must be above 0 and at most 10, not {arguments.exponent}")
    ids = aligned_lines(arguments.documents, count, lead) if arguments.documents else [""] * count
    in_context = arguments.context == "document"
    return Reading(documents_of(ids), in_context, arguments.exponent, sys.stderr.isatty())
