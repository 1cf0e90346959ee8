"""How A3C speeds up with more workers, beside Table 2 of Mnih 2016."""

import math
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from acbench.benchmarks.reporting.folder import write_folder
from acbench.benchmarks.reporting.markup import as_csv, as_latex, as_markdown
from acbench.benchmarks.reporting.rows import group
from acbench.benchmarks.reporting.runs import Run, load_runs
from acbench.benchmarks.reporting.tables import Table

PAPER_SPEED_UPS = {1: 1.0, 2: 2.1, 4: 3.7, 8: 6.9, 16: 12.5}
REFERENCE_SCORE = 0.0  # on Pong, as many points won as lost

_CAPTION = (
    "Speed-ups are over one worker, in steps per second and in the time to a training score of "
    f"{REFERENCE_SCORE:g}. The paper's is in the time to a reference score, as a mean over seven games. "
    "None is given where workers outnumber cores, or where a run never reached that score."
)
_COLUMNS = {
    "workers": ("Workers", "{:.0f}"),
    "cores": ("Cores", "{:.0f}"),
    "seeds": ("Seeds", "{:.0f}"),
    "steps_per_second": ("Steps/s", "{:,.0f}"),
    "throughput_speed_up": ("Speed-up in steps/s", "{:.2f}"),
    "seconds_to_score": ("Seconds to score", "{:,.0f}"),
    "time_speed_up": ("Speed-up in time", "{:.2f}"),
    "paper_speed_up": ("Published", "{:.1f}"),
}


def write_table(folder: Path) -> None:
    """The figure of the suite a3c-scaling, whose runner gives each run cores of its own."""
    frame = scaling(load_runs([folder]))
    columns = {
        heading: ["" if math.isnan(value) else form.format(value) for value in frame[name]]
        for name, (heading, form) in _COLUMNS.items()
    }
    table = Table("A3C scaling", _CAPTION, columns | {"Machine": frame["machine"].tolist()}, [])
    texts = {"scaling.csv": as_csv(frame), "scaling.md": as_markdown(table), "scaling.tex": as_latex(table)}
    write_folder(folder / "scaling", {name: text.encode() for name, text in texts.items()})


def scaling(runs: list[Run]) -> pd.DataFrame:
    """A row for each count of workers and of cores. Only runs on one kind of machine are compared."""
    runs = [run for run in runs if run.finished and "workers" in run.record.sweep]
    rows = [_row(own) for own in group(sorted(runs, key=_conditions), _conditions).values()]
    alone = {row["machine"]: row for row in rows if row["workers"] == 1}
    for row in rows:
        if row["workers"] <= row["cores"] and (base := alone.get(row["machine"])):
            row["throughput_speed_up"] = row["steps_per_second"] / base["steps_per_second"]
            row["time_speed_up"] = base["seconds_to_score"] / row["seconds_to_score"]
    return pd.DataFrame(rows, columns=[*_COLUMNS, "machine"])


def _conditions(run: Run) -> tuple[str, int, int]:
    record = run.record
    processor = (record.hardware or "").rpartition(" of ")[2]
    return f"{processor}; {record.backend}", record.settings["workers"], record.threads or 1


def _row(runs: list[Run]) -> dict[str, Any]:
    machine, workers, cores = _conditions(runs[0])
    return {
        "workers": workers,
        "cores": cores,
        "seeds": len(runs),
        "steps_per_second": fmean(run.record.steps_per_second or math.nan for run in runs),
        "seconds_to_score": fmean(map(_seconds_to_score, runs)),
        "paper_speed_up": PAPER_SPEED_UPS.get(workers, math.nan),
        "machine": machine,
    }


def _seconds_to_score(run: Run) -> float:
    """Of training alone: start-up and evaluations are left out."""
    steps, scores = run.curves.get("training", (np.zeros(0), np.zeros(0)))
    reached = steps[scores >= REFERENCE_SCORE]
    return (
        reached[0] / run.record.steps_per_second if len(reached) and run.record.steps_per_second else math.nan
    )
