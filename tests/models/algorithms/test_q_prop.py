import linear_networks as linear
import numpy as np
import pytest
from gymnasium.spaces import Box
from scipy.special import ndtri

from acbench.models.algorithms.q_prop import QProp, q_prop_signal
from acbench.models.backend import gradients, keras, ops
from acbench.models.critics import Batch
from acbench.models.distributions import Gaussian
from acbench.models.policy_gradient import surrogate
from acbench.models.replay import Sample

POINTS = 50_000
ACTIONS = np.float32(ndtri((np.arange(POINTS) + 0.5) / POINTS))[:, None]  # equally likely under N(0, 1)
ADVANTAGES = 5 - (ACTIONS[:, 0] - 2) ** 2


@pytest.mark.parametrize(
    ("slope", "rule", "mean", "variance"),
    [
        (4, "off", 4, 42),
        (4, "plain", 4, 10),
        (4, "conservative", 3.63, 11.3),
        (4, "aggressive", 3.27, 15.4),
        (-4, "off", 4, 42),
        (-4, "plain", 4, 138),
        (-4, "conservative", 3.63, 46.3),
        (-4, "aggressive", 3.27, 15.4),
    ],
)
def test_mean_and_variance_by_quadrature(slope, rule, mean, variance):
    nodes = np.linspace(-8, 8, 16_001, dtype=np.float32)[:, None]
    weights, mu = np.exp(-0.5 * nodes[:, 0] ** 2), keras.Variable(np.zeros_like(nodes))
    signal = q_prop_signal(5 - (nodes[:, 0] - 2) ** 2, nodes, np.full_like(nodes, slope), rule)
    (estimates,), _ = gradients(
        lambda: (ops.sum(surrogate(Gaussian(mu.value, ops.ones_like(nodes)), nodes, signal)), None), [mu]
    )
    estimates = np.asarray(estimates)[:, 0]
    assert np.average(estimates, weights=weights) == pytest.approx(mean, abs=0.01)
    assert np.cov(estimates, aweights=weights, ddof=0) == pytest.approx(variance, abs=0.1)


@pytest.mark.backend
@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"eta": "conservative"}, 3.63), ({"eta": "plain", "normalise_advantages": True}, 4 / np.sqrt(2))],
)
def test_the_agent_takes_the_slope_at_the_mean_and_scales_both_terms(settings, expected):
    """With the true Q, what the control variate leaves is 1 - a^2, whose deviation is sqrt 2."""
    agent = linear.make(QProp, Box(-1, 1, (1,)), n_steps=POINTS, gae_lambda=0, steps=1, **settings)
    agent.q = lambda sa: -ops.square(sa[1][:, 0] - 2)
    zeros, ones = np.zeros((1, POINTS, 2)), np.ones((1, POINTS), np.float32)
    batch = Batch(linear.rollout(zeros, ACTIONS[None], ADVANTAGES[None], zeros[0], ones), ones)
    gradient = np.asarray(agent.natural_step.gradient(batch, agent.signal(batch))[0])
    sizes = [np.prod(variable.shape) for variable in agent.actor.trainable_variables]
    parts = dict(
        zip(map(id, agent.actor.trainable_variables), np.split(gradient, np.cumsum(sizes)), strict=False)
    )
    assert parts[id(agent.network._policy.bias)] == pytest.approx(expected, abs=0.01)


def test_q_learns_towards_its_target_at_the_mean_action():
    agent = linear.make(QProp, Box(-1, 1, (1,)), q_hidden=(8,), tau=0.25, steps=1)
    rng = np.random.default_rng(0)
    for model in (agent.network.model, agent.target_q):
        model.set_weights([rng.normal(size=weights.shape) for weights in model.get_weights()])
    s, a, r, s_next = (rng.standard_normal(shape, np.float32) for shape in ((6, 2), (6, 1), 6, (6, 2)))
    terminal, old = np.arange(6) < 2, agent.target_q.get_weights()
    y = r + 0.9 * ~terminal * np.asarray(
        agent.target_q([s_next, np.asarray(agent.network(s_next).policy.mean)])
    )
    expected = np.mean((np.asarray(agent.q([s, a])) - y) ** 2)
    assert float(agent.q_step(Sample(s, a, r, s_next, terminal))) == pytest.approx(expected, rel=1e-5)
    for before, after, q in zip(old, agent.target_q.get_weights(), agent.q.get_weights(), strict=True):
        np.testing.assert_allclose(after, 0.75 * before + 0.25 * q, atol=1e-6)
