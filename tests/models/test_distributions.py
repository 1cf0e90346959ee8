import numpy as np
import pytest
from scipy import integrate, special, stats

from acbench.models.backend import compiled, gradients, keras, ops
from acbench.models.distributions import Categorical, Gaussian


def measure(policy, other, actions):
    return compiled(lambda p, q, a: (p.log_prob(a), p.entropy(), p.kl(q)))(policy, other, actions)


@pytest.mark.backend
def test_categorical_matches_scipy():
    logits, others = np.random.default_rng(0).standard_normal((2, 3, 3), np.float32)
    actions = np.int32([2, 0, 0])
    p, q = special.softmax(logits, axis=-1), special.softmax(others, axis=-1)
    np.testing.assert_allclose(
        measure(Categorical(logits), Categorical(others), actions),
        (np.log(p[range(3), actions]), stats.entropy(p, axis=-1), stats.entropy(p, q, axis=-1)),
        atol=1e-5,
    )


@pytest.mark.backend
@pytest.mark.parametrize("rows", [2, 3], ids=["as many rows as dimensions", "more"])
def test_gaussian_matches_scipy(rows):
    rng = np.random.default_rng(0)
    mean, other_mean, actions = rng.standard_normal((3, rows, 2), np.float32)
    std, other_std = rng.uniform(0.5, 2, (2, rows, 2)).astype(np.float32)
    p, q = stats.norm(mean, std), stats.norm(other_mean, other_std)
    grid = np.linspace(-20, 20, 2001)[:, None, None]
    kl = integrate.trapezoid(p.pdf(grid) * (p.logpdf(grid) - q.logpdf(grid)), grid, axis=0)
    np.testing.assert_allclose(
        measure(Gaussian(mean, std), Gaussian(other_mean, other_std), actions),
        np.sum((p.logpdf(actions), p.entropy(), kl), axis=-1),
        atol=1e-5,
    )


@pytest.mark.backend
def test_extreme_logits_give_finite_gradients():
    logits = keras.Variable(np.float32([[1000, -1000, 0]]))

    def loss(actions):
        policy = Categorical(logits.value)
        total = ops.sum(policy.log_prob(actions) + policy.entropy())
        return total, total

    (gradient,), total = compiled(lambda a: gradients(lambda: loss(a), [logits]))(np.int32([1]))
    assert (np.asarray(gradient).tolist(), float(total)) == ([[-1, 1, 0]], -2000)


def test_categorical_samples_have_the_right_frequencies():
    p, draws = np.array([0.7, 0.2, 0.1]), 20_000
    actions = Categorical(np.tile(np.log(p), (draws, 1))).sample(np.random.default_rng(0))
    assert (np.abs(np.bincount(actions) / draws - p) < 4 * np.sqrt(p * (1 - p) / draws)).all()


def test_nan_logits_still_give_an_action_in_range():
    assert set(Categorical(np.full((5, 3), np.nan)).sample(np.random.default_rng(0))) <= {0, 1, 2}


def test_gaussian_samples_are_normal_and_unclipped():
    mean, std = np.tile(np.float32([3, -1]), (5000, 1)), np.float32([2, 0.1])
    samples = Gaussian(mean, std).sample(np.random.default_rng(0))
    assert stats.kstest(((samples - mean) / std).ravel(), "norm").pvalue > 1e-4
