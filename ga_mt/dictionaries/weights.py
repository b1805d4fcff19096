"""Read a column of weights, whichever way its numbers are written."""

import re
from collections.abc import Mapping

from ga_mt.errors import InputError

_NO_VALUE = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"})
# For each decimal mark, the numbers that can be written with it.
_NUMBERS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[1-9]\d{{0,2}}(?:[ '’{other}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)? ?%?"
    )
    for mark, other in (".,", ",.")
}


def is_weight(cell: str) -> bool:
    return any(number.fullmatch(cell) for number in _NUMBERS.values())


def is_blank(cell: str) -> bool:
    return cell.casefold() in _NO_VALUE


def _readings(cell: str) -> dict[str, float]:
    """The value under each decimal mark that fits."""
    scale = 100 if cell.endswith("%") else 1
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", cell.replace("−", "-")).replace(",", "."))
        / scale
        for mark, number in _NUMBERS.items()
        if number.fullmatch(cell)
    }


def read_weights(path: str, cells: Mapping[int, str]) -> dict[int, float]:
    """By line. Whether `1,200` is above a thousand is learnt from the column's other numbers."""
    readings = {line: _readings(cell) for line, cell in cells.items() if not is_blank(cell)}
    for line, values in readings.items():
        if not values:
            raise InputError(
                f"{path}, line {line}: the weight {cells[line][:40]!r} is not a number"
            )
    marks = {mark for values in readings.values() if len(values) == 1 for mark in values}
    unclear = [line for line, values in readings.items() if len(set(values.values())) > 1]
    if unclear and len(marks) != 1:
        # Only the order is used, so the doubt matters only if that differs.
        orders = [
            sorted(readings, key=lambda line: _value(readings[line], mark)) for mark in _NUMBERS
        ]
        if orders[0] != orders[1]:
            raise InputError(
                f"{path}, line {unclear[0]}: the weight {cells[unclear[0]][:40]!r} could be a "
                "decimal or thousands; write it without a thousands mark, or with a fourth decimal"
            )
    return {line: _value(values, min(marks, default=".")) for line, values in readings.items()}


def _value(readings: dict[str, float], mark: str) -> float:
    return readings[mark] if mark in readings else next(iter(readings.values()))
