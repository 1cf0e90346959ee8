"""Which reader a file needs, and which files of a folder hold the run."""

from dataclasses import replace
from pathlib import Path

from acbench.benchmarks.importing.arrays import read_curve, read_evaluations
from acbench.benchmarks.importing.events import read_events
from acbench.benchmarks.importing.log import Hints, Log
from acbench.benchmarks.importing.monitors import read_monitors
from acbench.benchmarks.importing.tables import read_table
from acbench.wrappers.errors import InputError

_EVALUATIONS = "evaluations.npz"
_KNOWN_TABLES = ("progress.csv", "progress.txt", "scores.txt", "evaluation_result_scalar.tsv")
_LOG_SUFFIXES = (".csv", ".tsv", ".txt", ".npy", ".npz")


def read_log(path: Path, hints: Hints) -> Log:
    if path.is_dir():
        return _read_folder(path, hints)
    if not path.is_file():
        raise InputError(f"There is no file or folder at {path}.")
    if _is_events(path):
        return read_events([path], hints)
    if path.suffix.lower() == ".npz":
        hints.allow_only("an .npz archive")
        return read_evaluations(path, hints)
    return read_curve(path, hints) if path.suffix.lower() == ".npy" else read_table(path, hints)


def _is_events(path: Path) -> bool:
    return "tfevents" in path.name and path.suffix.lower() not in _LOG_SUFFIXES


def _is_training_monitor(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith("monitor.csv") and not name.startswith(("eval", "test"))


def _read_folder(folder: Path, hints: Hints) -> Log:
    """Libraries log one run in several forms; the one nearest to the raw episodes is read."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    monitors = [path for path in files if _is_training_monitor(path)]
    if monitors and not (hints.step_column or hints.score_column):
        return _with_evaluations(read_monitors(monitors, hints), folder, hints)
    if tables := [path for path in files if path.name in _KNOWN_TABLES]:
        return _with_evaluations(read_table(_only(tables, folder), hints), folder, hints)
    if events := [path for path in files if _is_events(path)]:
        return _with_evaluations(read_events(events, hints), folder, hints)
    return read_log(_only([path for path in files if path.suffix.lower() in _LOG_SUFFIXES], folder), hints)


def _with_evaluations(training: Log, folder: Path, hints: Hints) -> Log:
    if hints.score_column or not (folder / _EVALUATIONS).is_file():
        return training
    evaluated = read_evaluations(folder / _EVALUATIONS, hints)
    return replace(
        training, source=f"{training.source}, {evaluated.source}", evaluations=evaluated.evaluations
    )


def _only(candidates: list[Path], folder: Path) -> Path:
    if not candidates:
        raise InputError(
            f"{folder} holds no logs. Name one run's file or folder; subfolders are not searched."
        )
    if len(candidates) > 1:
        raise InputError(
            f"{folder} holds several logs; name one: {', '.join(path.name for path in candidates)}."
        )
    return candidates[0]
