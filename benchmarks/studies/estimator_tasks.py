"""Two tasks whose policy gradient is known exactly, with many episodes of a fixed policy on each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from acbench.models.backend import Tensor, ops
from acbench.models.distributions import Categorical, Distribution, Gaussian
from acbench.wrappers.tasks import lqr, mdp

GAMMA = 0.9
HORIZON = 60  # the rewards beyond it carry 0.2% of the discount's weight
LQR_THETA, LQR_STD = -0.5, 0.3


@dataclass(frozen=True)
class Sampled:
    """Arrays are (time, episodes). An episode that has ended stays terminal, with rewards and values of 0."""

    name: str
    theta: np.ndarray
    gradient: np.ndarray
    """Exact, of the discounted return."""
    fisher: np.ndarray
    """Exact, under the discounted visits."""
    policy: Callable[[Tensor, Tensor], Distribution]
    """From `inputs`, and one theta for each episode, to the policy at every step, time-major."""
    inputs: np.ndarray
    actions: np.ndarray
    scores: np.ndarray
    """grad log pi, with parameters on a last axis."""
    rewards: np.ndarray
    alive: np.ndarray
    terminal: np.ndarray
    values: np.ndarray
    """Exact, with one more row for the state after the last step."""
    action_values: np.ndarray
    deviations: np.ndarray | None = None
    """a - mu(s), for continuous actions."""
    slopes: np.ndarray | None = None
    """dQ/da at mu(s)."""


def sample_mdp(episodes: int, rng: np.random.Generator) -> Sampled:
    task, shape = mdp.EPISODIC, (HORIZON, episodes)
    pi, scores = mdp.softmax_policy(mdp.THETA), mdp.softmax_scores(mdp.THETA)
    solution = task.solve(pi, GAMMA)
    states, actions = np.zeros((HORIZON + 1, episodes), np.int32), np.zeros(shape, np.int32)
    states[0] = _draw(np.tile(task.start, (episodes, 1)), rng)
    for time in range(HORIZON):
        actions[time] = _draw(pi[states[time]], rng)
        states[time + 1] = _draw(task.transitions[states[time], actions[time]], rng)
    s = states[:-1]
    terminal = np.logical_or.accumulate(rng.random(shape) < task.stop[s])
    alive = np.concatenate([np.ones((1, episodes), bool), ~terminal])
    return Sampled(
        name="mdp",
        theta=mdp.THETA,
        gradient=solution.gradient(scores),
        fisher=np.einsum("s,sa,sap,saq->pq", solution.visits, pi, scores, scores),
        policy=_softmax,
        inputs=_single(task.features[s]),
        actions=actions,
        scores=_single(scores[s, actions]),
        rewards=_single(alive[:-1] * task.rewards[s, actions]),
        alive=alive[:-1],
        terminal=terminal,
        values=_single(alive * solution.values[states]),
        action_values=_single(solution.action_values[s, actions]),
    )


def sample_lqr(episodes: int, rng: np.random.Generator) -> Sampled:
    solution, shape = lqr.Solution(LQR_THETA, LQR_STD, GAMMA), (HORIZON, episodes)
    deviations = LQR_STD * rng.standard_normal(shape, np.float32)
    states = np.zeros((HORIZON + 1, episodes), np.float32)
    states[0] = rng.standard_normal(episodes)
    for time, state in enumerate(states[:-1]):
        shock = lqr.NOISE_STD * rng.standard_normal(episodes)
        states[time + 1] = lqr.expected_next(state, LQR_THETA * state + deviations[time]) + shock
    s = states[:-1]
    actions = LQR_THETA * s + deviations
    return Sampled(
        name="lqr",
        theta=np.array([LQR_THETA]),
        gradient=np.array([solution.gradient]),
        fisher=np.array([[solution.second_moment / LQR_STD**2]]),
        policy=_gaussian,
        inputs=s[..., None],
        actions=actions[..., None],
        scores=(deviations * s / LQR_STD**2)[..., None],
        rewards=lqr.reward(s, actions),
        alive=np.ones(shape, bool),
        terminal=np.zeros(shape, bool),
        values=solution.value(states),
        action_values=solution.action_value(s, actions),
        deviations=deviations[..., None],
        slopes=solution.action_slope * s[..., None],
    )


def _softmax(features: Tensor, theta: Tensor) -> Categorical:
    logits = ops.reshape(ops.sum(ops.multiply(features, theta), axis=-1), (-1,))
    return Categorical(ops.stack([ops.zeros_like(logits), logits], axis=-1))


def _gaussian(states: Tensor, theta: Tensor) -> Gaussian:
    means = ops.reshape(ops.multiply(states, theta), (-1, 1))
    return Gaussian(means, LQR_STD * ops.ones_like(means))


def _draw(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _single(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32)
