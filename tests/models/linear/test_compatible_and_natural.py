import numpy as np
import pytest
from linear_checks import POLICY, expected_change, frozen_change, learn, mdp_agent, mdp_steps, settle
from numpy.testing import assert_allclose

from acbench.models.linear.features import Features
from acbench.models.linear.natural import FisherInverse
from acbench.wrappers.tasks.mdp import CONTINUING, FEATURES, THETA

EXACT = CONTINUING.solve_average(POLICY)
STEPS = mdp_steps(CONTINUING, EXACT.visits)
GRADIENT = (0.196798, -0.072881)
FISHER = np.array([[0.173255, -0.070905], [-0.070905, 0.127865]])
NATURAL_GRADIENT = (1.167602, 0.077487)


def with_exact_values(algorithm, **settings):
    agent = mdp_agent(algorithm, gamma=1, **settings)
    agent.v[:], agent.average_reward = EXACT.values, EXACT.objective
    return agent


def fisher(agent):
    scores = [agent.actor.score(FEATURES[state], action)[0] for _, (state, action, *_) in STEPS]
    return sum(weight * np.outer(psi, psi) for (weight, _), psi in zip(STEPS, scores, strict=True))


def with_exact_fisher(variant):
    agent = with_exact_values("linear-natural-ac", variant=variant, fisher_step=1e-9, damping=0)
    agent.fisher_inverse.matrix = np.linalg.inv(fisher(agent))
    return agent


def test_the_fisher_matrix():
    assert_allclose(fisher(mdp_agent("compatible-ac")), FISHER, atol=1e-6)


def test_the_compatible_critic_gives_the_gradient_although_it_misses_the_advantage():
    agent = with_exact_values("compatible-ac")
    assert_allclose(settle(agent, "w", STEPS), NATURAL_GRADIENT, atol=1e-5)
    assert_allclose(expected_change(agent, "actor.theta", STEPS), GRADIENT, atol=1e-5)
    fitted = [[agent.advantage(agent.actor.score(x, action)) for action in (0, 1)] for x in FEATURES]
    misses = fitted - (EXACT.action_values - EXACT.values[:, None])
    assert abs(misses).max() == pytest.approx(1.47, abs=0.005)


def test_with_inexact_values_the_compatible_gradient_is_biased():
    agent = with_exact_values("compatible-ac")
    agent.v[:] = 0
    settle(agent, "w", STEPS)
    assert np.linalg.norm(expected_change(agent, "actor.theta", STEPS) - GRADIENT) > 0.05


def test_least_squares_gives_the_natural_gradient_and_the_actor_takes_the_plain_one():
    agent = with_exact_values("compatible-ac", batch_size=len(STEPS))
    for weight, step in STEPS:
        agent.step_weights[0] = weight * len(STEPS)
        learn(agent, *step)
    assert_allclose(agent.w[0], NATURAL_GRADIENT, atol=1e-5)
    assert_allclose(agent.actor.theta[0] - THETA, GRADIENT, atol=1e-5)
    assert_allclose(agent.v, EXACT.values)


@pytest.mark.parametrize("variant", ["advantage", "both"])
def test_the_weights_settle_at_the_natural_gradient_and_the_actor_follows_them(variant):
    agent = with_exact_fisher(variant)
    assert_allclose(settle(agent, "w", STEPS), NATURAL_GRADIENT, atol=1e-5)
    assert_allclose(expected_change(agent, "actor.theta", STEPS), NATURAL_GRADIENT, atol=1e-5)


def test_the_fisher_variant_follows_the_natural_gradient():
    update = expected_change(with_exact_fisher("fisher"), "actor.theta", STEPS)
    assert_allclose(update, NATURAL_GRADIENT, atol=1e-5)


def test_the_average_reward_moves_before_the_td_error_is_taken():
    agent = mdp_agent("linear-natural-ac", gamma=1, reward_step=0.25)
    assert_allclose(frozen_change(agent, "v", 0, 0, 4.0, 1), (3, 0, 0))
    assert agent.average_reward == 1


def test_the_running_inverse_equals_the_direct_one():
    running, direct = FisherInverse(3, rate=0.05, damping=0), np.eye(3)
    for psi in np.random.default_rng(0).normal(size=(200, 3)):
        running.add(psi)
        direct = 0.95 * direct + 0.05 * np.outer(psi, psi)
    assert_allclose(running.matrix, np.linalg.inv(direct))


def test_damping_bounds_the_inverse_under_a_deterministic_policy():
    running = FisherInverse(3, rate=0.01, damping=0.1)
    for _ in range(2000):
        running.add(np.zeros(3))
    assert_allclose(running.matrix, 10 * np.eye(3), rtol=0.02)


def test_rescaling_a_feature_leaves_the_natural_step_unaltered():
    policies = []
    for scale in ([1, 1], [10, 0.5]):
        agent = with_exact_values("linear-natural-ac", actor_step=0.1)
        agent.features = Features((FEATURES * scale).__getitem__, 2, 1)
        agent.actor.theta /= scale
        settle(agent, "w", STEPS)
        agent.actor.theta += expected_change(agent, "actor.theta", STEPS)
        policies.append([agent.actor.probabilities(x) for x in FEATURES * scale])
    assert_allclose(*policies)
    assert not np.allclose(policies[0], POLICY)


def test_theta_stays_bounded():
    agent = mdp_agent("linear-natural-ac", theta_limit=2)
    learn(agent, 2, 1, 1e3, 0)
    assert_allclose(agent.actor.theta, [[2, -2]])
