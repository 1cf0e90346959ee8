"""The figures of the suites `dpg-paper` and `baird`, drawn on the axes on which their claims were made."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from acbench.benchmarks.files import replacing
from acbench.benchmarks.reporting import drawing
from acbench.benchmarks.reporting.drawing import Look
from acbench.benchmarks.reporting.runs import Run, load_runs
from acbench.benchmarks.reporting.scoring import align

_DPG_TASKS = {
    "acbench/Bandit10-v0": "Bandit, 10 dimensions",
    "acbench/Bandit25-v0": "Bandit, 25 dimensions",
    "acbench/Bandit50-v0": "Bandit, 50 dimensions",
    "acbench/MountainCar-v0": "Mountain car",
    "acbench/Pendulum-v0": "Pendulum",
    "acbench/PuddleWorld-v0": "Puddle world",
}
_DPG_METHODS = ("deterministic", "stochastic", "Off-PAC")
_BAIRD_METHODS = ("TD(0)", "GTD2", "TDC", "Emphatic TD")
_BAIRD_ERRORS = {"value": "RMS value error", "pbe": "RMS projected Bellman error"}


def dpg_paper(folder: Path) -> None:
    """Figures 1 and 2 of Silver 2014."""
    runs, looks = load_runs([folder]), _looks(_DPG_METHODS)
    with drawing.paper_style():
        figure, panels = drawing.panels(list(_DPG_TASKS.values()), looks)
        for panel, env in zip(panels, _DPG_TASKS, strict=True):
            _draw_task(panel, [run for run in runs if run.record.env == env], looks, env)
        _save(figure, folder / "dpg-paper", runs)


def _draw_task(panel: Axes, runs: list[Run], looks: dict[str, Look], env: str) -> None:
    """Where every reward is negative, a logarithmic cost tells near-optimal policies apart."""
    if "Pendulum" in env:
        _draw_methods(panel, runs, looks)
        panel.set_ylabel("Return")
        panel.yaxis.set_major_formatter(lambda value, _: drawing.tick(value))
    else:
        _draw_methods(panel, runs, looks, sign=-1)
        panel.set(yscale="log", ylabel="Cost")


def baird(folder: Path) -> None:
    """Both errors, under expected and under sampled updates."""
    runs, looks = load_runs([folder]), _looks(_BAIRD_METHODS)
    cases = [(expected, error) for expected in (True, False) for error in _BAIRD_ERRORS]
    with drawing.paper_style():
        titles = ["Expected updates" if expected else "Sampled updates" for expected, _ in cases]
        figure, panels = drawing.panels(titles, looks)
        for panel, (expected, error) in zip(panels, cases, strict=True):
            wanted = {"expected": expected, "error": error}
            _draw_methods(
                panel, [run for run in runs if wanted.items() <= run.record.settings.items()], looks
            )
            panel.set(yscale="log", ylabel=_BAIRD_ERRORS[error])
            panel.set_ylim(bottom=max(panel.get_ylim()[0], 1e-4))  # Emphatic TD goes on to rounding error
        _save(figure, folder / "baird", runs)


def _looks(methods: tuple[str, ...]) -> dict[str, Look]:
    return {method: drawing.nth_look(index) for index, method in enumerate(methods)}


def _draw_methods(panel: Axes, runs: list[Run], looks: dict[str, Look], sign: int = 1) -> None:
    for label, look in looks.items():
        if own := [run for run in runs if run.record.label.startswith(label) and run.finished]:
            steps, scores = align([run.curves["evaluation"] for run in own])
            low, middle, high = np.percentile(sign * scores, [25, 50, 75], axis=0)
            panel.plot(steps, middle, **look)
            panel.fill_between(steps, low, high, color=look["color"], alpha=0.17, linewidth=0)
    failures = Counter(run.record.label for run in runs if run.record.status == "failed")
    if note := ", ".join(f"{count} {label}" for label, count in failures.items()):
        panel.text(
            0.5, 1.02, f"Failed, not drawn: {note}", transform=panel.transAxes, ha="center", fontsize=6
        )
        panel.set_title(panel.get_title(), pad=12)
    panel.set_xlim(left=0)
    panel.set_xlabel("Steps")
    panel.xaxis.set_major_formatter(lambda value, _: drawing.tick(value))


def _save(figure: Figure, stem: Path, runs: list[Run]) -> None:
    caption = f"Medians and quartiles over seeds. NumPy, {runs[0].record.hardware}."
    figure.text(0.5, 0, caption, ha="center", va="bottom", fontsize=6)
    picture = drawing.picture(stem.name, caption, figure)
    for suffix, content in ((".png", picture.png), (".pdf", picture.pdf)):
        with replacing(stem.with_suffix(suffix)) as scratch:
            scratch.write_bytes(content)
