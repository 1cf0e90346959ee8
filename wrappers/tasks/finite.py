"""Finite Markov decision processes: their exact solutions, and an environment that samples one."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete


class Solution(NamedTuple):
    """All that is exactly known of one policy under one objective."""

    policy: np.ndarray
    """(states, actions)."""
    values: np.ndarray
    action_values: np.ndarray
    visits: np.ndarray
    """Discounted visits to each state, unnormalised; under average reward, the stationary distribution."""
    objective: float

    def gradient(self, scores: np.ndarray) -> np.ndarray:
        """The policy gradient theorem (Sutton 2000), given grad log pi as (states, actions, parameters)."""
        return np.einsum("s,sa,sap,sa->p", self.visits, self.policy, scores, self.action_values)


class Outcome(NamedTuple):
    """One way in which a step can go, with its probability given the state and the action."""

    state: int
    action: int
    reward: float
    next_state: int
    terminal: bool
    probability: float


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    """A policy is an array of probabilities, (states, actions)."""

    transitions: np.ndarray
    """(states, actions, next states)."""
    rewards: np.ndarray
    """(states, actions)."""
    start: np.ndarray
    stop: np.ndarray
    """The chance that the episode ends on leaving each state."""
    features: np.ndarray
    """(states, features), for linear methods."""

    def solve(self, policy: np.ndarray, gamma: float) -> Solution:
        """For J = E sum gamma^t r. A task that never stops needs gamma < 1."""
        resolvent = np.linalg.inv(np.eye(len(self.start)) - gamma * self.chain(policy))
        values = resolvent @ (policy * self.rewards).sum(axis=1)
        action_values = self.rewards + gamma * self._onward @ values
        return Solution(policy, values, action_values, self.start @ resolvent, float(self.start @ values))

    def solve_average(self, policy: np.ndarray) -> Solution:
        """For J = the reward per step of a task that never stops. Values are differential, with mean 0."""
        visits, rewards = self.stationary(policy), (policy * self.rewards).sum(axis=1)
        rate = float(visits @ rewards)
        values = np.linalg.solve(np.eye(len(visits)) - self.chain(policy) + visits, rewards - rate)
        return Solution(policy, values, self.rewards - rate + self._onward @ values, visits, rate)

    def chain(self, policy: np.ndarray) -> np.ndarray:
        """The chance of going from each state to each other without the episode ending."""
        return np.einsum("sa,san->sn", policy, self._onward)

    def stationary(self, policy: np.ndarray) -> np.ndarray:
        """The long-run share of steps in each state, with every ended episode followed by a new one."""
        chain = self.chain(policy) + np.outer(self.stop, self.start)
        return np.linalg.solve((np.eye(len(chain)) - chain + 1).T, np.ones(len(chain)))

    def optimal_action_values(self, gamma: float) -> np.ndarray:
        """Q*, by policy iteration."""
        choices = np.eye(self.rewards.shape[1])
        action_values = self.solve(choices[self.rewards.argmax(axis=1)], gamma).action_values
        while True:
            improved = self.solve(choices[action_values.argmax(axis=1)], gamma).action_values
            if np.allclose(improved, action_values, rtol=1e-12):
                return improved
            action_values = improved

    def outcomes(self) -> Iterator[Outcome]:
        """Every possible step, for computing the exact expectation of an update."""
        for (state, action, next_state), chance in np.ndenumerate(self.transitions):
            for terminal, share in ((False, 1 - self.stop[state]), (True, self.stop[state])):
                if chance * share > 0:
                    reward = float(self.rewards[state, action])
                    yield Outcome(state, action, reward, next_state, terminal, float(chance * share))

    @property
    def _onward(self) -> np.ndarray:
        return self.transitions * (1 - self.stop)[:, None, None]


class Prediction(NamedTuple):
    """An off-policy prediction problem: the values of `target`, from the actions of `behaviour`."""

    target: np.ndarray
    behaviour: np.ndarray
    initial_weights: np.ndarray


class KnownStates(Discrete):
    """The states of a task whose model is known. It lets an agent measure its own error exactly."""

    def __init__(self, mdp: FiniteMDP, prediction: Prediction | None = None) -> None:
        super().__init__(len(mdp.start))
        self.mdp = mdp
        self.prediction = prediction


class FiniteEnv(gymnasium.Env):
    """Observes the state's number."""

    def __init__(self, mdp: FiniteMDP, prediction: Prediction | None = None) -> None:
        self.mdp = mdp
        self.observation_space = KnownStates(mdp, prediction)
        self.action_space = Discrete(mdp.rewards.shape[1])
        # Bisecting cumulative sums is twenty times as fast as Generator.choice.
        self._start_edges = mdp.start.cumsum()[:-1].tolist()
        self._next_edges = mdp.transitions.cumsum(axis=-1)[..., :-1].tolist()
        self._state = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._state = bisect(self._start_edges, self.np_random.random())
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict]:
        left = self._state
        self._state = bisect(self._next_edges[left][action], self.np_random.random())
        terminal = bool(self.np_random.random() < self.mdp.stop[left])
        return self._state, float(self.mdp.rewards[left, action]), terminal, False, {}
