"""From the named series of a table or an event file to a log."""

from collections.abc import Iterable

import pandas as pd

from acbench.benchmarks.importing.layouts import Layout, spelling
from acbench.benchmarks.importing.log import Hints, Log
from acbench.wrappers.errors import InputError, unknown

_NAMES_SHOWN = 40


def collect(layout: Layout, form: str, series: dict[str, pd.DataFrame]) -> Log:
    """The log that holds the rows of each of the layout's scores."""
    log = Log(f"{layout.library} {form}".strip())
    for score, kind in layout.scores.items():
        if kind is None:
            log.notes.append(f"{score!r} was read as evaluations. For training scores, use --kind.")
        log.add(kind or "evaluations", series[score])
    return log


def unrecognised(where: str, noun: str, names: Iterable[str], hints: Hints, options: str) -> InputError:
    """The error for a log whose scores cannot be found."""
    found = [name for name in names if name]
    for wanted in (hints.step_column, hints.score_column):
        if wanted and not spelling(wanted, found):
            return InputError(f"{where}: {unknown(noun, wanted, found)}")
    shown = ", ".join(map(repr, found[:_NAMES_SHOWN])) + (", ..." if len(found) > _NAMES_SHOWN else "")
    return InputError(f"{where} follows no known layout. Give {options}. Its {noun}s are: {shown}.")
