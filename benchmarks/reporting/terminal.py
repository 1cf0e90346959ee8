"""The report in brief, for a terminal of 80 columns."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from acbench.benchmarks.reporting.definitions import PROTOCOL_NAMES
from acbench.benchmarks.reporting.tables import NUMERIC, Table

_WIDE = 120
_DETAILS = ("Frames", "Time", "Mean", "Optimality gap", "Scale", "Scored by", "Its budget", "Folder")


def show(tables: list[Table], page: Path) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    for table in tables:
        if table.lines:
            table = table.narrowed()
            _show_table(console, table if console.width >= _WIDE else table.without(*_DETAILS))
    console.print(f"Full report: {page}", soft_wrap=True)


def _show_table(console: Console, table: Table) -> None:
    console.print(Text.assemble((f"{table.title}. ", "bold"), table.caption))
    console.print(_grid(table))
    for index, note in enumerate(table.footnotes, 1):
        console.print(f"({index}) {note}", style="dim")
    console.print()


def _grid(table: Table) -> Grid:
    """The task or pool is a line above its methods, which leaves the width to the numbers."""
    if PROTOCOL_NAMES["sticky"] not in table.columns.get("Protocol", []):
        table = table.without("Protocol")  # the task implies it
    titles, body = table.sections("Task", "Pool", "Protocol")
    columns = map(_column, body.columns)
    grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title, (method, *rest) in zip(titles, body.lines, strict=True):
        if title:
            grid.add_row(Text(title, "bold"))
        grid.add_row(Text(f" {method}"), *map(Text, rest))
    return grid


def _column(heading: str) -> Column:
    """Text wraps and is never cut short."""
    if heading in NUMERIC:
        return Column(heading, justify="right", no_wrap=True)
    return Column(heading, overflow="fold", max_width=14 if heading == "Source" else None)
