"""What agents know of an environment: its spaces, and the transitions that it gives."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from acbench.wrappers.errors import InputError

SMALLEST_IMAGE = 36  # pixels a side; the Nature net's convolutions need this many


class Transition(NamedTuple):
    """One step of every row of a batch. Rows are reset in the same step, so none spans a reset."""

    observation: np.ndarray
    reward: np.ndarray
    next_observation: np.ndarray
    """Where the action really led, even if the row has since been reset."""
    terminal: np.ndarray
    """Do not bootstrap: the game ended or, in training, a life was lost."""
    last: np.ndarray
    """Cut returns and traces: a terminal or a time limit."""


class Episode(NamedTuple):
    """A whole episode of one row, with its raw score."""

    row: int
    score: float
    length: int


@dataclass(frozen=True)
class Spaces:
    """The observations and actions of one row.

    Agents think of discrete actions as 0 to n - 1, and of bounded continuous ones as a flat vector in
    [-1, 1]. `to_env` turns those into the environment's own units.
    """

    observations: Box | Discrete
    actions: Box | Discrete
    atari: bool = False
    planes_first: bool = False
    """Images are (planes, height, width), as stacks of frames are, and not (height, width, colours)."""

    @classmethod
    def of(cls, name: str, observations: Space, actions: Space) -> "Spaces":
        if not isinstance(observations, Box | Discrete):
            raise InputError(
                f"{name} has {type(observations).__name__} observations; only Box and Discrete work. "
                "Register a version of it wrapped in gymnasium.wrappers.FlattenObservation."
            )
        if not isinstance(actions, Box | Discrete):
            raise InputError(
                f"{name} has {type(actions).__name__} actions; only Box and Discrete are supported."
            )
        if isinstance(actions, Box) and not np.issubdtype(actions.dtype, np.floating):
            raise InputError(f"{name} has a Box of integer actions; only a Box of floats is supported.")
        shape = observations.shape or ()
        return cls(observations, actions, planes_first=len(shape) == 3 and shape[0] < shape[2])

    @cached_property
    def pixels(self) -> bool:
        shape = self.observation_shape
        return self.observations.dtype == np.uint8 and len(shape) == 3 and sorted(shape)[1] >= SMALLEST_IMAGE

    @cached_property
    def continuous(self) -> bool:
        return isinstance(self.actions, Box)

    @cached_property
    def bounded(self) -> bool:
        return not isinstance(self.actions, Box) or self.actions.is_bounded()

    @property
    def action_kind(self) -> Literal["discrete", "continuous"]:
        return "continuous" if self.continuous else "discrete"

    @cached_property
    def observation_shape(self) -> tuple[int, ...]:
        return self.observations.shape or ()

    @cached_property
    def observation_dtype(self) -> np.dtype:
        if isinstance(self.observations, Discrete):
            return np.dtype(np.int32)
        return np.dtype(np.uint8 if self.pixels else np.float32)

    @cached_property
    def action_size(self) -> int:
        """The number of discrete actions, or of continuous dimensions."""
        return int(self.actions.n) if isinstance(self.actions, Discrete) else math.prod(self.actions.shape)

    @cached_property
    def action_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The midpoint and half-range of each continuous dimension; 0 and 1 for an unbounded one."""
        assert isinstance(self.actions, Box)
        bounded = (self.actions.bounded_below & self.actions.bounded_above).ravel()
        low = np.where(bounded, self.actions.low.ravel(), -1) / 2
        high = np.where(bounded, self.actions.high.ravel(), 1) / 2
        return (high + low).astype(np.float32), (high - low).astype(np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """A batch of an agent's actions in the environment's units, within its bounds."""
        if isinstance(self.actions, Discrete):
            return actions + self.actions.start
        midpoint, half_range = self.action_scale
        return self.clip(midpoint + half_range * actions)

    def clip(self, actions: np.ndarray) -> np.ndarray:
        """A batch of flat continuous actions in the environment's units, shaped and bounded as it asks."""
        assert isinstance(self.actions, Box)
        shaped = actions.reshape(len(actions), *self.actions.shape).astype(self.actions.dtype, copy=False)
        return np.minimum(np.maximum(shaped, self.actions.low), self.actions.high)
