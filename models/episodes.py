"""Collecting whole episodes, each played from start to end by one policy."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import optree

from acbench.models.state import Stateful
from acbench.wrappers.spaces import Transition


class Trajectory(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    cut_observation: np.ndarray | None = None
    """Where it stood, if a time limit ended it and not a terminal."""


class EpisodeCollector(Stateful):
    """Hands over `quota` episodes from each environment, all begun since the previous hand-over.

    Taking the first episodes to end would favour short ones, and keeping one that spans an update would mix
    two policies. So an environment that has met its quota plays on unrecorded, as does one that an update
    catches part-way. With one environment, every step is used.
    """

    def __init__(self, envs: int, quota: int, horizon: int) -> None:
        self._quota, self._horizon = quota, horizon
        self._ages = [0] * envs
        self._start_batch()

    @property
    def empty(self) -> bool:
        return not self._finished and not any(self._steps)

    def add(self, transition: Transition, actions: np.ndarray) -> list[Trajectory] | None:
        for row, age in enumerate(self._ages):
            over = transition.last[row] or age + 1 == self._horizon
            self._ages[row] = 0 if over else age + 1
            if self._wanted[row] and age == len(self._steps[row]):  # recorded since its start
                self._steps[row].append((transition.observation[row], actions[row], transition.reward[row]))
                if over:
                    self._finish(row, None if transition.terminal[row] else transition.next_observation[row])
        if any(self._wanted):
            return None
        finished = self._finished
        self._start_batch()
        return finished

    def _finish(self, row: int, cut_observation: np.ndarray | None) -> None:
        observations, actions, rewards = map(np.array, zip(*self._steps[row], strict=True))
        self._finished.append(Trajectory(observations, actions, rewards, cut_observation))
        self._steps[row] = []
        self._wanted[row] -= 1

    def _start_batch(self) -> None:
        self._wanted = [self._quota] * len(self._ages)
        self._steps: list[list[tuple[Any, ...]]] = [[] for _ in self._ages]
        self._finished: list[Trajectory] = []

    def snapshot(self) -> dict[str, Any]:
        """Between batches only the episodes' ages matter."""
        return {"_ages": self._ages}


def chunks[Columns: tuple](columns: Columns, size: int) -> Iterator[Columns]:
    """The arrays in pieces of `size` rows. The last is padded with zeros, so that shapes never vary."""

    def piece(column: np.ndarray, start: int) -> np.ndarray:
        padded = np.zeros((size, *column.shape[1:]), column.dtype)
        padded[: len(column) - start] = column[start : start + size]
        return padded

    for start in range(0, len(columns[0]), size):
        yield optree.tree_map(lambda column, start=start: piece(column, start), columns)  # type: ignore
