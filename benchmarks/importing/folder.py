"""Writing an imported run: all of it or none, and never over anything."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from acbench.benchmarks.records import COLUMNS, RunRecord
from acbench.wrappers.errors import InputError


def require_vacant(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} already exists and is not an empty folder. Choose another --out.")


def write_run(out: Path, record: RunRecord, tables: dict[str, pd.DataFrame]) -> None:
    """The record comes last, since it is what makes the folder a run."""
    with ExitStack() as undo:
        for folder in [*reversed(out.parents), out]:
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
                undo.callback(folder.rmdir)
        for name, rows in tables.items():
            with (out / name).open("x", encoding="utf-8", newline="") as file:
                undo.callback((out / name).unlink)
                rows.to_csv(file, columns=COLUMNS[name], index=False, lineterminator="\n")
        record.write(out)
        undo.pop_all()
