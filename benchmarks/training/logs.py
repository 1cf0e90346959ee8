"""A run's append-only logs. A checkpoint notes their lengths, and a resumed run cuts them back to those."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from acbench.benchmarks import records

_EVENTS = f"{records.TENSORBOARD}/events.out.tfevents.acbench"  # the usual name would hold the host's


def logs_reach(folder: Path, lengths: Mapping[str, int]) -> bool:
    """Whether the tables still hold all that they did at a checkpoint."""
    return all(
        (folder / name).is_file() and (folder / name).stat().st_size >= lengths[name] for name in lengths
    )


class Logs:
    def __init__(self, folder: Path, lengths: Mapping[str, int], step: int) -> None:
        (folder / records.TENSORBOARD).mkdir(exist_ok=True)
        self._files = {name: (folder / name).open("ab") for name in records.COLUMNS}
        for name, file in self._files.items():
            file.truncate(lengths.get(name, 0))
            if name not in lengths:
                self.write(name, *records.COLUMNS[name])
        # Each start has its own file, which a running TensorBoard follows, dropping the steps taken back.
        number = len(list((folder / records.TENSORBOARD).iterdir()))
        self._events_file = (folder / f"{_EVENTS}.{number:04d}").open("wb")
        self._events = RecordWriter(self._events_file)
        self._event(file_version="brain.Event:2")
        self._event(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, table: str, *cells: object) -> None:
        self._files[table].write((",".join(map(_cell, cells)) + "\n").encode())

    def scalars(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self.write(records.METRICS, step, name, f"{value:.6g}")
        summary = Summary(
            value=[Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
        )
        self._event(step=step, summary=summary)

    def flush(self) -> None:
        for file in (*self._files.values(), self._events_file):
            file.flush()

    def commit(self) -> dict[str, int]:
        """Puts the tables on disk, and returns their lengths."""
        self.flush()
        for file in self._files.values():
            os.fsync(file.fileno())
        return {name: os.fstat(file.fileno()).st_size for name, file in self._files.items()}

    def close(self) -> None:
        for file in (*self._files.values(), self._events_file):
            file.close()

    def _event(self, **fields: Any) -> None:
        self._events.write(Event(wall_time=time.time(), **fields).SerializeToString())


def _cell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)
