"""Delimited text: where its header is, and the numbers in its columns."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from acbench.benchmarks.importing.log import LARGEST_COUNT, DecimalMark
from acbench.benchmarks.importing.numbers import evident_mark, is_ambiguous, parse_number
from acbench.wrappers.errors import InputError

# Spaces come last, because a title may name the columns too.
_DELIMITERS = ",;\t| "
_HEADER_SEARCH_LINES = 30
# A spreadsheet's error values, such as #DIV/0!, are not comments.
_COMMENT = re.compile(r"#(?![A-Z])")


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are still text."""

    path: Path
    delimiter: str
    preamble: str
    """The lines above the header."""
    header: list[str]
    body: list[str]
    header_line: int

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {problem}")

    def numbers(self, columns: list[str], decimal: DecimalMark | None) -> pd.DataFrame:
        """The named columns, indexed by line number. Rows that are empty in all of them are left out."""
        rows = dict(self._rows())
        cells = {column: self._column(column, rows) for column in columns}
        mark = decimal or self._decimal_mark(cells, rows)
        parsed = {column: self._parse(column, cells[column], mark) for column in cells}
        return pd.DataFrame(parsed, index=list(rows), dtype=float).dropna(how="all")

    def require(self, valid: pd.Series, problem: str) -> None:
        if not valid.all():
            raise self.error(valid.idxmin(), problem)

    def require_counts(self, column: pd.Series) -> None:
        whole = column.between(0, LARGEST_COUNT) & (column % 1 == 0)
        self.require(whole, f"{column.name!r} must be a whole number from 0 to 1e15.")

    def require_order(self, column: pd.Series) -> None:
        problem = f"{column.name!r} goes backwards. Import one run at a time, with its rows in logged order."
        self.require(~(column.diff() < 0), problem)

    def require_constant(self, column: str) -> None:
        cells = pd.Series(self._column(column, dict(self._rows())))
        self.require(cells.isin(cells.head(1)), f"{column!r} changes. Import one run at a time.")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(self.body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        try:
            for raw in reader:
                line, row = self.header_line + reader.line_num, [cell.strip() for cell in raw]
                if any(row) and not _COMMENT.match(row[0]) and row != self.header:
                    self._check_width(line, row)
                    yield line, row
        except csv.Error as error:
            raise self.error(self.header_line + reader.line_num, f"broken quoting ({error}).") from error

    def _check_width(self, line: int, row: list[str]) -> None:
        width = len(self.header)
        cut_off = line == self.header_line + len(self.body) and not self.body[-1].endswith("\n")
        # Spreadsheets may drop a row's empty last cells; between spaces, any cell could be the missing one.
        if any(row[width:]) or (len(row) < width and (cut_off or self.delimiter == " ")):
            raise self.error(line, f"{len(row)} cells under a header of {width}.")

    def _column(self, column: str, rows: dict[int, list[str]]) -> dict[int, str]:
        if self.header.count(column) > 1:
            raise self.error(self.header_line, f"more than one column is named {column!r}.")
        place = self.header.index(column)
        return {line: row[place] if place < len(row) else "" for line, row in rows.items()}

    def _decimal_mark(self, cells: dict[str, dict[int, str]], rows: dict[int, list[str]]) -> DecimalMark:
        used = [(line, cell) for column in cells.values() for line, cell in column.items()]
        if mark := evident_mark(chain((cell for _, cell in used), *rows.values())):
            return mark
        for line, cell in used:
            # Programs write 1.234 and never group digits; a semicolon or a comma points to a spreadsheet.
            if (self.delimiter == ";" or "," in cell) and is_ambiguous(cell):
                raise self.error(
                    line, f"{cell!r} can be read two ways. Give --decimal point or --decimal comma."
                )
        return "point"

    def _parse(self, column: str, cells: dict[int, str], mark: DecimalMark) -> list[float]:
        numbers = []
        for line, cell in cells.items():
            if (number := parse_number(cell, mark)) is None:
                raise self.error(
                    line, f"{cell!r} under {column!r} is not a finite number with a decimal {mark}."
                )
            numbers.append(number)
        return numbers


def open_sheet(path: Path, is_header: Callable[[list[str]], bool]) -> Sheet:
    """Splits `path` at the first line that `is_header` accepts, or else at the likeliest one."""
    lines = _read_lines(path)
    candidates = list(_candidate_headers(lines))
    if not candidates:
        raise InputError(f"{path} is empty.")
    widest = max(
        candidates, key=lambda found: sum(name[:1].isalpha() for name in found[2]) * (found[1] != " ")
    )
    place, delimiter, header = next((found for found in candidates if is_header(found[2])), widest)
    return Sheet(path, delimiter, "".join(lines[:place]), header, lines[place + 1 :], place + 1)


def _read_lines(path: Path) -> list[str]:
    try:
        return list(io.StringIO(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error


def _candidate_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    for delimiter in _DELIMITERS:
        for place, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
            if line.strip() and len(line) < csv.field_size_limit():
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                yield place, delimiter, [cell.strip() for cell in cells]
