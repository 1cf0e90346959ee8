import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy.special import log_softmax
from scipy.stats import norm

from acbench.models.linear.features import make_features
from acbench.models.linear.policies import Gaussian, Softmax

SPACE = Box(np.float32([-1, 0]), np.float32([2, 90]))


def numbers(*shape):
    return arrays(float, shape, elements=st.floats(-1, 1))


def numerical_score(policy, log_probability):
    score = np.zeros_like(policy.theta)
    for index in np.ndindex(score.shape):
        for side in (1, -1):
            policy.theta[index] += side * 1e-5
            score[index] += side * log_probability() / 2e-5
            policy.theta[index] -= side * 1e-5
    return score


@given(theta=numbers(2, 3), x=numbers(3), action=st.integers(0, 2))
def test_the_softmax_score_is_the_gradient_of_log_pi_and_has_mean_0(theta, x, action):
    policy = Softmax(3, 3)
    policy.theta[:] = theta
    numerical = numerical_score(policy, lambda: log_softmax([0, *policy.theta @ x])[action])
    assert_allclose(policy.score(x, action), numerical, atol=1e-6)
    assert_allclose(sum(p * policy.score(x, a) for a, p in enumerate(policy.probabilities(x))), 0, atol=1e-12)


def test_huge_logits_give_a_finite_score():
    policy = Softmax(1, 3)
    policy.theta[:, 0] = 1000, -1000
    assert_allclose(policy.score(np.ones(1), 2), [[-1], [1]])


@given(theta=numbers(4, 3), x=numbers(3), action=numbers(2))
def test_the_gaussian_score_is_the_gradient_of_log_pi(theta, x, action):
    policy = Gaussian(3, 2, initial_std=0.7, learn_std=True)
    policy.theta[:] = theta

    def log_probability():
        return norm.logpdf(action, policy.theta[:2] @ x, 0.7 * np.exp(policy.theta[2:] @ x)).sum()

    assert_allclose(policy.score(x, action), numerical_score(policy, log_probability), rtol=1e-5, atol=1e-6)
    variances = np.tile(0.49 * np.exp(2 * theta[2:] @ x), 2)[:, None]
    assert_allclose(
        policy.score(x, action, times_variance=True), variances * policy.score(x, action), atol=1e-9
    )


def test_gaussian_samples_have_the_learned_width_and_exploration_the_fixed_one():
    policy, rng = Gaussian(1, 4000, initial_std=0.5, learn_std=True), np.random.default_rng(0)
    policy.theta[:] = 1
    for drawn, std in ((policy.sample(np.ones(1), rng), 0.5 * np.e), (policy.explore(np.ones(1), 3, rng), 3)):
        assert (drawn.mean(), drawn.std()) == pytest.approx((1, std), abs=4 * std / np.sqrt(4000))


@given(st.tuples(st.floats(-3, 3), st.floats(-10, 100)))
def test_one_tile_of_each_tiling_is_active_even_out_of_bounds(point):
    features = make_features("tiles", SPACE, tilings=10, tiles=10)
    x = features.encode(np.array(point))
    assert (features.size, features.active, x[-1]) == (1001, 11, 1)
    assert x[:-1].reshape(10, 100).sum(axis=1).tolist() == [1] * 10


def test_shared_tiles_fall_off_linearly_with_distance():
    encode = make_features("tiles", SPACE, tilings=10, tiles=10).encode  # a tile is 10 high
    shared = [encode(np.array([0, 40.5])) @ encode(np.array([0, 40.5 + gap])) - 1 for gap in (0, 2, 5, 10)]
    assert shared == [10, 8, 5, 0]


@pytest.mark.parametrize(
    ("kind", "space", "observation", "x"),
    [
        ("one-hot", Discrete(3, start=-1), 0, [0, 1, 0]),
        ("raw", SPACE, [2, 3], [2, 3, 1]),
        ("quadratic", SPACE, [2, 3], [4, 6, 2, 9, 3, 1]),
    ],
)
def test_the_other_features(kind, space, observation, x):
    features = make_features(kind, space, tilings=10, tiles=10)
    assert features.encode(np.array(observation)).tolist() == x
    assert features.size == len(x)
