"""Deep agents whose networks have no hidden layer, so that their updates have closed forms."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from acbench.models.critics import Batch
from acbench.models.rollout import Rollout
from acbench.wrappers.spaces import Spaces
from acbench.wrappers.tasks import mdp

X = mdp.FEATURES.astype(np.float32)
PI = mdp.softmax_policy(mdp.THETA)
PLAIN_SGD = {"hidden": (), "optimizer": "sgd", "max_grad_norm": 0, "entropy_weight": 0, "gamma": 0.9}


def make(agent_class, actions=None, inputs=2, **settings):
    spaces = Spaces(Box(-9, 9, (inputs,)), actions or Discrete(2))
    return agent_class(spaces, agent_class.Settings.parse(PLAIN_SGD | settings), np.random.default_rng(0))


def set_policy(agent, theta=mdp.THETA):
    """Action 1 has the logit theta . x, and action 0 has 0."""
    agent.network._policy.set_weights([np.stack([np.zeros(len(theta)), theta], axis=1), np.zeros(2)])


def set_values(agent, values):
    """With its bias, a linear V can take any three values on the small MDP's features."""
    weights = np.linalg.solve(np.c_[X, np.ones(3)], values)
    agent.network._value.set_weights([weights[:2, None], weights[2:]])


def logit_weights(agent):
    """(inputs, actions). Under SGD, the second column moves as theta would."""
    return agent.network._policy.get_weights()[0]


def values_of(agent, observations=X):
    return np.asarray(agent.network(observations).value)


def rollout(observations, actions, rewards, final_observation, terminal=None, last=None, cut_values=None):
    """From arrays of (time, environments)."""
    rewards = np.float32(rewards)
    terminal = np.zeros(rewards.shape, bool) if terminal is None else np.array(terminal, bool)
    return Rollout(
        actions=np.asarray(actions, np.int32 if np.ndim(actions) == 2 else np.float32),
        rewards=rewards,
        terminal=terminal,
        last=terminal if last is None else np.array(last, bool),
        cut_values=np.zeros_like(rewards) if cut_values is None else np.float32(cut_values),
        observations=np.float32(observations),
        activations=None,
        final_observation=np.float32(final_observation),
        memory=None,
    )


def every_two_steps(task, visits):
    """Each path of two steps as one environment, weighted so that the batch's mean is an exact expectation.

    The weights take the place of gamma^t. The second step has none: it is there for the first one's return.
    """
    outcomes = list(task.outcomes())
    paths = [(one, two) for one in outcomes for two in outcomes if two.state == one.next_state]
    s, a, r, s_next, terminal, chance = np.array(paths).T
    s, a, s_next = s.astype(int), a.astype(int), s_next.astype(int)
    weights = visits[s[0]] * (PI[s, a] * chance).prod(axis=0) * s.size
    return Batch(rollout(X[s], a, r, X[s_next[1]], terminal), np.float32([weights, 0 * weights]))
