"""Score against each numeric setting that was swept."""

import re
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from acbench.benchmarks.reporting import drawing
from acbench.benchmarks.reporting.definitions import DEFINITIONS
from acbench.benchmarks.reporting.drawing import Look, Looks, Picture
from acbench.benchmarks.reporting.rows import Row, group, is_number, method_name, method_order
from acbench.benchmarks.reporting.scoring import Result

_MARKERS = "osD^vPX<>"


def sweeps(results: list[Result], looks: Looks, definition: str) -> Iterator[Picture]:
    for key in sorted({key for result in results for key in result.row.variant}):
        swept = {result.row: result for result in results if _swept(result.row, key)}
        if len({row.variant[key] for row in swept}) > 1:
            yield _sweep(swept, key, looks, definition)


def _swept(row: Row, key: str) -> bool:
    """Runs started by hand with different values count too, but two budgets are not a sweep."""
    return is_number(row.variant.get(key)) and (key != "steps" or key in row.record.sweep)


def _series_name(row: Row, key: str) -> str:
    return method_name(
        row.record.label, {other: value for other, value in row.variant.items() if other != key}
    )


def _series_looks(rows: list[Row], key: str, looks: Looks) -> dict[str, Look]:
    """A label keeps its colour; its other settings change the marker and the dash."""
    series = {}
    for label, own in group(sorted(rows, key=method_order), lambda row: row.record.label).items():
        for index, name in enumerate(dict.fromkeys(_series_name(row, key) for row in own)):
            marks = {"marker": _MARKERS[index % len(_MARKERS)], "markersize": 4}
            dash = {"dashes": (1 + 4 / index, 1.5)} if index else {}
            series[name] = looks.of_label[label] | marks | dash
    return series


def _sweep(results: dict[Row, Result], key: str, looks: Looks, definition: str) -> Picture:
    tasks = drawing.by_task(list(results))
    series = _series_looks(list(results), key, looks)
    figure, panels = drawing.panels([drawing.task_title(own[0]) for own in tasks], series)
    for panel, rows in zip(panels, tasks, strict=True):
        for name, own in group(rows, lambda row: _series_name(row, key)).items():
            _draw_series(
                panel,
                sorted((results[row] for row in own), key=lambda one: one.row.variant[key]),
                key,
                series[name],
            )
        values = [row.variant[key] for row in rows]
        if min(values) > 0 and max(values) >= 10 * min(values):
            panel.set_xscale("log")
            panel.xaxis.set_minor_formatter(NullFormatter())
        panel.set_xlabel(drawing.as_text(key))
        drawing.score_axis(panel, rows[0])
    caption = (
        f"Score ({DEFINITIONS[definition]}) against {key}. Lines join the means and small dots are seeds. "
        "A cross on the axis marks a value at which a run failed."
    )
    return drawing.picture("sweep-" + re.sub(r"\W", "_", key), caption, figure)


def _draw_series(panel: Axes, results: list[Result], key: str, look: Look) -> None:
    values = [result.row.variant[key] for result in results]
    seeds = [result.scores for result in results]
    panel.plot(values, [scores.mean() if len(scores) else np.nan for scores in seeds], **look)
    dots = np.repeat(values, [len(scores) for scores in seeds]), np.concatenate(seeds)
    panel.plot(*dots, ".", color=look["color"], markersize=4, alpha=0.45, markeredgewidth=0)
    failed = [
        one.row.variant[key] for one in results if any(run.record.status == "failed" for run in one.row.runs)
    ]
    if failed:
        on_axis = panel.get_xaxis_transform()
        panel.plot(failed, [0] * len(failed), "x", color=look["color"], transform=on_axis, clip_on=False)
