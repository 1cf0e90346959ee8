"""Showing how runs are getting on: live bars on a terminal, and plain lines in a log file."""

import math
import time
from datetime import timedelta
from typing import NamedTuple, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column

SECONDS_BETWEEN_LINES = 30


class Status(NamedTuple):
    steps: int
    budget: int
    score: float | None
    """The mean of the latest training episodes, or the latest error."""
    steps_per_second: float

    def describe(self) -> str:
        score = (
            "-"
            if self.score is None
            else f"{self.score:.5g}"
            if abs(self.score) < 1
            else f"{self.score:,.1f}"
        )
        left = max(self.budget - self.steps, 0) / self.steps_per_second if self.steps_per_second else None
        eta = "-" if left is None else timedelta(seconds=math.ceil(left))
        return f"score {score}  {self.steps_per_second:,.0f} steps/s  {eta} left"


class Display:
    """Writes to standard error. Names are shown as text, never as markup."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=60)),
            BarColumn(bar_width=None),
            TaskProgressColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
            refresh_per_second=2,
            transient=True,
            expand=True,
        )
        self._tasks: dict[str, TaskID] = {}
        self._printed: dict[str, float] = {}

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *details: object) -> None:
        if self._console.is_terminal:
            self._bars.stop()

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def show(self, name: str, status: Status) -> None:
        self._update(name, status.steps, status.budget, status.describe())
        if not self._console.is_terminal and time.monotonic() - self._printed[name] >= SECONDS_BETWEEN_LINES:
            self._printed[name] = time.monotonic()
            self.say(f"{name}: {status.steps:,}/{status.budget:,} steps  {status.describe()}")

    def count(self, name: str, done: int, total: int) -> None:
        """A bar that only a terminal shows."""
        self._update(name, done, total, f"{done:,} of {total:,} done")

    def hide(self, name: str) -> None:
        if name in self._tasks:
            self._bars.remove_task(self._tasks.pop(name))
            del self._printed[name]

    def _update(self, name: str, done: int, total: int, detail: str) -> None:
        if name not in self._tasks:
            self._tasks[name] = self._bars.add_task(name, detail="")
            self._printed[name] = time.monotonic()
        self._bars.update(self._tasks[name], completed=done, total=total, detail=detail)
