import itertools

import gymnasium
import numpy as np
import pytest
from linear_checks import expected_change, frozen_change, learn, make_agent, read, settle, write
from numpy.polynomial.hermite_e import hermegauss
from numpy.testing import assert_allclose

from acbench.wrappers.tasks import lqr

# Three points of a standard normal are exact for the polynomials here, of degree 4 at most.
NODES, WEIGHTS = hermegauss(3)
NORMAL = list(zip(NODES, WEIGHTS / WEIGHTS.sum(), strict=True))
EXACT = lqr.Solution(-0.5)


def lqr_agent(algorithm="dpg", **settings):
    """The features are (s, 1), and (s^2, s, 1) for V. The agent is handed actions in the task's own units."""
    usual = {"gamma": 0.9, "actor_step": 2, "critic_step": 1, "limit_steps": False}
    agent = make_agent(algorithm, "acbench/LQR-v0", **usual | settings)
    agent.actor.theta[0, 0] = -0.5
    return agent


def lqr_steps(theta, std, second_moment=1.0):
    steps = []
    for (state, p), (noise, q), (shock, r) in itertools.product(NORMAL, repeat=3):
        state *= np.sqrt(second_moment)
        action = theta * state + std * noise
        following = lqr.expected_next(state, action) + lqr.NOISE_STD * shock
        steps.append((p * q * r, ([state], [action], lqr.reward(state, action), [following])))
    return steps


def visited(exact):
    """Steps weighted as the policy's discounted visits are, in their total and their second moment."""
    return [(10 * p, step) for p, step in lqr_steps(exact.theta, exact.std, exact.second_moment / 10)]


def test_opdac_learns_the_exact_q_and_from_it_the_gradient_without_importance_weights():
    agent = lqr_agent(variant="opdac")
    settle(agent, "w v", lqr_steps(-0.5, 0.3))
    for state, action in [(1.0, 2.0), (-0.5, 0.3)]:
        q = np.vdot(agent.w, np.outer([action, action**2], [state, 1])) + agent.v @ [state**2, state, 1]
        assert q == pytest.approx(EXACT.action_value(state, action))
    noisy = [(10 * p, step) for p, step in lqr_steps(-0.5, 0.3, EXACT.second_moment / 10)]
    assert_allclose(expected_change(agent, "actor.theta", noisy), (-0.988290, 0), atol=1e-5)


def test_on_policy_with_the_exact_q_and_no_noise_gives_the_gradient_and_leaves_q_alone():
    agent = lqr_agent(variant="on-policy", noise_std=0)
    write(agent, "w v", settle(lqr_agent(variant="opdac"), "w v", lqr_steps(-0.5, 0.3)))
    assert_allclose(
        expected_change(agent, "actor.theta w v", visited(EXACT)), [-0.988290] + 8 * [0], atol=1e-5
    )


def test_on_policy_bootstraps_from_the_noisy_action_that_it_then_takes():
    agent = make_agent("dpg", "acbench/LQR-v0", variant="on-policy", gamma=1, noise_std=0.1)
    agent.w[0, 1] = 1  # Q = a
    delta = learn(agent, [0.0], [0.0], 0.0, [0.0])["td_error"]
    assert delta != 0
    assert agent.act(np.zeros((1, 1)))[0, 0] == pytest.approx(lqr.ACTION_LIMIT * delta)


def test_the_gaussian_actor_critic_gives_its_own_gradient_on_the_same_task():
    agent = lqr_agent("linear-ac", initial_std=0.3, learn_std=False, scale_score=False)
    exact = lqr.Solution(-0.5, 0.3)
    settle(agent, "v", lqr_steps(-0.5, 0.3))
    assert agent.v @ [1, 0, 1] == pytest.approx(-2.796208, abs=1e-5)
    assert_allclose(expected_change(agent, "actor.theta", visited(exact)), (-1.171895, 0), atol=1e-5)


COPDAC = [
    ({"variant": "copdac-q"}, "w v"),
    ({"variant": "copdac-gq"}, "w v u"),
    ({"variant": "copdac-gq", "full_correction": True}, "w v u u_state"),
    ({"variant": "copdac-q", "natural": True}, "w v"),
]


@pytest.mark.parametrize(("settings", "critic"), COPDAC)
def test_the_compatible_fixed_point(settings, critic):
    agent = lqr_agent(**settings)
    settle(agent, critic, lqr_steps(-0.5, 0.3))
    assert_allclose(read(agent, "w v"), (-0.561920, 0, -1.815248, 0, -0.980960), atol=1e-5)
    update = expected_change(agent, "actor.theta", lqr_steps(-0.5, 0.3, second_moment=2))
    assert_allclose(update, (-0.561920 * (1 if agent.settings.natural else 2), 0), atol=1e-5)


@pytest.mark.parametrize(("settings", "critic"), COPDAC[:2])
def test_with_theta_free_it_settles_at_the_optimum(settings, critic):
    agent = lqr_agent(**settings)
    for _ in range(7):
        steps = lqr_steps(agent.actor.theta[0, 0], 0.3)
        settle(agent, critic, steps)
        agent.actor.theta += 0.55 * expected_change(agent, "actor.theta", steps)
    assert_allclose(agent.actor.theta[0], (-0.780900, 0), atol=1e-5)


@pytest.mark.parametrize("full", [False, True])
def test_one_step_of_the_gradient_correction(full):
    agent = lqr_agent(variant="copdac-gq", correction_step=6, full_correction=full)
    write(agent, "u u_state", [1, 2, 0, 0, full])
    # At s = 2, mu = -1, so z = (1, 1/2) and x = (4, 2, 1). delta = 5, and u's estimate of it is 2, or 3.
    w, v, u, u_state = np.split(frozen_change(agent, "w v u u_state", [2.0], [-0.5], 5.0, [3.0]), [2, 5, 7])
    z, x, next_x, estimate = np.array([1, 0.5]), np.array([4, 2, 1]), np.array([9, 3, 1]), 2 + full
    assert_allclose(w, 5 * z / 2)
    assert_allclose(v, (5 * x - 0.9 * next_x * estimate) / 3)
    assert_allclose(u, 6 * (5 - estimate) * z / 2)
    assert_allclose(u_state, full * 6 * (5 - estimate) * x / 3)


@pytest.mark.parametrize("size", [10, 25, 50])
def test_antithetic_pairs_give_the_exact_gradient_of_the_bandit(size):
    name, rng = f"acbench/Bandit{size}-v0", np.random.default_rng(0)
    agent, env = make_agent("dpg", name, actor_step=0.25), gymnasium.make(name).unwrapped
    agent.actor.theta[:, 0] = mean = rng.normal(size=size)
    for noise in rng.normal(size=(size, size)):
        for action in (mean + noise, mean - noise):
            learn(agent, 0, action, env.step(action)[1], 0, True)
    gradient = -2 * env.curvature @ (mean - 4)
    assert_allclose(agent.w[:, 0], gradient)
    assert_allclose(agent.actor.theta[:, 0], mean + 0.25 * gradient)


def test_a_limited_step_does_not_overshoot_in_a_far_state():
    agent = lqr_agent(limit_steps=True)
    learn(agent, [30.0], [-15.0], 7.0, [0.0], True)
    assert agent.v @ [900, 30, 1] == pytest.approx(7)


def test_evaluation_never_adds_noise():
    policy = make_agent("dpg", "acbench/LQR-v0", eval_greedy=False).policy()
    assert not policy(np.ones((4, 1)), np.ones(4, bool), np.random.default_rng(0)).any()
