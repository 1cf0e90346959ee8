"""A2C's update. With plain SGD at a rate of 1, the change in the weights is minus the gradient."""

import numpy as np
import optree
import pytest
from gymnasium.spaces import Box, Discrete
from scipy.special import softmax

from acbench.benchmarks.training.plan import make_plan
from acbench.models.actor_critic import ActorCritic, ActorCriticSettings, pixel_network
from acbench.models.algorithms.a2c import A2C, A2CSettings
from acbench.models.backend import compiled
from acbench.models.distributions import Categorical
from acbench.models.layers import LayerMaker
from acbench.models.rollout import Collector, evaluate
from acbench.wrappers.spaces import Spaces, Transition

VECTORS = Spaces(Box(-9, 9, (2,)), Discrete(3))
IMAGES = Spaces(Box(0, 255, (4, 36, 36), np.uint8), Discrete(3), planes_first=True)
STEPS, ENVS = 4, 3
# One environment meets a terminal, one a time limit within the rollout, and one a time limit at its end.
TERMINAL = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]], bool)
LAST = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], bool)
PLAIN = {"optimizer": "sgd", "learning_rate": 1, "max_grad_norm": 0, "init": "fan_in", "gamma": 0.9}


def make_agent(spaces, **settings):
    return A2C(spaces, A2CSettings(envs=ENVS, n_steps=STEPS, **PLAIN | settings), np.random.default_rng(0))


def experience(spaces, seed=0):
    rng = np.random.default_rng(seed)
    shape = (2 * STEPS + 1, ENVS, *spaces.observation_shape)
    drawn = (rng.integers(256, size=shape) if spaces.pixels else rng.normal(size=shape)).astype(
        spaces.observation_dtype
    )
    observations, following = drawn[:STEPS], drawn[1 : STEPS + 1].copy()
    following[LAST] = drawn[-STEPS:][LAST]
    rewards = rng.standard_normal((STEPS, ENVS), np.float32)
    return [Transition(*step) for step in zip(observations, rewards, following, TERMINAL, LAST, strict=True)]


def gradient_of(agent):
    """Takes one rollout. Returns the gradient and the actions."""
    before, actions = [weight.copy() for weight in agent.network.model.get_weights()], []
    for transition in experience(agent.spaces):
        actions.append(agent.act(transition.observation))
        agent.step += ENVS
        agent.observe(transition)
    return [old - new for old, new in zip(before, agent.network.model.get_weights(), strict=True)], actions


def by_shape(arrays):
    return sorted(arrays, key=np.shape)


def one_environments_gradient(steps, actions, weights, settings):
    """For a linear policy and value, worked by hand."""
    value_bias, value_kernel, policy_kernel, policy_bias = weights
    total, target = [np.zeros(weight.shape) for weight in weights], None
    for (s, reward, s_next, terminal, last), action in list(zip(steps, actions, strict=True))[::-1]:
        if last or target is None:
            target = 0 if terminal else s_next @ value_kernel + value_bias
        target = reward + settings.gamma * target
        advantage = target - (s @ value_kernel + value_bias)
        p = softmax(s @ policy_kernel + policy_bias)
        of_entropy = -p * (np.log(p) - p @ np.log(p))
        of_logits = -advantage * (np.eye(3)[action] - p) - settings.entropy_weight * of_entropy
        of_value = -2 * settings.value_weight * advantage
        terms = of_value, np.outer(s, of_value), np.outer(s, of_logits), of_logits
        total = [so_far + term / STEPS for so_far, term in zip(total, terms, strict=True)]
    return total


@pytest.mark.backend
def test_the_batch_gradient_is_the_mean_of_those_worked_by_hand_for_each_environment():
    agent = make_agent(VECTORS, hidden=(), entropy_weight=0.3)
    weights = by_shape(weight.copy() for weight in agent.network.model.get_weights())
    gradient, actions = gradient_of(agent)
    each = [
        one_environments_gradient(
            [[field[env] for field in transition] for transition in experience(VECTORS)],
            np.array(actions)[:, env],
            weights,
            agent.settings,
        )
        for env in range(ENVS)
    ]
    for actual, expected in zip(by_shape(gradient), zip(*each, strict=True), strict=True):
        np.testing.assert_allclose(actual, np.mean(expected, axis=0), atol=1e-5)


def test_the_actors_loss_leaves_a_separate_critic_alone():
    agent = make_agent(VECTORS, hidden=(4,), value_weight=0)
    observations = experience(VECTORS)[0].observation
    before = agent.network(observations)
    gradient_of(agent)
    after = agent.network(observations)
    assert np.array_equal(after.value, before.value)
    assert not np.allclose(after.policy.logits, before.policy.logits)


def test_layer_norm_gives_each_hidden_vector_a_mean_of_0_and_a_length_of_8_before_its_activation():
    settings = ActorCriticSettings(hidden=(6,), activation="relu", layer_norm=True)
    trunk, rng = (
        settings.trunk(LayerMaker(np.random.default_rng(0), "fan_in"), (2,)),
        np.random.default_rng(1),
    )
    features, [raw] = trunk(rng.standard_normal((5, 2), np.float32))
    centred = raw - np.mean(raw, axis=1, keepdims=True)
    expected = 8 * centred / np.linalg.norm(centred, axis=1, keepdims=True)
    np.testing.assert_allclose(features, np.maximum(expected, 0), atol=2e-3)


def image_agent(precision, layer_norm):
    network = pixel_network("small") | {"hidden": (32,), "layer_norm": layer_norm}
    return make_agent(IMAGES, **network, shared=True, precision=precision)


def assert_within(share, actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert np.linalg.norm(ours - theirs) < share * np.linalg.norm(theirs)


@pytest.mark.backend
@pytest.mark.parametrize("layer_norm", [False, True])
def test_reused_activations_give_the_gradient_of_a_plain_pass(layer_norm):
    reusing, plain = image_agent("float32", layer_norm), image_agent("float32", layer_norm)
    plain.collector = Collector(plain.working, IMAGES, ENVS, STEPS, keep_activations=False)
    (gradient, actions), (expected, same_actions) = gradient_of(reusing), gradient_of(plain)
    np.testing.assert_equal(actions, same_actions)
    assert_within(1e-4, gradient, expected)


@pytest.mark.backend
@pytest.mark.parametrize("layer_norm", [False, True])
def test_bfloat16_agrees_with_float32_forwards_and_backwards(layer_norm):
    """Both go back from the same activations, since which ReLUs a rounding flips depends on the CPU."""
    rough, exact = image_agent("bfloat16", layer_norm), image_agent("float32", layer_norm)
    seen = []

    def widened(activations):
        return optree.tree_map(lambda x: np.asarray(x).astype(np.float32), activations)

    def learn_roughly(rollout, learn=rough.learn):
        seen.append(widened(rollout.activations))
        return learn(rollout)

    def learn_exactly(rollout, learn=exact.learn):
        seen.append(widened(rollout.activations))
        return learn(rollout._replace(activations=seen[0]))

    rough.learn, exact.learn = learn_roughly, learn_exactly
    (gradient, actions), (expected, same_actions) = gradient_of(rough), gradient_of(exact)
    np.testing.assert_equal(actions, same_actions)
    assert_within(0.02, *map(optree.tree_leaves, seen))
    assert_within(0.04, gradient, expected)


@pytest.mark.backend
def test_an_lstm_rollout_replays_to_the_logits_seen_while_acting(monkeypatch):
    settings = ActorCriticSettings(hidden=(4,), recurrent=True, lstm_cells=5, init="fan_in")
    rng, seen, sample = np.random.default_rng(0), [], Categorical.sample
    monkeypatch.setattr(Categorical, "sample", lambda p, rng: (seen.append(p.logits), sample(p, rng))[1])
    network = ActorCritic(VECTORS, settings, rng)
    collector = Collector(network, VECTORS, ENVS, STEPS, keep_activations=False)
    for transition in experience(VECTORS) + experience(VECTORS, seed=1):
        collector.act(transition.observation, rng)
        rollout = collector.add(transition)
    assert rollout.memory.any(axis=-1).tolist() == (~LAST[-1]).tolist()

    replayed = compiled(lambda rollout: evaluate(network, rollout))(rollout)
    log_p = np.log(softmax(np.array(seen[STEPS:]), axis=-1))
    taken = np.take_along_axis(log_p, rollout.actions[..., None], axis=-1)[..., 0]
    np.testing.assert_allclose(replayed.log_probs, taken, atol=1e-5)
    np.testing.assert_allclose(replayed.entropies, -(np.exp(log_p) * log_p).sum(axis=-1), atol=1e-5)


@pytest.mark.backend
def test_the_seed_fixes_all_that_a_recurrent_agent_saves():
    first, second = (make_agent(VECTORS, hidden=(4,), recurrent=True, lstm_cells=5) for _ in range(2))
    np.testing.assert_equal(first.snapshot(), second.snapshot())


@pytest.mark.parametrize(("name", "units", "count"), [("nature", 512, 1_684_128), ("small", 256, 676_144)])
def test_the_published_trunks_have_the_published_sizes(name, units, count):
    plan = make_plan("a2c", "pong", settings={"network": name, "init": "fan_in"})
    model = ActorCritic(plan.spaces, plan.settings, np.random.default_rng(0)).model
    assert model.count_params() == count + (units + 1) * (plan.spaces.action_size + 1)


def test_orthogonal_weights_have_the_gains_of_baselines_and_no_two_are_equal():
    weights = ActorCritic(
        VECTORS, ActorCriticSettings(hidden=(8, 8)), np.random.default_rng(0)
    ).model.get_weights()
    kernels = [weight for weight in weights if weight.ndim == 2]
    for kernel in kernels:
        gain = {8: np.sqrt(2), 3: 0.01, 1: 1}[kernel.shape[1]]
        np.testing.assert_allclose(np.linalg.svd(kernel, compute_uv=False), gain, rtol=1e-5)
    assert len({kernel.tobytes() for kernel in kernels}) == 6
    assert not any(weight.any() for weight in weights if weight.ndim == 1)


def test_the_paper_preset_on_atari_is_that_of_the_stable_baselines3_zoo():
    published = {
        "envs": 16,
        "n_steps": 5,
        "gamma": 0.99,
        "gae_lambda": 1,
        "optimizer": "rmsprop",
        "learning_rate": 7e-4,
        "schedule": "constant",
        "decay": 0.99,
        "epsilon": 1e-5,
        "value_weight": 0.25,
        "entropy_weight": 0.01,
        "max_grad_norm": 0.5,
        "normalise_advantages": False,
        "network": "nature",
        "steps": 10_000_000,
    }
    assert make_plan("a2c", "pong").settings.model_dump(include=set(published)) == published
