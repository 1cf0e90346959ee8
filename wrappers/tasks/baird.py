"""Baird's counterexample (1995), on which off-policy TD diverges although V = 0 can be represented.

Action 0 leads to any one of the first six states, and action 1 to the seventh. Every reward is 0.
"""

import numpy as np

from acbench.wrappers.tasks.finite import FiniteEnv, FiniteMDP, Prediction

BAIRD = FiniteMDP(
    transitions=np.tile([[1 / 6] * 6 + [0], [0] * 6 + [1]], (7, 1, 1)),
    rewards=np.zeros((7, 2)),
    start=np.full(7, 1 / 7),
    stop=np.zeros(7),
    features=np.column_stack([np.diag([2.0] * 6 + [1]), [1] * 6 + [2]]),
)
PREDICTION = Prediction(
    target=np.tile([0.0, 1.0], (7, 1)),
    behaviour=np.tile([6 / 7, 1 / 7], (7, 1)),
    initial_weights=np.array([1.0, 1, 1, 1, 1, 1, 10, 1]),
)


def make() -> FiniteEnv:
    return FiniteEnv(BAIRD, PREDICTION)
