"""Tables with a step column and a score column."""

from pathlib import Path

from acbench.benchmarks.importing.curves import collect, unrecognised
from acbench.benchmarks.importing.layouts import TABLES, Layout, find_layout, spelling
from acbench.benchmarks.importing.log import Hints, Log, score_rows
from acbench.benchmarks.importing.monitors import is_monitor_header, read_monitors
from acbench.benchmarks.importing.sheet import Sheet, open_sheet


def read_table(path: Path, hints: Hints) -> Log:
    """Reads delimited text. A monitor is known by its columns, whatever the file is called."""
    sheet = open_sheet(path, lambda names: bool(_layout(names, hints)) or is_monitor_header(names))
    if (layout := _layout(sheet.header, hints)) and layout.step:
        return _read_curves(sheet, layout, layout.step, hints)
    if is_monitor_header(sheet.header) and not (hints.step_column or hints.score_column):
        return read_monitors([path], hints)
    raise unrecognised(str(path), "column", sheet.header, hints, "--step-column and --score-column")


def _layout(names: list[str], hints: Hints) -> Layout | None:
    layout = find_layout(names, TABLES, hints)
    return layout if layout and layout.step else None


def _read_curves(sheet: Sheet, layout: Layout, step: str, hints: Hints) -> Log:
    hints.allow_only("a table", "step_column", "score_column", "kind", "decimal")
    if seed := spelling("seed", sheet.header):
        sheet.require_constant(seed)
    table = sheet.numbers([step, *layout.scores, *filter(None, [layout.seconds])], hints.decimal)
    table = table.dropna(how="all", subset=[step, *layout.scores])
    sheet.require_counts(table[step])
    sheet.require_order(table[step])
    steps = table[step] / hints.counts_per_step
    seconds = table.get(layout.seconds, float("nan"))
    series = {score: score_rows(steps, table[score], seconds=seconds) for score in layout.scores}
    return collect(layout, "table", series)
