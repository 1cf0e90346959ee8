import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from linear_checks import (
    CONTINUING_ID,
    EPISODIC_ID,
    POLICY,
    expected_change,
    fixed_point,
    frozen_change,
    learn,
    make_agent,
    mdp_agent,
    mdp_steps,
    settle,
)
from numpy.testing import assert_allclose
from scipy.stats import norm

from acbench.models.linear.features import Features
from acbench.wrappers.spaces import Transition
from acbench.wrappers.tasks.mdp import CONTINUING, EPISODIC, THETA, softmax_policy, softmax_scores

SHARES = CONTINUING.stationary(POLICY)


def with_exact_critic(env, solution, **settings):
    agent = mdp_agent("linear-ac", env, **settings)
    agent.v[:] = solution.action_values.T.ravel() if agent.settings.critic == "q" else solution.values
    return agent


def finite_differences(solve):
    ends = [[solve(softmax_policy(THETA + side * h)).objective for side in (1, -1)] for h in 1e-5 * np.eye(2)]
    return np.array(ends) @ [1, -1] / 2e-5


def expected_episode(agent, mdp, length):
    """The expected change in theta over an episode, with the agent keeping its own count of gamma^t."""
    total, shares = 0, mdp.start
    for _ in range(length):
        total += expected_change(agent, "actor.theta", mdp_steps(mdp, shares))
        frozen_change(agent, "actor.theta v", 0, 0, 0.0, 0)
        shares = shares @ mdp.chain(POLICY)
    return total


@pytest.mark.parametrize(
    ("env", "mdp", "gamma", "critic", "length"),
    [
        (EPISODIC_ID, EPISODIC, 1.0, "v", 50),
        (EPISODIC_ID, EPISODIC, 0.9, "v", 40),
        (EPISODIC_ID, EPISODIC, 0.9, "q", 40),
        (CONTINUING_ID, CONTINUING, 0.9, "v", 130),
    ],
)
def test_the_expected_update_is_the_gradient_of_the_return(env, mdp, gamma, critic, length):
    agent = with_exact_critic(env, mdp.solve(POLICY, gamma), gamma=gamma, critic=critic, discount_actor=True)
    gradient = finite_differences(lambda policy: mdp.solve(policy, gamma))
    assert_allclose(expected_episode(agent, mdp, length), gradient, atol=1e-5)


def test_the_expected_update_is_the_gradient_of_the_average_reward():
    exact = CONTINUING.solve_average(POLICY)
    agent = with_exact_critic(CONTINUING_ID, exact, gamma=1, reward_step=1)
    update = expected_change(agent, "actor.theta", mdp_steps(CONTINUING, SHARES))
    assert_allclose(update, finite_differences(CONTINUING.solve_average), atol=1e-5)


def test_the_average_reward_and_the_differential_values_are_learned():
    agent = mdp_agent("linear-ac", gamma=1, reward_step=0.5, critic_step=0.5)
    for _ in range(150):
        changes = []
        for weight, step in mdp_steps(CONTINUING, SHARES):
            rate = agent.average_reward
            change = frozen_change(agent, "actor.theta v", *step)[2:]
            changes.append(weight * np.append(change, agent.average_reward - rate))
            agent.average_reward = rate
        agent.v += np.sum(changes, axis=0)[:3]
        agent.average_reward += np.sum(changes, axis=0)[3]
    assert agent.average_reward == pytest.approx(0.946099, abs=1e-5)
    assert_allclose(agent.v - SHARES @ agent.v, (-0.450739, -0.101421, 0.663520), atol=1e-5)


def test_without_gamma_to_the_t_the_update_is_biased():
    agent = with_exact_critic(EPISODIC_ID, EPISODIC.solve(POLICY, 0.9), gamma=0.9)
    assert_allclose(expected_episode(agent, EPISODIC, 50), (0.557597, -0.582076), atol=1e-5)
    agent = with_exact_critic(CONTINUING_ID, CONTINUING.solve(POLICY, 0.9), gamma=0.9)
    per_step = expected_change(agent, "actor.theta", mdp_steps(CONTINUING, SHARES))
    assert_allclose(per_step, (0.195503, -0.080933), atol=1e-5)


@pytest.mark.parametrize("lam", [0.5, 1])
def test_sampled_episodes_with_traces_average_to_the_gradient(lam):
    exact = EPISODIC.solve(POLICY, 0.9)
    agent = with_exact_critic(EPISODIC_ID, exact, gamma=0.9, actor_lambda=lam, discount_actor=True)
    env, totals = gymnasium.make(EPISODIC_ID).unwrapped, np.zeros((3000, 5))
    env.reset(seed=0)
    for total in totals:
        state, terminal = env.reset()[0], False
        while not terminal:
            action = agent.act(np.array([state]))[0]
            next_state, reward, terminal, *_ = env.step(action)
            total += frozen_change(agent, "actor.theta v", state, action, reward, next_state, terminal)
            state = next_state
    errors = totals[:, :2].mean(axis=0) - (0.349306, -0.426092)
    assert (abs(errors) < 4 * totals[:, :2].std(axis=0) / np.sqrt(len(totals))).all()


def test_a_tabular_critic_reaches_v():
    values = settle(mdp_agent("linear-ac", gamma=0.9), "v", mdp_steps(CONTINUING, SHARES))
    assert_allclose(values, (9.000536, 9.360994, 10.136284), atol=1e-5)


def test_a_tabular_critic_reaches_q():
    agent = mdp_agent("linear-ac", gamma=0.9, critic="q")

    def change():
        total = 0
        for following in (0, 1):
            agent.explore = lambda phi, following=following: following
            steps = [(w * POLICY[step[3], following], step) for w, step in mdp_steps(CONTINUING, SHARES)]
            total += expected_change(agent, "v", steps)
        return total

    q = [9.197806, 8.262689, 7.918221, 8.880886, 10.843551, 11.132924]
    assert_allclose(fixed_point(agent, "v", change), q, atol=1e-5)


def test_sarsa_takes_the_action_from_which_it_bootstrapped():
    agent = mdp_agent("linear-ac", gamma=1, critic="q", actor_step=0)
    for _ in range(20):
        agent.v[:] = 0, 0, 0, 0, 1, 0  # only Q(1, 1)
        assert learn(agent, 0, 0, 0.0, 1)["td_error"] == agent.act(np.array([1]))[0]


@pytest.mark.parametrize(("lam", "weight"), [(0, 1.780617), (0.5, 2.497681), (1, 4.220367)])
def test_the_fixed_point_of_td_lambda_on_one_feature(lam, weight):
    agent = mdp_agent("linear-ac", gamma=0.9, critic_lambda=lam, actor_step=0)
    agent.critic_features, agent.v = Features(lambda state: np.array([state + 1.0]), 1, 1), np.zeros(1)
    mean_traces = np.zeros((3, 1))

    def sweep():
        """The update is linear in the trace, so each state's mean trace can stand in for its histories."""
        total, arriving = 0, np.zeros((3, 1))
        for chance, step in mdp_steps(CONTINUING, SHARES):
            agent.critic_trace.traces[0] = mean_traces[step[0]]
            total += chance * frozen_change(agent, "v", *step)
            arriving[step[3]] += chance * agent.critic_trace.traces[0]
        return total, arriving / SHARES[:, None]

    for _ in range(150):
        mean_traces = sweep()[1]
    assert fixed_point(agent, "v", lambda: sweep()[0]) == pytest.approx(weight, abs=1e-5)


@pytest.mark.parametrize(
    ("lam", "second_step", "advantages"),
    [
        (0, (2,), (1.4, -0.82, 2.16, 1.32)),
        (1, (2,), (3.37388, 2.1932, 3.348, 1.32)),
        (0.5, (2,), (1.588685, 0.4193, 2.754, 1.32)),
        (0.5, (5, True), (0.95, -1, 2.754, 1.32)),
        (0.5, (5, False, True), (2.165, 1.7, 2.754, 1.32)),
    ],
)
def test_traces_sum_to_generalised_advantages(lam, second_step, advantages):
    settings = {"gamma": 0.9, "critic_lambda": lam, "actor_lambda": lam}
    agent = make_agent("linear-ac", "acbench/Baird-v0", actor_step=1, critic_step=1, **settings)
    agent.v[:6] = 0.5, 1, 0.2, 0.4, 0.8, 3
    steps = [(0, 1, 1.0, 1), (1, 1, 0.0, *second_step), (2, 1, 2.0, 3), (3, 1, 1.0, 4)]
    actor, critic = sum(frozen_change(agent, "actor.theta v", *step) for step in steps).reshape(2, 7)
    assert_allclose(critic[:4], advantages, atol=1e-6)
    assert_allclose(actor[:4], 0.5 * np.array(advantages), atol=1e-6)  # each score is 1/2


@given(
    path=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.floats(-3, 3)), min_size=1, max_size=6),
    lam=st.floats(0, 1),
)
def test_the_backward_view_equals_the_forward_view_in_every_episode(path, lam):
    agent = mdp_agent("linear-ac", gamma=0.9, actor_lambda=lam, discount_actor=True)
    agent.v[:] = 0.3, -1, 2
    states, actions, rewards = map(np.array, zip(*path, strict=True))
    times = np.arange(len(path))
    deltas = rewards + 0.9 * np.append(agent.v[states[1:]], 0) - agent.v[states]
    advantages = np.array([deltas[t:] @ (0.9 * lam) ** (times[t:] - t) for t in times])
    steps = list(zip(states, actions, rewards, np.roll(states, -1), times == times[-1], strict=True))
    for _ in range(2):  # the second starts afresh
        backward = sum(frozen_change(agent, "actor.theta v", *step) for step in steps)[:2]
        assert_allclose(backward, 0.9**times * advantages @ softmax_scores(THETA)[states, actions], atol=1e-9)


def test_each_environment_has_its_own_trace():
    agent = mdp_agent("linear-ac", gamma=1, critic_lambda=1, envs=2, actor_step=0)
    going = np.zeros(2, bool)
    agent.learn(Transition(np.array([0, 1]), np.zeros(2), np.array([2, 2]), going, going), [0, 0])
    agent.learn(Transition(np.array([2, 2]), np.array([1, 1]), np.array([0, 0]), ~going, ~going), [0, 0])
    assert_allclose(agent.v, (1, 0, 1))  # the second row's TD error is then 0


def test_recomputing_delta_uses_the_critic_after_its_step():
    once, again = (
        frozen_change(
            mdp_agent("linear-ac", critic_step=0.25, recompute_delta=flag), "actor.theta", 0, 1, 1, 1
        )
        for flag in (False, True)
    )
    assert_allclose(again, 0.75 * once)


def test_off_pac_learns_the_values_and_the_gradient_of_the_target_policy():
    agent = mdp_agent("linear-ac", gamma=0.9, off_policy=True, behaviour_epsilon=0.6)
    behaviour, exact = 0.4 * POLICY + 0.3, CONTINUING.solve(POLICY, 0.9)
    shares = CONTINUING.stationary(behaviour)
    steps = mdp_steps(CONTINUING, shares, behaviour)
    assert_allclose(settle(agent, "v", steps), exact.values)
    gradient = exact._replace(visits=shares).gradient(softmax_scores(THETA))
    assert_allclose(expected_change(agent, "actor.theta", steps), gradient)
    taken = np.mean([agent.act(np.array([2])) for _ in range(4000)])
    assert taken == pytest.approx(behaviour[2, 1], abs=4 * 0.5 / np.sqrt(4000))


def test_off_pac_weights_a_gaussian_step_by_the_ratio_of_densities():
    changes = []
    for preset in ("paper", "off-pac"):
        agent = make_agent("linear-ac", "acbench/Bandit10-v0", preset, initial_std=0.5)
        agent.actor.theta[10:] = -0.1
        changes.append(frozen_change(agent, "actor.theta v", 0, np.full(10, 0.3), 1.0, 0, True))
    ratio = (norm.pdf(0.3, scale=0.5 * np.exp(-0.1)) / norm.pdf(0.3, scale=0.5)) ** 10
    assert_allclose(changes[1], ratio * changes[0])


def test_annealing_slows_the_actor_more_than_the_critic():
    agent = mdp_agent("linear-ac", anneal_steps=10)
    agent.step = 70
    change = frozen_change(agent, "actor.theta v", 0, 1, 1.0, 1)
    assert_allclose(change, (POLICY[0, 0] / 8, 0, 1 / 4, 0, 0))
