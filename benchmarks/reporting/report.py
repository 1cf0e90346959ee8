"""From run folders to a report folder. See docs/reports.md."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from acbench.benchmarks.reporting import frames, tables, terminal
from acbench.benchmarks.reporting.curve_figures import learning_curves
from acbench.benchmarks.reporting.definitions import AXES, SCORES
from acbench.benchmarks.reporting.drawing import Looks, Picture, paper_style
from acbench.benchmarks.reporting.folder import check_destination, write_folder
from acbench.benchmarks.reporting.literature import compare, published_curves
from acbench.benchmarks.reporting.markup import as_csv, as_latex, as_markdown
from acbench.benchmarks.reporting.page import as_html
from acbench.benchmarks.reporting.pool_figures import across_tasks
from acbench.benchmarks.reporting.pools import Pool, make_pools
from acbench.benchmarks.reporting.published import Source, sources
from acbench.benchmarks.reporting.rows import Row, make_rows
from acbench.benchmarks.reporting.runs import load_runs
from acbench.benchmarks.reporting.scoring import Result, score_row
from acbench.benchmarks.reporting.sweep_figures import sweeps
from acbench.benchmarks.reporting.tables import Table
from acbench.wrappers.errors import InputError, choose

PAGE = "index.html"


@dataclass(frozen=True, eq=False)
class Report:
    """Where a report is, and the contents of its CSV files."""

    folder: Path
    scores: pd.DataFrame
    aggregate: pd.DataFrame
    improvement: pd.DataFrame
    profiles: pd.DataFrame
    literature: pd.DataFrame
    runs: pd.DataFrame


def report(
    folders: str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    *,
    score: str = "final",
    axis: str = "frames",
    quiet: bool = False,
) -> Report:
    """Makes tables, figures and a web page from every run folder in or under `folders`.

    Args:
        folders: Where to look for runs.
        out: The report folder; `report` in the first of `folders` by default.
        score: `final` (evaluation), `last100` (training episodes) or `best` (evaluation).
        axis: Whether Atari curves count `frames` or `steps`.
        quiet: Print nothing.
    """
    score, axis = choose("score", score, SCORES), choose("axis", axis, AXES)
    paths = [
        Path(path).expanduser() for path in ([folders] if isinstance(folders, str | os.PathLike) else folders)
    ]
    if not paths:
        raise InputError("A report needs at least one folder of runs.")
    # A diverged run logs huge or infinite values; they become missing figures, not warnings.
    with np.errstate(all="ignore"):
        rows = make_rows(load_runs(paths))
        folder = paths[0] / "report" if out is None else Path(out).expanduser()
        check_destination(folder, [PAGE])
        results = [score_row(row, score) for row in rows]
        pools = make_pools(results)
        made = _tabulate(folder, results, pools)
        pictures = _draw(results, pools, score, axis)
    write_folder(folder, _files(made, _tables(made, score), pictures, rows))
    if not quiet:
        terminal.show(_brief_tables(made, score), folder / PAGE)
    return made


def _tabulate(folder: Path, results: list[Result], pools: list[Pool]) -> Report:
    return Report(
        folder,
        scores=frames.scores(results),
        aggregate=frames.aggregate(pools),
        improvement=frames.improvement(pools),
        profiles=frames.profiles(pools),
        literature=frames.literature(
            [comparison for result in results for comparison in compare(result.row)]
        ),
        runs=frames.runs(results),
    )


def _draw(results: list[Result], pools: list[Pool], score: str, axis: str) -> list[Picture]:
    rows = [result.row for result in results]
    looks = Looks(rows)
    with paper_style():
        return [
            *learning_curves(rows, looks, axis),
            *across_tasks(pools, looks),
            *sweeps(results, looks, score),
        ]


def _tables(made: Report, score: str) -> dict[str, Table]:
    return {
        "scores": tables.scores(made.scores, score),
        "uncounted": tables.uncounted(made.runs),
        "aggregate": tables.aggregate(made.aggregate, score),
        "improvement": tables.improvement(made.improvement),
        "literature": tables.literature(made.literature),
    }


def _brief_tables(made: Report, score: str) -> list[Table]:
    """Only aggregates of several tasks, and each row's nearest published result, if it has a near one."""
    several = made.aggregate[made.aggregate["tasks"].str.contains(" ")]
    near = made.literature[made.literature["reason"].isin(["", "another task version"])]
    return [
        tables.scores(made.scores, score),
        tables.aggregate(several, score),
        tables.literature(near.groupby(["algorithm", "env"]).head(1)),
    ]


def _files(
    made: Report, shown: dict[str, Table], pictures: list[Picture], rows: list[Row]
) -> dict[str, bytes]:
    texts = {
        f"{name}.csv": as_csv(frame) for name, frame in vars(made).items() if isinstance(frame, pd.DataFrame)
    }
    for name in shown.keys() & vars(made).keys():
        texts |= {f"{name}.md": as_markdown(shown[name]), f"{name}.tex": as_latex(shown[name])}
    texts[PAGE] = as_html(shown, pictures, rows, _cited(made, rows))
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    for picture in pictures:
        files |= {f"{picture.name}.png": picture.png, f"{picture.name}.pdf": picture.pdf}
    return files


def _cited(made: Report, rows: list[Row]) -> list[Source]:
    names = {
        *made.literature["source"],
        *(curve.source.name for row in rows for curve in published_curves(row)),
    }
    return [source for source in sources().values() if source.name in names]
