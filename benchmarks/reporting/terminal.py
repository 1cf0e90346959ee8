"""The report in brief, for a terminal of 80 columns."""

from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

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
    # The first column becomes a line above each of its groups, which leaves the width to the numbers.
    grouping = next((heading for heading in ("Task", "Pool") if heading in table.columns), "")
    groups = table.columns.get(grouping, [""] * len(table.lines))
    if "Protocol" in table.columns:
        groups = [
            f"{task}, {protocol}".removesuffix(", Gymnasium")
            for task, protocol in zip(groups, table.columns["Protocol"], strict=True)
        ]
    body = table.without(grouping, "Protocol")
    columns = (
        Column(heading, justify="right", no_wrap=True)
        if heading in NUMERIC
        else Column(heading, overflow="fold")
        for heading in body.columns
    )
    grid = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for previous, name, (first, *rest) in zip(["", *groups], groups, body.lines, strict=False):
        if name != previous:
            grid.add_row(Text(name, "bold"))
        grid.add_row(Text(f" {first}" if name else first), *map(Text, rest))
    console.print(grid)
    for index, note in enumerate(table.footnotes, 1):
        console.print(f"({index}) {note}", style="dim")
    console.print()
