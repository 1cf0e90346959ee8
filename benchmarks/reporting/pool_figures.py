"""Aggregate intervals and performance profiles."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure, SubFigure

from acbench.benchmarks.reporting import drawing
from acbench.benchmarks.reporting.drawing import Looks, Picture
from acbench.benchmarks.reporting.pools import Pool
from acbench.benchmarks.reporting.statistics import METRICS
from acbench.benchmarks.reporting.tables import METRIC_NAMES


def across_tasks(pools: list[Pool], looks: Looks) -> Iterator[Picture]:
    if pools:
        yield _intervals(pools, looks)
        yield _profiles(pools, looks)


def _intervals(pools: list[Pool], looks: Looks) -> Picture:
    names = [[drawing.as_text(method, 36) for method in pool.results] for pool in pools]
    heights = [1.0 + len(own) * (0.22 + 0.12 * max(name.count("\n") for name in own)) for own in names]
    margin = 0.25 + 0.07 * max(len(line) for own in names for name in own for line in name.split("\n"))
    width = 6.4 + margin
    figure = Figure(figsize=(width, sum(heights)))
    strips = figure.subfigures(len(pools), height_ratios=heights, squeeze=False)[:, 0]
    for strip, pool, own, height in zip(strips, pools, names, heights, strict=True):
        edges = {
            "left": margin / width,
            "right": 1 - 0.2 / width,
            "bottom": 0.42 / height,
            "top": 1 - 0.52 / height,
        }
        _draw_intervals(strip, pool, own, looks, edges)
        title = drawing.as_text(f"{pool.title}: {pool.normalisation} score", 100)
        strip.suptitle(title, y=1 - 0.08 / height, fontsize=9, fontweight="bold")
    caption = "Aggregates with 95% stratified bootstrap intervals. For the optimality gap, lower is better."
    return drawing.picture("aggregate", caption, figure)


def _draw_intervals(
    strip: SubFigure, pool: Pool, names: list[str], looks: Looks, edges: dict[str, float]
) -> None:
    colours = [looks.of_method[method]["color"] for method in pool.results]
    places = np.arange(len(names))
    for panel, metric in zip(strip.subplots(1, len(METRICS), gridspec_kw=edges), METRICS, strict=True):
        value, low, high = np.array([metrics[metric] for metrics in pool.aggregates.values()]).T
        panel.hlines(places, low, high, colors=colours, linewidth=7, alpha=0.5)
        panel.scatter(value, places, c=colours, s=18, edgecolors="black", linewidths=0.5, zorder=3)
        panel.set(title=METRIC_NAMES[metric], ylim=(len(names) - 0.4, -0.6))
        panel.set_yticks(*((places, names) if metric == METRICS[0] else ([],)))
        panel.tick_params(left=False)
        panel.grid(False, axis="y")
        panel.margins(x=0.12)
        panel.locator_params(axis="x", nbins=3)
        panel.xaxis.set_major_formatter(lambda position, _: drawing.tick(position))
        panel.spines["left"].set_visible(False)


def _profiles(pools: list[Pool], looks: Looks) -> Picture:
    legend = looks.legend({method for pool in pools for method in pool.results})
    figure, panels = drawing.panels([pool.title for pool in pools], legend)
    for panel, pool in zip(panels, pools, strict=True):
        for method, (fraction, low, high) in pool.profiles.items():
            look = looks.of_method[method]
            panel.step(pool.thresholds, fraction, where="post", **look)
            panel.fill_between(
                pool.thresholds, low, high, step="post", color=look["color"], alpha=0.17, linewidth=0
            )
        panel.set(xlabel=f"{pool.normalisation.capitalize()} score τ", ylabel="Fraction of runs above τ")
        panel.set(xlim=pool.thresholds[[0, -1]], ylim=(-0.02, 1.02))
    caption = "Performance profiles, with pointwise 95% stratified bootstrap bands. Higher is better."
    return drawing.picture("profiles", caption, figure)
