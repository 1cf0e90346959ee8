"""Weights and optimiser statistics that several processes update at once, without locks (Recht 2011)."""

import math
import mmap
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from acbench.models.backend import Tensor, Variable, ops
from acbench.models.optimisers import OptimiserSettings
from acbench.models.state import Stateful

_CHUNK = 65_536  # floats; the optimiser's many passes over a chunk stay in a core's own cache
_ADAM_MOMENTUM = 0.9
_TINY = np.float32(1e-30)  # keeps the averages of a dead unit out of the subnormals, which are slow
_ALIGNMENT = 64  # bytes in a cache line


def flat(tensors: Sequence[Tensor]) -> Tensor:
    return ops.concatenate([ops.reshape(ops.cast(tensor, "float32"), (-1,)) for tensor in tensors])


def assign_flat(variables: Sequence[Variable], values: Tensor) -> None:
    start = 0
    for variable in variables:
        end = start + math.prod(variable.shape)
        variable.assign(ops.cast(ops.reshape(values[start:end], variable.shape), variable.dtype))
        start = end


class SharedWeights(Stateful):
    """Flat arrays in one block of memory, which is private until `share` or `attach`.

    A count has one cell for each process and is their sum, so that no increment is lost.
    """

    weights: np.ndarray
    mean_square: np.ndarray
    momentum: np.ndarray
    input_statistics: np.ndarray
    inputs_seen: np.ndarray
    """The number of observations behind `input_statistics`."""
    _steps: np.ndarray
    _updates: np.ndarray

    def __init__(
        self, weights: np.ndarray, input_statistics: np.ndarray, settings: OptimiserSettings, processes: int
    ) -> None:
        self._settings = settings
        self._layout = {
            "weights": (np.float32, weights.size),
            "mean_square": (np.float32, weights.size * (settings.optimizer != "sgd")),
            "momentum": (np.float32, weights.size * (settings.optimizer == "adam")),
            "input_statistics": (np.float32, input_statistics.size),
            "inputs_seen": (np.int64, 1),
            "_steps": (np.int64, processes),
            "_updates": (np.int64, processes),
        }
        self._scratch = np.empty(_CHUNK, np.float32)
        self._map(-1, process=0)
        self.weights[:], self.input_statistics[:] = weights, input_statistics
        if settings.optimizer == "rmsprop":
            self.mean_square[:] = settings.initial_mean_square

    def share(self, file: IO[bytes]) -> None:
        """Moves everything into an empty file, for other processes to `attach`."""
        file.write(self._block)
        file.flush()
        self._map(file.fileno(), process=0)

    def attach(self, descriptor: int, process: int) -> None:
        self._map(descriptor, process)

    def _map(self, descriptor: int, process: int) -> None:
        sizes = [np.dtype(dtype).itemsize * count for dtype, count in self._layout.values()]
        offsets = np.cumsum([0] + [size + -size % _ALIGNMENT for size in sizes]).tolist()
        self._block, self._process = mmap.mmap(descriptor, offsets.pop()), process
        for (name, (dtype, count)), offset in zip(self._layout.items(), offsets, strict=True):
            setattr(self, name, np.frombuffer(self._block, dtype, count, offset))

    @property
    def steps(self) -> int:
        return sum(self._steps.tolist())

    @property
    def updates(self) -> int:
        return sum(self._updates.tolist())

    def count_steps(self, steps: int) -> None:
        self._steps[self._process] += steps

    def descend(self, gradient: np.ndarray, learning_rate: float, scale: float = 1.0) -> None:
        """One optimiser step down `scale` times the gradient, in place."""
        self._updates[self._process] += 1
        rule = {"rmsprop": self._rmsprop, "adam": self._adam, "sgd": self._sgd}[self._settings.optimizer]
        with np.errstate(all="ignore"):  # a diverged run is reported from its metrics
            for start in range(0, gradient.size, _CHUNK):
                part = slice(start, start + _CHUNK)
                step = self._scratch[: gradient[part].size]
                rule(part, gradient[part], learning_rate, scale, step)
                weights = self.weights[part]
                weights -= step

    def _sgd(self, part: slice, gradient: np.ndarray, rate: float, scale: float, step: np.ndarray) -> None:
        np.multiply(gradient, rate * scale, step)

    def _rmsprop(
        self, part: slice, gradient: np.ndarray, rate: float, scale: float, step: np.ndarray
    ) -> None:
        """g <- rho g + (1 - rho) gradient^2; step = rate gradient / sqrt(g + epsilon)."""
        _average(self.mean_square[part], np.square(gradient, step), scale**2, self._settings.decay, step)
        np.sqrt(np.add(self.mean_square[part], self._settings.epsilon, step), step)
        np.divide(gradient, step, step)
        step *= rate * scale

    def _adam(self, part: slice, gradient: np.ndarray, rate: float, scale: float, step: np.ndarray) -> None:
        """As Keras has it, with the bias corrected by the count of all workers' updates."""
        decay, updates = self._settings.decay, self.updates
        _average(self.momentum[part], gradient, scale, _ADAM_MOMENTUM, step)
        _average(self.mean_square[part], np.square(gradient, step), scale**2, decay, step)
        np.add(np.sqrt(self.mean_square[part], step), self._settings.epsilon, step)
        np.divide(self.momentum[part], step, step)
        step *= rate * math.sqrt(1 - decay**updates) / (1 - _ADAM_MOMENTUM**updates)

    def snapshot(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._layout}

    def restore(self, saved: dict[str, Any]) -> None:
        for name in self._layout:
            getattr(self, name)[:] = saved[name]


def _average(mean: np.ndarray, values: np.ndarray, scale: float, decay: float, scratch: np.ndarray) -> None:
    """mean <- decay mean + (1 - decay) scale values."""
    np.multiply(values, (1 - decay) * scale, scratch)
    scratch += _TINY
    mean *= decay
    mean += scratch
