"""A three-state, two-action task, small enough that every expectation can be computed exactly.

The reference policy is a linear softmax in which action 1 has the logit theta . x(s), and action 0 has 0:

    solution = EPISODIC.solve(softmax_policy(THETA), gamma=0.9)
    solution.gradient(softmax_scores(THETA))
"""

from dataclasses import replace

import numpy as np

from acbench.wrappers.tasks.finite import FiniteEnv, FiniteMDP, Prediction

FEATURES = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0]])
THETA = np.array([0.5, -0.3])

EPISODIC = FiniteMDP(
    transitions=np.array(
        [
            [[0.7, 0.3, 0.0], [0.1, 0.2, 0.7]],
            [[0.5, 0.5, 0.0], [0.0, 0.4, 0.6]],
            [[0.2, 0.0, 0.8], [0.9, 0.1, 0.0]],
        ]
    ),
    rewards=np.array([[1.0, 0.0], [0.0, 2.0], [-1.0, 3.0]]),
    start=np.array([1.0, 0.0, 0.0]),
    stop=np.array([0.1, 0.2, 0.5]),
    features=FEATURES,
)
CONTINUING = replace(EPISODIC, stop=np.zeros(3))


def softmax_policy(theta: np.ndarray) -> np.ndarray:
    """pi as (states, actions)."""
    second = 1 / (1 + np.exp(-FEATURES @ theta))
    return np.stack([1 - second, second], axis=1)


def softmax_scores(theta: np.ndarray) -> np.ndarray:
    """grad log pi as (states, actions, parameters)."""
    return (np.arange(2) - softmax_policy(theta)[:, 1:])[:, :, None] * FEATURES[:, None, :]


def make(continuing: bool = False) -> FiniteEnv:
    prediction = Prediction(
        softmax_policy(THETA), behaviour=np.full((3, 2), 0.5), initial_weights=np.zeros(2)
    )
    return FiniteEnv(CONTINUING if continuing else EPISODIC, prediction)
