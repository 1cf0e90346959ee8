"""DDPG against the paper's networks written out in float64 NumPy, and on a task with a known optimum."""

import copy
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium.spaces import Box

from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import make_plan
from acbench.models.algorithms.ddpg import DDPG, DDPGSettings
from acbench.models.backend import keras
from acbench.models.replay import Sample
from acbench.wrappers.spaces import Spaces, Transition
from acbench.wrappers.tasks.lqr import Solution

SPACES = Spaces(Box(-9, 9, (3,)), Box(np.float32([2, -1]), np.float32([5, 0])))
NETWORKS = ("actor", "critic", "target_actor", "target_critic")
ROWS, TAU = 8, 0.25
NO_STATES = np.zeros((0, 3))


def make_agent(**settings):
    return DDPG(SPACES, DDPGSettings(replay_size=10, **settings), np.random.default_rng(0))


def layers_of(model):
    """Each layer's weights: [kernel, bias] or [scale, shift, moving mean, moving variance]."""
    return [
        [weight.astype(float) for weight in layer.get_weights()] for layer in model.layers if layer.weights
    ]


def dense(x, layer):
    return x @ layer[0] + layer[1]


def norm(x, reference, layer):
    """By the statistics of the `reference` rows, or without any by the moving ones."""
    mean, variance = (reference.mean(axis=0), reference.var(axis=0)) if len(reference) else layer[2:]
    return [layer[0] * (rows - mean) / np.sqrt(variance + 1e-3) + layer[1] for rows in (x, reference)]


def hidden(x, reference, linear, normaliser):
    return [rows.clip(0) for rows in norm(dense(x, linear), dense(reference, linear), normaliser)]


def first_hidden(layers, s, states):
    return hidden(*norm(s, states, layers[0]), *layers[1:3])


def actor(layers, s, states=NO_STATES):
    return np.tanh(dense(hidden(*first_hidden(layers, s, states), *layers[3:5])[0], layers[5]))


def critic(layers, s, a, states):
    joined = np.hstack([first_hidden(layers, s, states)[0], a])
    return dense(dense(joined, layers[3]).clip(0), layers[4])[:, 0]


def trainable(layers):
    return [weight for layer in layers for weight in layer[:2]]


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def finite_differences(loss, layers, h=1e-5):
    layers, gradient = copy.deepcopy(layers), []
    for weight in trainable(layers):
        for index in np.ndindex(weight.shape):
            middle, losses = weight[index], []
            for weight[index] in (middle + h, middle - h):
                losses.append(loss(layers))
            weight[index] = middle
            gradient.append((losses[0] - losses[1]) / (2 * h))
    return np.array(gradient)


@pytest.fixture(scope="module")
def update():
    """One update of an agent whose four networks all differ."""
    agent, rng = (
        make_agent(hidden=(6, 5), batch_size=ROWS, tau=TAU, output_init=0.5),
        np.random.default_rng(1),
    )
    for name in NETWORKS:
        model = getattr(agent, name)
        model.set_weights([weight + rng.uniform(-0.2, 0.2, weight.shape) for weight in model.get_weights()])
    s, s_next = 1 + 2 * rng.standard_normal((2, ROWS, 3), np.float32)
    actions, rewards = rng.uniform(-1, 1, (ROWS, 2)).astype(np.float32), rng.standard_normal(ROWS, np.float32)
    batch = Sample(s, actions, rewards, s_next, np.arange(ROWS) < 2)
    before = {name: layers_of(getattr(agent, name)) for name in NETWORKS}
    metrics = {name: float(value) for name, value in agent.update_and_act(batch, s)[0].items()}
    after = {name: layers_of(getattr(agent, name)) for name in NETWORKS}
    states = np.vstack([s, s_next])
    return SimpleNamespace(
        agent=agent, batch=batch, states=states, before=before, after=after, metrics=metrics
    )


def assert_adam_followed(gradient, update, name, rate):
    """Adam's first step is the rate times the gradient's sign."""
    variables = getattr(update.agent, f"{name}_optimizer").variables
    momentum = np.concatenate([np.ravel(v.value) for v in variables if v.name.endswith("momentum")])
    assert np.linalg.norm(momentum) / (1 - 0.9) == pytest.approx(np.linalg.norm(gradient), rel=1e-4)
    step, clear = (
        flat(trainable(update.after[name])) - flat(trainable(update.before[name])),
        abs(gradient) > 1e-4,
    )
    assert clear.mean() > 0.5
    np.testing.assert_allclose(step[clear], -rate * np.sign(gradient[clear]), rtol=0.01)


@pytest.mark.backend
def test_the_critic_descends_its_error_and_the_l2_of_its_hidden_kernels(update):
    s, a, r, s_next, terminal = update.batch
    a_next = actor(update.before["target_actor"], s_next, update.states)
    onward = critic(update.before["target_critic"], s_next, a_next, update.states)
    y = r + 0.99 * ~terminal * onward

    def error(layers):
        return np.mean((critic(layers, s, a, update.states) - y) ** 2)

    def loss(layers):
        return error(layers) + 0.01 / 2 * (np.sum(layers[1][0] ** 2) + np.sum(layers[3][0] ** 2))

    assert update.metrics["critic_loss"] == pytest.approx(error(update.before["critic"]), rel=1e-5)
    assert_adam_followed(finite_differences(loss, update.before["critic"]), update, "critic", 1e-3)


@pytest.mark.backend
def test_the_actor_climbs_the_updated_critic(update):
    s = update.batch.observation

    def loss(layers):
        return -np.mean(critic(update.after["critic"], s, actor(layers, s, update.states), update.states))

    assert_adam_followed(finite_differences(loss, update.before["actor"]), update, "actor", 1e-4)


@pytest.mark.backend
def test_the_statistics_for_acting_take_one_step(update):
    s, (mean, variance) = update.states, update.before["actor"][0][2:]
    expected = 0.99 * mean + 0.01 * s.mean(axis=0), 0.99 * variance + 0.01 * s.var(axis=0)
    np.testing.assert_allclose(update.after["actor"][0][2:], expected, atol=1e-6)


@pytest.mark.backend
@pytest.mark.parametrize("name", ["actor", "critic"])
def test_targets_follow_their_networks(update, name):
    old, new, source = (
        flat(trainable(layers))
        for layers in (update.before[f"target_{name}"], update.after[f"target_{name}"], update.after[name])
    )
    np.testing.assert_allclose(new, TAU * source + (1 - TAU) * old, atol=1e-6)


@pytest.mark.parametrize(
    ("observations", "settings"),
    [
        (Box(-9, 9, (3,)), {"hidden": (6,), "target_networks": False}),
        (Box(0, 255, (64, 64, 3), np.uint8), {"hidden": (6, 5), "action_layer": 1, "shared": True}),
    ],
)
def test_other_networks_also_normalise_states_and_next_states_as_one_batch(observations, settings):
    settings = DDPGSettings(replay_size=10, output_init=0.5, **settings)
    agent = DDPG(Spaces(observations, Box(-1, 1, (2,))), settings, rng := np.random.default_rng(0))
    s, s_next = (
        rng.uniform(0, top, (ROWS, *observations.shape)).astype(observations.dtype) for top in (4, 9)
    )
    a, r = rng.uniform(-1, 1, (ROWS, 2)).astype(np.float32), np.ones(ROWS, np.float32)
    states = np.concatenate([s, s_next])
    actions = np.concatenate([a, agent.target_actor(states, training=True)[ROWS:]])
    q = np.asarray(agent.critic([states, actions], training=True))
    metrics, _ = agent.update_and_act(Sample(s, a, r, s_next, np.zeros(ROWS, bool)), s)
    assert float(metrics["critic_loss"]) == pytest.approx(
        np.mean((q[:ROWS] - r - 0.99 * q[ROWS:]) ** 2), 1e-4
    )


@pytest.mark.parametrize("target_networks", [True, False])
def test_moving_statistics_have_no_part_in_learning(update, target_networks):
    """Targets that were normalised by them diverged on HalfCheetah, from a few states on its back."""
    learned = []
    for shift in (0, 5):
        agent = make_agent(hidden=(6, 5), output_init=0.5, target_networks=target_networks)
        for name in NETWORKS:
            for variable in getattr(agent, name).non_trainable_variables:
                variable.assign(variable.value + shift)
        metrics, _ = agent.update_and_act(update.batch, update.batch.observation)
        weights = [trainable(layers_of(getattr(agent, name))) for name in NETWORKS]
        learned.append([weights, {name: float(value) for name, value in metrics.items()}])
    np.testing.assert_equal(*learned)


@pytest.mark.backend
def test_the_policy_has_no_noise_and_does_not_depend_on_its_batch(update):
    s, rng = update.batch.observation, np.random.default_rng(0)
    expected = [3.5, -0.5] + [1.5, 0.5] * actor(update.after["actor"], s)
    for rows in (1, ROWS):
        actions = update.agent.policy()(s[:rows], np.ones(rows, bool), rng)
        np.testing.assert_allclose(actions, expected[:rows], atol=1e-5)
    update.agent.act(s[:1])
    np.testing.assert_equal(layers_of(update.agent.actor), update.after["actor"])


def test_the_papers_sizes_and_initial_weights():
    agent = make_agent()
    shapes = {"actor": [(3, 400), (400, 300), (300, 2)], "critic": [(3, 400), (402, 300), (300, 1)]}
    for name, expected in shapes.items():
        model = getattr(agent, name)
        layers = [layer.get_weights() for layer in model.layers if isinstance(layer, keras.layers.Dense)]
        assert [kernel.shape for kernel, _ in layers] == expected
        for layer, limit in zip(layers, (expected[0][0] ** -0.5, expected[1][0] ** -0.5, 3e-3), strict=True):
            assert 0.95 * limit < abs(flat(layer)).max() <= limit * (1 + 1e-6)
            assert layer[1].all()
        np.testing.assert_equal(getattr(agent, f"target_{name}").get_weights(), model.get_weights())


def test_noise_does_not_outlive_its_episode():
    """Two agents differ only in whether the first row's episode ended."""
    s, actions = np.zeros((2, 3), np.float32), []
    for last in (np.array([True, False]), np.array([False, False])):
        agent = make_agent(hidden=(4,), envs=2, batch_norm=False)
        first = agent.act(s)
        agent.observe(Transition(s, np.zeros(2, np.float32), s, np.zeros(2, bool), last))
        actions.append(agent.act(s))
    noise = first - agent.policy()(s, np.ones(2, bool), np.random.default_rng(0))
    np.testing.assert_allclose(actions[1] - actions[0], [0.85 * noise[0], [0, 0]], atol=1e-5)


def test_it_finds_the_optimal_regulator():
    """With the paper's noise and rates, so small an actor outruns its critic and saturates."""
    settings = {
        "gamma": 0.9,
        "hidden": (32, 32),
        "batch_norm": False,
        "critic_l2": 0,
        "action_layer": 1,
        "noise": "gaussian",
        "noise_std": 0.15,
        "actor_learning_rate": 3e-5,
        "critic_learning_rate": 5e-3,
        "tau": 0.05,
    }
    plan = make_plan("ddpg", "acbench/LQR-v0", steps=5000, settings=settings)
    with closing(Learner(plan, threads=1)) as learner:
        for _ in range(plan.settings.steps):
            learner.advance()
    states = np.linspace(-1.5, 1.5, 31, dtype=np.float32)
    actions = learner.agent.policy()(states[:, None], np.ones(31, bool), np.random.default_rng(0))
    slope = np.polyfit(states, actions[:, 0], 1)[0]
    assert slope == pytest.approx(-0.780900, abs=0.1)
    assert Solution(slope).objective == pytest.approx(-1.856063, rel=0.01)
