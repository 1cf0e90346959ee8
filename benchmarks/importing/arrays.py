"""NumPy files: Stable-Baselines3's `evaluations.npz`, and a bare curve in a `.npy`."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from acbench.benchmarks.importing.curves import collect
from acbench.benchmarks.importing.layouts import Layout
from acbench.benchmarks.importing.log import Hints, Log, score_rows
from acbench.wrappers.errors import InputError


def read_evaluations(path: Path, hints: Hints) -> Log:
    """`results` and `ep_lengths` have a row for each of `timesteps`, and a column per episode."""
    with _reading(path), path.open("rb") as file, NpzFile(file) as archive:
        held = list(archive)
        arrays = {
            name: _finite(archive[name]) for name in ("timesteps", "results", "ep_lengths") if name in held
        }
    if not {"timesteps", "results"} <= arrays.keys():
        raise InputError(f"{path} needs the arrays 'timesteps' and 'results'; it holds {held}.")
    steps, scores = arrays["timesteps"], arrays["results"]
    lengths = arrays.get("ep_lengths", np.full(scores.shape, np.nan))
    if steps.ndim != 1 or scores.shape[:1] != steps.shape or lengths.size != scores.size or not scores.size:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"{path} does not hold a row of episodes for each timestep: {shapes}.")
    if (np.diff(steps, prepend=0) < 0).any():
        raise InputError(f"{path}: 'timesteps' goes backwards.")
    episode_steps = np.repeat(steps, scores.size // steps.size)
    rows = score_rows(episode_steps, scores.ravel(), lengths.ravel() / hints.length_per_step)
    return Log("Stable-Baselines3 evaluations", evaluations=rows)


def read_curve(path: Path, hints: Hints) -> Log:
    """Scores at even intervals, the first at step 0."""
    hints.allow_only("a .npy array", "every", "kind")
    with _reading(path), path.open("rb") as file:
        scores = _finite(np.lib.format.read_array(file))
    if scores.ndim != 1:
        raise InputError(f"{path} has shape {scores.shape}; one run's curve has one dimension.")
    if hints.every is None:
        raise InputError(f"{path} holds scores but no steps. Give the steps between two scores with --every.")
    rows = score_rows(np.arange(len(scores)) * hints.every / hints.counts_per_step, scores)
    return collect(Layout("NumPy", None, {path.name: hints.kind}), "array", {path.name: rows})


def _finite(array: np.ndarray) -> np.ndarray:
    return np.asarray_chkfinite(array, dtype=float)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    # NumPy refuses pickled arrays with a ValueError, so a stranger's file runs no code.
    try:
        yield
    except (ValueError, TypeError, EOFError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a NumPy file of finite numbers: {error}") from error
