"""Exploration noise, drawn on the host from the agent's generator."""

import numpy as np

from acbench.models.state import Stateful


class OrnsteinUhlenbeck(Stateful):
    """n <- n - theta n + sigma N(0, 1), for each environment and action dimension; the time step is 1.

    With theta = 1 this is plain Gaussian noise.
    """

    def __init__(self, shape: tuple[int, int], theta: float, sigma: float) -> None:
        self._theta = theta
        self._sigma = sigma
        self._noise = np.zeros(shape, np.float32)

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        shock = rng.standard_normal(self._noise.shape, np.float32)
        self._noise = (1 - self._theta) * self._noise + self._sigma * shock
        return self._noise

    def reset(self, rows: np.ndarray) -> None:
        self._noise = np.where(rows[:, None], np.float32(0), self._noise)


def epsilon_greedy(q_values: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
    rows, actions = q_values.shape
    explore = rng.random(rows) < epsilon
    return np.where(explore, rng.integers(actions, size=rows), q_values.argmax(axis=-1)).astype(np.int32)
