from itertools import pairwise

import linear_networks as linear
import numpy as np
import pytest
from linear_networks import PI, X

from acbench.benchmarks.training.plan import make_plan
from acbench.models.algorithms.a2c import A2C
from acbench.models.algorithms.actor_critic import AC
from acbench.models.backend import ops
from acbench.models.critics import Batch
from acbench.models.policy_gradient import Weights
from acbench.wrappers.errors import InputError
from acbench.wrappers.spaces import Transition
from acbench.wrappers.tasks.mdp import CONTINUING, EPISODIC

V = (9.000536, 9.360994, 10.136284)
Q = np.array([[9.197806, 8.880886], [8.262689, 10.843551], [7.918221, 11.132924]])


def make(**settings):
    agent = linear.make(AC, **{"order": "actor_first", "learning_rate": 1} | settings)
    if not agent.settings.hidden:
        linear.set_policy(agent)
    return agent


def actor_update(agent, batch):
    before = linear.logit_weights(agent)
    agent.improve(batch, agent.signal(batch))
    return (linear.logit_weights(agent) - before)[:, 1]


@pytest.mark.backend
@pytest.mark.parametrize("lam", [0, 0.5, 1])
def test_expected_update_is_the_policy_gradient_only_under_discounted_visits(lam):
    agent = make(gae_lambda=lam)
    for task, visits, expected in [
        (EPISODIC, EPISODIC.solve(PI, 0.9).visits, (0.349306, -0.426092)),
        (EPISODIC, EPISODIC.solve(PI, 1.0).visits, (0.557597, -0.582076)),
        (CONTINUING, CONTINUING.solve(PI, 0.9).visits, (1.746537, -0.790957)),
        (CONTINUING, CONTINUING.stationary(PI), (0.195503, -0.080933)),
    ]:
        linear.set_policy(agent)
        linear.set_values(agent, task.solve(PI, 0.9).values)
        values = linear.values_of(agent)
        assert actor_update(agent, linear.every_two_steps(task, visits)) == pytest.approx(expected, abs=1e-5)
        assert np.array_equal(linear.values_of(agent), values)


def test_expected_update_with_an_exact_q_is_the_policy_gradient():
    agent = make()
    agent.critic = make(critic="q", hidden=(4,)).critic
    table = np.linalg.solve(np.c_[X, np.ones(3)], Q).astype(np.float32)
    agent.critic.model = lambda sa: ops.sum((ops.matmul(sa[0], table[:2]) + table[2]) * sa[1], axis=-1)
    batch = linear.every_two_steps(CONTINUING, CONTINUING.solve(PI, 0.9).visits)
    assert actor_update(agent, batch) == pytest.approx((1.746537, -0.790957), abs=1e-5)


@pytest.mark.parametrize(
    ("lam", "terminal", "last", "expected"),
    [
        (0, 0, 0, (1.4, -0.82, 2.16, 1.32)),
        (1, 0, 0, (3.37388, 2.1932, 3.348, 1.32)),
        (0.5, 0, 0, (1.588685, 0.4193, 2.754, 1.32)),
        (0.5, 1, 1, (0.95, -1, 2.754, 1.32)),
        (0.5, 0, 1, (2.165, 1.7, 2.754, 1.32)),
    ],
)
def test_advantages_of_a_worked_example(lam, terminal, last, expected):
    agent, second = make(gae_lambda=lam), np.array([[0], [1], [0], [0]])
    agent.network._value.set_weights([np.array([[1], [0]]), np.zeros(1)])
    observations, rewards = [[[value, 0]] for value in (0.5, 1, 0.2, 0.4)], [[1], [0], [2], [1]]
    rollout = linear.rollout(
        observations, second, rewards, [[0.8, 0]], terminal * second, last * second, 3 * second
    )
    advantages = agent.estimate(Batch(rollout, np.ones((4, 1)))).weights
    assert np.asarray(advantages) == pytest.approx(expected, abs=1e-5)


def stationary_steps(size=30_000):
    """Steps (s, a, s', a') of the continuing task, each as many times as its probability asks."""
    chances = np.einsum("s,sa,san,nb->sanb", CONTINUING.stationary(PI), PI, CONTINUING.transitions, PI)
    counts = np.rint(size * chances).astype(int)
    s, a, s_next, a_next = np.repeat(np.indices(counts.shape).reshape(4, -1), counts.ravel(), axis=1)[:, None]
    return s, a, CONTINUING.rewards[s, a], s_next, a_next


def stationary_batch(features, size):
    s, a, r, s_next, a_next = stationary_steps(size)
    rollout = linear.rollout(features[s], a, r, features[s_next[0]])
    return Batch(rollout, np.ones_like(rollout.rewards), np.float32(features[s_next]), np.int32(a_next))


def test_a_tabular_critic_reaches_v():
    agent = linear.make(AC, inputs=3, critic_steps=300, critic_learning_rate=1)
    agent.fit_critic(stationary_batch(np.eye(3), 10_000))
    assert linear.values_of(agent, np.eye(3)) == pytest.approx(V, abs=0.02)  # counts are rounded


def test_one_feature_reaches_the_td_fixed_point():
    agent = linear.make(AC, inputs=1, critic_steps=50, critic_learning_rate=0.5)
    agent.critic.model = Weights([agent.network._value.kernel])
    agent.fit_critic(stationary_batch(np.array([[1], [2], [3]]), 50_000))
    assert linear.values_of(agent, np.ones((1, 1))) == pytest.approx(1.780617, abs=2e-3)


def test_a_q_critic_reaches_q_and_not_the_optimal_one():
    agent = linear.make(
        AC, inputs=3, critic="q", hidden=(32,), optimizer="adam", critic_steps=800, critic_learning_rate=0.01
    )
    batch = stationary_batch(np.eye(3), 2000)
    agent.fit_critic(batch)
    s, a, *_ = stationary_steps(2000)
    assert np.asarray(agent.critic.judge(batch)) == pytest.approx(Q[s, a], abs=0.2)  # Q* is 6 higher


@pytest.mark.parametrize(
    ("target", "first"), [("monte_carlo", 1 + 0.9 * 2), ("advantage", 1.9), ("one_step", 1)]
)
def test_critic_targets(target, first):
    agent = make(critic_target=target, gae_lambda=0.5, critic_learning_rate=1)
    linear.set_values(agent, np.zeros(3))
    rollout = linear.rollout(X[[[0], [1]]], [[0], [0]], [[1], [2]], X[[2]], [[0], [1]])
    agent.fit_critic(Batch(rollout, np.ones((2, 1), np.float32)))
    assert agent.network._value.get_weights()[0][:, 0] == pytest.approx(np.array([first, 2]) / 2)


def play(agent, states, rewards, terminal):
    """One environment, through `act` and `observe`. Returns the actions."""
    actions = []
    for s, r, s_next, ends in zip(states, rewards, states[1:], terminal, strict=False):
        actions.append(agent.act(X[[s]])[0])
        agent.step += 1
        agent.observe(Transition(X[[s]], np.float32([r]), X[[s_next]], np.array([ends]), np.array([ends])))
    return np.array(actions)


@pytest.mark.parametrize(
    ("order", "judged"), [("actor_first", 1.8), ("critic_first", 1.8 * (1 - 0.2 + 0.09))]
)
def test_one_online_step(order, judged):
    """delta = 1 + 0.9 * 2 - 1. The critic's step adds 0.1 delta (x . x' + 1) to the value of x'."""
    agent = make(order=order, n_steps=1, critic_learning_rate=0.1)
    linear.set_values(agent, [1, 2, 3])
    (action,) = play(agent, [0, 1], [1], [False])
    assert linear.values_of(agent) == pytest.approx([1.36, 2.18, 3.36])
    assert linear.logit_weights(agent)[:, 1] == pytest.approx(
        [0.5 + judged * (action - PI[0, 1]), -0.3], abs=1e-6
    )


def test_gae_with_discount_weighting_equals_eligibility_traces():
    states, rewards, terminal = [0, 2, 1, 0, 1, 2, 0], [1, 3, 0, 2, -1, 3], [False, False, True] * 2
    agent, values = make(n_steps=6, gae_lambda=0.7, discount_weighting=True), np.array([1, 2, 3])
    linear.set_values(agent, values)
    before, actions = linear.logit_weights(agent), play(agent, states, rewards, terminal)
    total, trace = 0, 0
    for t, (s, s_next) in enumerate(pairwise(states)):
        trace = 0.9 * 0.7 * trace + 0.9 ** (t % 3) * (actions[t] - PI[s, 1]) * X[s]
        total += (rewards[t] + 0.9 * (not terminal[t]) * values[s_next] - values[s]) * trace
        trace *= not terminal[t]
    assert 6 * (linear.logit_weights(agent) - before)[:, 1] == pytest.approx(total, abs=1e-5)


def test_sarsa_uses_the_action_then_taken():
    agent, batches = make(critic="q", hidden=(4,), n_steps=30), []
    agent.learn_from = batches.append
    actions = play(agent, [0] * 31, [0] * 30, [False] * 30)
    assert np.array_equal(batches[0].next_actions[:-1, 0], actions[1:])


def test_the_joint_order_is_a2c():
    agents = [linear.make(A2C, n_steps=2), linear.make(AC, n_steps=2, order="joint")]
    for agent in agents:
        play(agent, [0, 2, 1], [1, 3], [False, False])
    np.testing.assert_equal(agents[0].snapshot(), agents[1].snapshot())


@pytest.mark.parametrize("algorithm", ["reinforce", "actor-critic", "natural-ac", "q-prop"])
def test_every_preset_passes_its_own_checks(algorithm):
    tasks = [("Pendulum-v1", {}), ("Pendulum-v1", {"pixels": True}), ("CartPole-v1", {}), ("pong", {})]
    for env, settings in tasks[: 2 if algorithm == "q-prop" else 4]:
        plan = make_plan(algorithm, env, settings=settings)
        for preset in plan.agent_class.presets(plan.spaces):
            assert make_plan(algorithm, env, preset=preset, settings=settings).preset == preset


@pytest.mark.parametrize(
    ("algorithm", "settings", "named"),
    [
        ("actor-critic", {"order": "joint", "critic": "q"}, "critic=q"),
        ("actor-critic", {"shared": True}, "shared"),
        ("actor-critic", {"precision": "bfloat16"}, "precision"),
        ("actor-critic", {"critic": "q", "recurrent": True}, "recurrent"),
        ("natural-ac", {"learning_rate": 0.1}, "max_kl"),
        ("natural-ac", {"order": "joint"}, "order"),
        ("q-prop", {"recurrent": True}, "recurrent"),
        ("reinforce", {"recurrent": True}, "recurrent"),
        ("reinforce", {"returns": "total", "discount_weighting": True}, "discount_weighting"),
    ],
)
def test_settings_that_cannot_work_are_refused(algorithm, settings, named):
    with pytest.raises(InputError, match=named):
        make_plan(algorithm, "Pendulum-v1", settings=settings)
