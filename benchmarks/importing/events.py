"""TensorBoard event files, read without TensorFlow."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.tensorflow_stub import errors
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New
from tensorboard.util.tensor_util import make_ndarray

from acbench.benchmarks.importing.curves import collect, unrecognised
from acbench.benchmarks.importing.layouts import EVENTS, find_layout
from acbench.benchmarks.importing.log import LARGEST_COUNT, Hints, Log, score_rows
from acbench.wrappers.errors import InputError

_Point = tuple[int, float, float]
"""Step, value and wall time."""


def read_events(paths: list[Path], hints: Hints) -> Log:
    """Reads one run's event files, which are several if it was resumed."""
    hints.allow_only("TensorBoard events", "step_column", "score_column", "kind")
    where = paths[0] if len(paths) == 1 else paths[0].parent
    notes: list[str] = []
    scalars, started = _read_scalars(paths, notes)
    if not scalars:
        raise InputError(f"{where} holds no scalars.")
    layout = find_layout(list(scalars), EVENTS, hints)
    if layout is None:
        raise unrecognised(str(where), "tag", scalars, hints, "the score's tag with --score-column")
    series = {}
    for tag in layout.scores:
        points = _latest_history(tag, scalars[tag], notes)
        steps = _steps(points, scalars[layout.step]) if layout.step else points["step"]
        if not (steps.between(0, LARGEST_COUNT).all() and steps.is_monotonic_increasing):
            raise InputError(f"{where}: {layout.step or 'the step'} is not a rising count at every {tag!r}.")
        series[tag] = score_rows(
            steps / hints.counts_per_step, points["value"], seconds=points["time"] - started
        )
    log = collect(layout, "events", series)
    log.notes += notes
    return log


def _read_scalars(paths: list[Path], notes: list[str]) -> tuple[dict[str, list[_Point]], float]:
    scalars = defaultdict(list)
    started = np.inf
    for path in paths:
        for event in _events(path, notes):
            started = min(started, event.wall_time or np.inf)
            for value in event.summary.value:
                if (number := _scalar(value)) is not None:
                    scalars[value.tag].append((event.step, number, event.wall_time))
    return dict(scalars), started


def _events(path: Path, notes: list[str]) -> Iterator[Event]:
    # TensorBoard's own loaders import TensorFlow wherever it is installed; this reader is their fallback.
    reader = PyRecordReader_New(str(path))
    try:
        while True:
            reader.GetNext()
            yield Event.FromString(reader.record())
    except errors.OutOfRangeError:
        return
    except errors.DataLossError as error:
        if "truncated record" not in error.message:
            raise InputError(f"{path} is damaged, or is not an event file: a checksum fails.") from error
        notes.append(f"{path.name} is cut off inside an event; the events before it were read.")


def _scalar(value: Summary.Value) -> float | None:
    """TensorFlow 1 and PyTorch write a plain float; TensorFlow 2 writes a tensor with no dimensions."""
    if value.HasField("simple_value"):
        return value.simple_value
    if value.HasField("tensor") and not value.tensor.tensor_shape.dim:
        array = make_ndarray(value.tensor)
        return float(array) if array.dtype.kind in "fiu" else None
    return None


def _latest_history(tag: str, logged: list[_Point], notes: list[str]) -> pd.DataFrame:
    """A run resumed from a checkpoint logs some steps again, and the later values replace the earlier."""
    kept: list[_Point] = []
    for point in sorted(logged, key=lambda point: point[2]):
        if kept and point[0] < kept[-1][0]:
            notes.append(
                f"{tag!r} restarts at step {point[0]:,}; what it had logged from there on was dropped."
            )
            kept = [earlier for earlier in kept if earlier[0] < point[0]]
        kept.append(point)
    return pd.DataFrame(kept, columns=["step", "value", "time"])


def _steps(points: pd.DataFrame, counter: list[_Point]) -> pd.Series:
    return points["step"].map({step: value for step, value, _ in counter})
