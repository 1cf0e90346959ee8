"""Fitting a compatible critic to a batch by least squares, as on the bandit of Silver 2014."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from acbench.models.linear.agent import LinearSettings
from acbench.models.settings import Count
from acbench.models.state import Stateful
from acbench.wrappers.spaces import Spaces


class RegressionSettings(LinearSettings):
    batch_size: Count = 0
    """Above 0, refit the critic by least squares after this many steps, and then move the actor once."""

    def batch_bytes(self, spaces: Spaces) -> int:
        """At most: a Gaussian has two parameters for each feature and action dimension."""
        policy, critic = self.make_features(spaces)
        return 8 * self.batch_size * ((2 * spaces.action_size + 1) * policy.size + critic.size)


def bandit_preset(spaces: Spaces) -> dict[str, Any]:
    """On a task of one state and m action dimensions, the paper's batch of 2m; the rest is our choice."""
    if not (spaces.continuous and isinstance(spaces.observations, Discrete) and spaces.observations.n == 1):
        return {}
    return {"batch_size": 2 * spaces.action_size, "actor_step": 0.1, "steps": 10_000, "eval_every": 500}


class Fit(NamedTuple):
    w: np.ndarray
    v_change: np.ndarray
    z: np.ndarray
    phi: np.ndarray
    """These two are the batch's, a row for each step."""


class Regression(Stateful):
    """Minimises the sum of (delta - w . z - v_change . x)^2, where delta is the state value's TD error."""

    def __init__(self, batch_size: int, z_size: int, x_size: int, phi_size: int) -> None:
        self._z, self._x, self._phi = (np.zeros((batch_size, size)) for size in (z_size, x_size, phi_size))
        self._deltas = np.zeros(batch_size)
        self._count = 0

    def add(self, z: np.ndarray, x: np.ndarray, phi: np.ndarray, delta: float) -> Fit | None:
        """Returns a fit when this step fills the batch."""
        row = self._count
        self._z[row], self._x[row], self._phi[row], self._deltas[row] = z.ravel(), x, phi, delta
        self._count = (row + 1) % len(self._deltas)
        return None if self._count else self._fit()

    def _fit(self) -> Fit:
        # A batch too small to settle the fit shrinks only w: the state value first takes all that it can.
        z, x = self._z, self._x
        onto_x = np.linalg.pinv(x)
        if np.isfinite(z).all():
            w = np.linalg.lstsq(z - x @ (onto_x @ z), self._deltas)[0]
        else:  # LAPACK would raise; this lets the run be reported as diverged
            w = np.full(z.shape[1], np.nan)
        return Fit(w, onto_x @ (self._deltas - z @ w), z, self._phi)
