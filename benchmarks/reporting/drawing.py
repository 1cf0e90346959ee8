"""What all figures share: the style, one look for each method, a grid of panels, and saving."""

import io
import logging
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from acbench.benchmarks.reporting.rows import Row, group, method_order
from acbench.benchmarks.reporting.wording import one_line

# Okabe and Ito's colour-blind safe palette, without the yellow that vanishes on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")
_MOST_VARIANTS_IN_LEGEND = 7

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # fixed, since searching for a free place is most of the time that a large grid takes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}

Look = dict[str, Any]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    pdf: bytes
    inches: float


@contextmanager
def paper_style() -> Iterator[None]:
    """Ignores the user's own matplotlib settings, and leaves them as they were."""
    logging.getLogger("fontTools").setLevel(logging.WARNING)  # it logs a hundred lines for each PDF
    with matplotlib.style.context(["default", _STYLE]):
        yield


class Looks:
    """One colour and dash for each method, the same in every figure."""

    def __init__(self, rows: list[Row]) -> None:
        by_label = group(sorted(rows, key=method_order), lambda row: row.record.label)
        variants = {label: list(dict.fromkeys(row.method for row in own)) for label, own in by_label.items()}
        self.of_label = {label: nth_look(index) for index, label in enumerate(variants)}
        methods = [method for own in variants.values() for method in own]
        self.of_method = {method: nth_look(index) for index, method in enumerate(methods)}
        self._unlisted: set[str] = set()
        if len(methods) > len(PALETTE):
            for label, own in variants.items():
                self._shade(own, self.of_label[label])

    def _shade(self, variants: list[str], look: Look) -> None:
        """Too many methods for the palette: a label's variants become shades of its colour, light to dark."""
        colour = np.array(to_rgb(look["color"]))
        for method, light in zip(variants, np.linspace(0.65, -0.45, len(variants)), strict=True):
            shade = colour + light * (1 - colour if light > 0 else colour) if len(variants) > 1 else colour
            self.of_method[method] = look | {"color": to_hex(tuple(shade))}
        if len(variants) > _MOST_VARIANTS_IN_LEGEND:
            self._unlisted |= set(variants[1:-1]) - {variants[len(variants) // 2]}

    def legend(self, methods: set[str]) -> dict[str, Look]:
        listed = methods - self._unlisted or methods
        return {method: look for method, look in self.of_method.items() if method in listed}


def nth_look(index: int) -> Look:
    return {
        "color": PALETTE[index % len(PALETTE)],
        "linestyle": _DASHES[index // len(PALETTE) % len(_DASHES)],
    }


def as_text(label: str, width: int = 60) -> str:
    """Wrapped, and safe from being read as mathematics."""
    return textwrap.fill(one_line(label), width, max_lines=3).replace("$", r"\$")


def panels(titles: list[str], legend: dict[str, Look]) -> tuple[Figure, list[Axes]]:
    """A grid under its legend, laid out in inches: a layout engine takes seconds on 57 panels."""
    columns = (
        2 if len(titles) == 4 else min(len(titles), 3 if len(titles) <= 12 else 4 if len(titles) <= 24 else 6)
    )
    rows = math.ceil(len(titles) / columns)
    panel_width, panel_height = {1: (5.2, 3.3), 2: (3.5, 2.6)}.get(columns, (2.6, 2.1))
    width = columns * panel_width
    names = [as_text(name) for name in legend]
    longest = max(len(line) for name in names for line in name.split("\n"))
    across = max(1, min(len(names), int(width / (0.062 * longest + 0.6))))
    legend_height = 0.1 + math.ceil(len(names) / across) * (
        0.18 + 0.13 * max(name.count("\n") for name in names)
    )
    height = rows * panel_height + legend_height
    figure = Figure(figsize=(width, height))
    handles = [Line2D([], [], **look) for look in legend.values()]
    figure.legend(handles, names, loc="upper center", ncols=across)
    axes = []
    for index, title in enumerate(titles):
        left, bottom = (
            index % columns * panel_width + 0.68,
            (rows - 1 - index // columns) * panel_height + 0.46,
        )
        panel = figure.add_axes(
            (left / width, bottom / height, (panel_width - 0.86) / width, (panel_height - 0.84) / height)
        )
        panel.set_title(as_text(title, int(panel_width * 11.5)))
        panel.xaxis.set_label_coords(0.5, -0.26 / (panel_height - 0.84))
        panel.yaxis.set_label_coords(-0.5 / (panel_width - 0.86), 0.5)
        panel.locator_params(nbins=5)
        axes.append(panel)
    return figure, axes


def task_title(row: Row) -> str:
    return row.record.env + (", sticky actions" if row.record.protocol == "sticky" else "")


def by_task(rows: list[Row]) -> list[list[Row]]:
    """The rows of each panel. Protocols never share one, and neither do errors and returns."""
    return list(group(rows, lambda row: (task_title(row), row.is_error)).values())


def score_axis(panel: Axes, row: Row) -> None:
    panel.set_ylabel("Error" if row.is_error else "Score")
    if not row.is_error:
        panel.yaxis.set_major_formatter(lambda value, _: tick(value))
    elif panel.dataLim.y1 > 0:
        panel.set_yscale("log")
        low = panel.dataLim.minposy
        # A diverging method can pass 1e300, where matplotlib's margins overflow.
        panel.set_ylim(max(low, 1e-100) / 1.5, min(max(panel.dataLim.y1, low), 1e100) * 1.5)


def tick(value: float) -> str:
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}".replace("-", "\N{MINUS SIGN}")
    return f"{round(value, 12):zg}".replace("-", "\N{MINUS SIGN}")


def picture(name: str, caption: str, figure: Figure) -> Picture:
    png, pdf = io.BytesIO(), io.BytesIO()
    inches = figure.get_size_inches()
    figure.savefig(png, format="png", dpi=200 if inches.max() < 12 else 120)
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})  # a date would change the bytes
    return Picture(name, caption, png.getvalue(), pdf.getvalue(), float(inches[0]))
