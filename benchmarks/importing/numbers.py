"""Numbers as programs and spreadsheets write them."""

import math
import re
from collections.abc import Iterable

from acbench.benchmarks.importing.log import DecimalMark

_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "none", "null"}


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}\s'\u2019_]\d{{3}})+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[+-]?\d+)?")


_PATTERNS: dict[DecimalMark, re.Pattern[str]] = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_TO_PYTHON = {"point": str.maketrans("", "", ",'\u2019_"), "comma": str.maketrans(",", ".", ".'\u2019_")}


def parse_number(cell: str, decimal: DecimalMark) -> float | None:
    """The finite number in `cell`; NaN for a missing value; None for anything else."""
    text = cell.lower().replace("\N{MINUS SIGN}", "-")
    if text in _MISSING:
        return math.nan
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    number = float("".join(text.translate(_TO_PYTHON[decimal]).split()))
    return number if math.isfinite(number) else None


def evident_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of the first cell that is a number under only one of the two."""
    for cell in cells:
        marks = [mark for mark in _PATTERNS if parse_number(cell, mark) is not None]
        if len(marks) == 1:
            return marks[0]
    return None


def is_ambiguous(cell: str) -> bool:
    """Whether the decimal mark decides the value, as in 1,234."""
    point, comma = parse_number(cell, "point"), parse_number(cell, "comma")
    return point is not None and comma is not None and not math.isnan(point) and point != comma
