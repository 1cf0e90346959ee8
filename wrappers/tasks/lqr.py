"""A one-dimensional linear-quadratic regulator, and its exact solution for any linear policy.

s' = 0.9 s + 0.5 a + N(0, 0.1^2),    r = -(s^2 + 0.5 a^2),    s0 ~ N(0, 1)
"""

import math
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from acbench.wrappers.errors import InputError

DRIFT = 0.9
CONTROL = 0.5
NOISE_STD = 0.1
ACTION_COST = 0.5
ACTION_LIMIT = 4.0
GAMMA = 0.9


def reward[Real: (float, np.ndarray)](state: Real, action: Real) -> Real:
    return -(state**2 + ACTION_COST * action**2)


def expected_next[Real: (float, np.ndarray)](state: Real, action: Real) -> Real:
    return DRIFT * state + CONTROL * action


@dataclass(frozen=True)
class Solution:
    """Of the policy a ~ N(theta s, std^2), with no time limit and no bound on actions."""

    theta: float
    std: float = 0.0
    gamma: float = GAMMA

    def __post_init__(self) -> None:
        if not (0 <= self.gamma < 1 and self.gamma * self.loop_gain**2 < 1):
            raise InputError(f"The return is infinite at theta={self.theta} and gamma={self.gamma}.")

    @property
    def loop_gain(self) -> float:
        return expected_next(1.0, self.theta)

    @property
    def curvature(self) -> float:
        """K in V(s) = V(0) - K s^2."""
        return -reward(1.0, self.theta) / (1 - self.gamma * self.loop_gain**2)

    @property
    def action_slope(self) -> float:
        """k, where dQ/da = k s at a = theta s."""
        return -2 * (ACTION_COST * self.theta + self.gamma * self.curvature * CONTROL * self.loop_gain)

    @property
    def second_moment(self) -> float:
        """The sum of gamma^t E[s^2]: all that the gradient needs of the visits."""
        return (1 + self.gamma * self._shock / (1 - self.gamma)) / (1 - self.gamma * self.loop_gain**2)

    @property
    def objective(self) -> float:
        return self.value(1.0)  # V is linear in s^2, and E[s0^2] = 1

    @property
    def gradient(self) -> float:
        """dJ/dtheta."""
        return self.action_slope * self.second_moment

    def value[Real: (float, np.ndarray)](self, state: Real) -> Real:
        noise_cost = ACTION_COST * self.std**2 + self.gamma * self.curvature * self._shock
        return -self.curvature * state**2 - noise_cost / (1 - self.gamma)

    def action_value[Real: (float, np.ndarray)](self, state: Real, action: Real) -> Real:
        onward = self.value(expected_next(state, action)) - self.curvature * NOISE_STD**2
        return reward(state, action) + self.gamma * onward

    @property
    def _shock(self) -> float:
        """The variance of s' given s."""
        return NOISE_STD**2 + (CONTROL * self.std) ** 2


def optimal_theta(gamma: float = GAMMA) -> float:
    """From the positive root K of the Riccati equation, which is quadratic in one dimension."""
    square = gamma * CONTROL**2
    linear = ACTION_COST * (1 - gamma * DRIFT**2) - square
    curvature = 2 * ACTION_COST / (linear + math.sqrt(linear**2 + 4 * square * ACTION_COST))
    return -gamma * curvature * CONTROL * DRIFT / (ACTION_COST + square * curvature)


class LQR(gymnasium.Env):
    def __init__(self) -> None:
        self.observation_space = Box(-np.inf, np.inf, (1,), np.float32)
        self.action_space = Box(-ACTION_LIMIT, ACTION_LIMIT, (1,), np.float32)
        self._state = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._state = self.np_random.standard_normal()
        return np.array([self._state], np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        left, push = self._state, min(max(float(action[0]), -ACTION_LIMIT), ACTION_LIMIT)
        self._state = expected_next(left, push) + NOISE_STD * self.np_random.standard_normal()
        return np.array([self._state], np.float32), reward(left, push), False, False, {}
