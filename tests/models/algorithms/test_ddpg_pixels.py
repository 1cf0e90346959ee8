"""DDPG on images: the paper's network, the shared features of `tuned`, and the joystick."""

import copy
from contextlib import closing

import numpy as np
import pytest

from acbench.benchmarks.suites.file import read_suite
from acbench.benchmarks.suites.library import BUILT_IN
from acbench.benchmarks.training.learner import Learner
from acbench.benchmarks.training.plan import make_plan
from acbench.models.backend import keras
from acbench.models.deterministic import make_actor, make_critic
from acbench.wrappers.errors import InputError


def test_the_papers_pixel_networks():
    plan = make_plan("ddpg", "Pendulum-v1", settings={"pixels": True})
    actor, critic = (
        make(plan.spaces, plan.settings, np.random.default_rng(0)) for make in (make_actor, make_critic)
    )
    convolutions = [(3, 3, 9, 32), (3, 3, 32, 32), (3, 3, 32, 32)]
    for model, joined in ((actor, 0), (critic, 1)):
        weights = model.get_weights()
        dense = [(7 * 7 * 32 + joined, 200), (200, 200), (200, 1)]
        assert [kernel.shape for kernel in weights[::2]] == convolutions + dense
        assert 2.5e-4 < abs(weights[-2]).max() <= 3e-4
    assert plan.settings.batch_size == 16


@pytest.mark.backend
def test_only_the_critics_loss_trains_shared_features_and_a_run_resumes_exactly(tmp_path):
    settings = {"pixels": True, "learning_starts": 2, "batch_size": 2, "hidden": (8,)}
    plan = make_plan("ddpg", "Pendulum-v1", preset="tuned", steps=10, settings=settings)
    with closing(Learner(plan, 1)) as learner:
        agent = learner.agent

        def after(steps):
            for _ in range(steps):
                learner.advance()
            return copy.deepcopy(learner.snapshot())

        middle, end = after(3), after(3)
        assert learner.restore(middle)
        np.testing.assert_equal(after(3), end)

        features = agent.actor.get_weights()[:-4]
        np.testing.assert_equal(agent.critic.get_weights()[:-4], features)
        assert (features[0] != middle["agent"]["actor"][0]).any()

        agent.critic_optimizer.learning_rate = 0.0
        after(1)
        np.testing.assert_equal(agent.actor.get_weights()[:-4], features)
        assert (agent.actor.get_weights()[-1] != end["agent"]["actor"][-1]).all()

        agent.export().save(tmp_path / "policy.keras")
        saved, frames = keras.saving.load_model(tmp_path / "policy.keras"), learner.envs.observation
        np.testing.assert_allclose(saved(frames)["mean"], 2 * np.asarray(agent.actor(frames)), rtol=1e-5)


def test_it_learns_from_atari_frames_with_the_joystick():
    settings = {"joystick": True, "learning_starts": 2, "batch_size": 2, "hidden": (8,)}
    with closing(Learner(make_plan("ddpg", "pong", steps=10, settings=settings), 1)) as learner:
        metrics = [learner.advance().metrics for _ in range(3)][-1]
    assert learner.agent.actions.shape == (1, 3)
    assert all(0 < abs(float(value)) < np.inf for value in metrics.values())


@pytest.mark.parametrize("setting", [{"shared": True}, {"bottleneck": 5}, {"standardise_images": True}])
def test_settings_for_images_are_refused_on_vectors(setting):
    with pytest.raises(InputError, match="needs images"):
        make_plan("ddpg", "Pendulum-v1", settings=setting)


def test_the_ablation_has_the_four_arms_of_figure_2():
    arms = [
        make_plan("ddpg", "Pendulum-v1", preset=entry.preset, settings=entry.set).settings
        for entry in read_suite(BUILT_IN / "ddpg-ablation.toml").entries()
    ]
    assert [(arm.batch_norm, arm.target_networks, arm.pixels) for arm in arms] == [
        (True, False, False),
        (False, True, False),
        (True, True, False),
        (False, True, True),
    ]
