from functools import cache

import linear_networks as linear
import numpy as np
import pytest
from linear_networks import PI, X

from acbench.models.algorithms.reinforce import CHUNK, Reinforce
from acbench.models.episodes import Trajectory
from acbench.wrappers.tasks import mdp

EPISODIC, DISCOUNTED, UNWEIGHTED = (0.475041, -0.653544), (0.349306, -0.426092), (0.557597, -0.582076)


def make(**settings):
    return linear.make(Reinforce, learning_rate=1, **settings)


def update(agent, episodes, theta=mdp.THETA):
    linear.set_policy(agent, theta)
    agent.learn(episodes)
    return linear.logit_weights(agent)[:, 1] - theta


def trajectory(states, actions, rewards, cut=None):
    return Trajectory(X[states], np.int32(actions), np.float32(rewards), cut)


@cache
def batches(count=30, size=400):
    env, rng = mdp.make(), np.random.default_rng(0)
    env.reset(seed=1)

    def episode():
        state, steps, over = env.reset()[0], [], False
        while not over:
            action = int(rng.random() < PI[state, 1])
            following, reward, over, *_ = env.step(action)
            steps.append((state, action, reward))
            state = following
        return trajectory(*map(list, zip(*steps, strict=True)))

    return [[episode() for _ in range(size)] for _ in range(count)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"returns": "total", "baseline": "none"}, DISCOUNTED),
        ({"returns": "total", "baseline": "constant", "gamma": 1}, EPISODIC),
        ({"baseline": "none", "gamma": 1}, EPISODIC),
        ({"baseline": "constant", "discount_weighting": True}, DISCOUNTED),
        ({"baseline": "value", "discount_weighting": True}, DISCOUNTED),
        ({"baseline": "value", "gamma": 1}, EPISODIC),
        ({"baseline": "value"}, UNWEIGHTED),
    ],
)
def test_the_mean_update_is_the_policy_gradient_whatever_the_baseline(settings, expected):
    agent = make(**settings)
    linear.set_values(agent, [4, 1, 2])
    updates = np.array([update(agent, batch) for batch in batches()])
    error = updates.std(axis=0, ddof=1) / np.sqrt(len(updates))
    assert np.all(np.abs(updates.mean(axis=0) - expected) < 4 * error)


def test_the_best_baseline_of_a_bandit_is_not_its_value():
    agent, theta = make(baseline="constant"), np.array([np.log(4), 0])  # pi = (0.2, 0.8)
    for baseline, variance in ((0, 0.0064), (0.8, 0.0576), (0.2, 0)):
        estimates = []
        for arm in (0, 1):
            agent.constant = baseline
            estimates.append(update(agent, [trajectory([0], [arm], [arm])], theta)[0])
        assert np.dot((0.2, 0.8), estimates) == pytest.approx(0.16, abs=1e-6)
        assert np.cov(estimates, aweights=(0.2, 0.8), ddof=0) == pytest.approx(variance, abs=1e-6)


def test_the_constant_baseline_comes_from_earlier_batches():
    agent = make(baseline="constant", baseline_rate=0.4)
    for reward, baseline in ((4, 0), (2, 4), (8, 3), (0, 5)):
        step = update(agent, [trajectory([0], [1], [reward])])
        assert step[0] == pytest.approx((reward - baseline) * PI[0, 0], abs=1e-5)


@pytest.mark.backend
@pytest.mark.parametrize("bootstrap", [True, False])
def test_an_exact_update_over_several_chunks(bootstrap):
    """Two episodes of unequal length, the longer cut by a time limit."""
    rng, values = np.random.default_rng(0), np.array([4, 1, 2])
    agent = make(
        discount_weighting=True, gamma=0.999, critic_learning_rate=0.01, bootstrap_time_limits=bootstrap
    )
    linear.set_values(agent, values)
    episodes, actor, critic = [], 0, 0
    for length, cut in ((CHUNK + 7, X[2]), (3, None)):
        s, a, r = rng.integers(3, size=length), rng.integers(2, size=length), rng.normal(size=length)
        episodes.append(trajectory(s, a, r, cut))
        powers = 0.999 ** np.arange(length + 1)
        terms = powers * [*r, values[2] if bootstrap and cut is not None else 0]
        errors = np.array([terms[t:].sum() / powers[t] for t in range(length)]) - values[s]
        actor += (powers[:-1] * errors * (a - PI[s, 1])) @ X[s] / 2
        critic += errors @ (X[s] @ X.T + 1) / 2
    assert update(agent, episodes) == pytest.approx(actor, rel=1e-4)
    assert linear.values_of(agent) - values == pytest.approx(0.01 * critic, rel=1e-4)
