"""The continuous bandit of Silver 2014, section 5.1: one step, with the cost (a - a*)' C (a - a*)."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

BEST_ACTION = 4.0
EIGENVALUES = (0.1, 1.0)


class Bandit(gymnasium.Env):
    """C takes the two eigenvalues in turn, under a random rotation that is the same in every run."""

    def __init__(self, dimensions: int) -> None:
        self.observation_space = Discrete(1)
        self.action_space = Box(-np.inf, np.inf, (dimensions,), np.float64)
        rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((dimensions, dimensions))).Q
        self.curvature = rotation * np.resize(EIGENVALUES, dimensions) @ rotation.T

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        return 0, {}

    def step(self, action: np.ndarray) -> tuple[int, float, bool, bool, dict]:
        miss = action - BEST_ACTION
        return 0, -float(miss @ self.curvature @ miss), True, False, {}
