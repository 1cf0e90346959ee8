"""The `estimators` suite: a table and a figure of each gradient estimator's bias and variance."""

import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from acbench.benchmarks.files import replacing
from acbench.benchmarks.reporting import drawing
from acbench.wrappers.errors import AcbenchError

_TASKS = {"mdp": "Small MDP, softmax policy", "lqr": "LQR, Gaussian policy"}
# The legend's text, the look, and the offset within a row.
_CRITICS: dict[str, tuple[str, drawing.Look, float]] = {
    "none": ("no critic", {"color": drawing.PALETTE[6], "marker": "s"}, 0.0),
    "exact": ("exact critic", {"color": drawing.PALETTE[0], "marker": "o"}, -0.17),
    "halved": ("wrong critic (half the true values)", {"color": drawing.PALETTE[1], "marker": "D"}, 0.17),
}


def run(folder: Path) -> None:
    """Measures in another process, so that this one never loads Keras."""
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / "estimators.csv"
    if subprocess.run([sys.executable, "-m", f"{__package__}.estimator_measurement", table]).returncode:
        raise AcbenchError("The estimators could not be measured; the error is above.")
    with drawing.paper_style():
        picture = drawing.picture("estimators", "", draw(pd.read_csv(table)))
    for suffix, content in ((".png", picture.png), (".pdf", picture.pdf)):
        with replacing(table.with_suffix(suffix)) as scratch:
            scratch.write_bytes(content)


def draw(table: pd.DataFrame) -> Figure:
    """A row for each estimator, and for each task a panel of variance beside one of bias."""
    figure = Figure(figsize=(9.5, 6), layout="constrained")
    panels = figure.subplots(1, 2 * len(_TASKS), sharey=True)
    places = _label_rows(panels[0], table)
    table = table.assign(place=table["estimator"].map(places))
    for variance, bias, (task, title) in zip(panels[::2], panels[1::2], _TASKS.items(), strict=True):
        variance.set_title(title, loc="left", fontweight="bold")
        _draw_task(variance, bias, table[table["task"] == task])
    handles = [
        Line2D([], [], linestyle="", markersize=4, label=text, **look) for text, look, _ in _CRITICS.values()
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    first = table.iloc[0]
    figure.supxlabel(
        f"One episode's estimate against the exact gradient $g$, from {first['episodes']:,} episodes. "
        f"Bars are two standard errors. {first['backend']}, {first['hardware']}.",
        fontsize=7,
    )
    return figure


def _label_rows(panel: Axes, table: pd.DataFrame) -> dict[str, int]:
    """Each family has a heading, and then its estimators. Returns the estimators' places."""
    labels: list[str] = []
    for family, own in table.groupby("family", sort=False):
        labels += [str(family), *own["estimator"].unique()]
    panel.set_yticks(range(len(labels)), [_typeset(label) for label in labels])
    panel.set_ylim(len(labels) - 0.4, -0.6)
    for label, text in zip(labels, panel.get_yticklabels(), strict=True):
        text.set_fontweight("bold" if label in set(table["family"]) else "normal")
    return {label: place for place, label in enumerate(labels)}


def _typeset(label: str) -> str:
    return re.sub(r"lambda|gamma\^t", r"$\\\g<0>$", label).replace(" - ", " \N{MINUS SIGN} ")


def _draw_task(variance: Axes, bias: Axes, table: pd.DataFrame) -> None:
    for (_, critic), own in table.groupby(["family", "critic"]):
        _, look, offset = _CRITICS[critic]
        dots: drawing.Look = {"linestyle": "", "markersize": 3.5, **look}
        variance.plot(own["variance"], own["place"] + offset, **dots)
        bias.errorbar(
            own["bias"], own["place"] + offset, xerr=2 * own["standard_error"], elinewidth=0.9, **dots
        )
    variance.set(xscale="log", xlabel=r"Variance / $\|g\|^2$")
    bias.set(xlabel=r"$\|$Bias$\|$ / $\|g\|$", xlim=(-0.04 * bias.get_xlim()[1], None))
    bias.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for panel in (variance, bias):
        panel.tick_params(axis="y", length=0)
