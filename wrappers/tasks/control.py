"""The mountain car, pendulum and puddle world of Silver 2014, section 5.2.

The paper gives no dynamics. These are RLPark's, the library of Degris 2012, against which it compares.
Gymnasium's tasks of the same names have other rewards.
"""

import math
from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

Pair = tuple[float, float]


def _clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


class _PlanarTask(gymnasium.Env, ABC):
    """Two state variables and a fixed start. Plain floats are several times as fast as arrays here."""

    low: Pair
    high: Pair
    start: Pair
    action_limit: float
    action_size = 1

    def __init__(self) -> None:
        self.observation_space = Box(np.array(self.low, np.float32), np.array(self.high, np.float32))
        self.action_space = Box(-self.action_limit, self.action_limit, (self.action_size,), np.float32)
        self.state = self.start

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = self.start
        return np.array(self.state, np.float32), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        limit = self.action_limit
        self.state, reward, terminal = self._move([_clip(float(push), -limit, limit) for push in action])
        return np.array(self.state, np.float32), reward, terminal, False, {}

    @abstractmethod
    def _move(self, action: list[float]) -> tuple[Pair, float, bool]:
        """The next state, the reward, and whether the goal is reached."""


class MountainCar(_PlanarTask):
    low, high, start = (-1.2, -0.07), (0.6, 0.07), (-0.5, 0.0)
    action_limit = 1.0

    def _move(self, action: list[float]) -> tuple[Pair, float, bool]:
        (left, slowest), (goal, fastest), (position, velocity) = self.low, self.high, self.state
        velocity = _clip(velocity + 0.001 * action[0] - 0.0025 * math.cos(3 * position), slowest, fastest)
        position = _clip(position + velocity, left, goal)
        return (position, 0.0 if position == left else velocity), -1.0, position == goal


class Pendulum(_PlanarTask):
    """The angle is measured from upright."""

    low, high, start = (-math.pi, -25 * math.pi), (math.pi, 25 * math.pi), (math.pi / 2, 0.0)
    action_limit = 2.0

    def _move(self, action: list[float]) -> tuple[Pair, float, bool]:
        angle, velocity = self.state
        velocity = _clip(0.99 * velocity + 9.8 * math.sin(angle) + action[0], self.low[1], self.high[1])
        angle = math.remainder(angle + 0.01 * velocity, math.tau)
        return (angle, velocity), math.cos(angle), False


class PuddleWorld(_PlanarTask):
    low, high, start = (0.0, 0.0), (1.0, 1.0), (0.2, 0.4)
    action_limit = 0.05
    action_size = 2
    jitter = 0.0025
    puddles = (((0.3, 0.6), (0.1, 0.03)), ((0.4, 0.5), (0.03, 0.1)), ((0.8, 0.9), (0.03, 0.1)))
    """The centre and the standard deviations of each."""

    def _move(self, action: list[float]) -> tuple[Pair, float, bool]:
        x, y = (
            _clip(place + push + self.jitter * (2 * self.np_random.random() - 1), 0.0, 1.0)
            for place, push in zip(self.state, action, strict=True)
        )
        depth = sum(
            math.exp(-(((x - mean_x) / std_x) ** 2 + ((y - mean_y) / std_y) ** 2) / 2)
            / (math.tau * std_x * std_y)
            for (mean_x, mean_y), (std_x, std_y) in self.puddles
        )
        return (x, y), -1 - 2 * depth, (1 - x) + (1 - y) < 0.1
