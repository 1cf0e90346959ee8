import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import acbench.wrappers.tasks  # noqa: F401 (registers them)

OURS = [name for name in gymnasium.registry if name.startswith("acbench/")]


def make(name):
    env = gymnasium.make(f"acbench/{name}-v0").unwrapped
    env.reset(seed=0)
    return env


@pytest.mark.filterwarnings("ignore:.*Box")  # its advice on bounds
@pytest.mark.parametrize("name", OURS)
def test_gymnasium_accepts_each_task(name):
    check_env(gymnasium.make(name).unwrapped, skip_render_check=True)


def test_registering_imports_no_task():
    script = "import sys, acbench.wrappers.tasks; assert not any('wrappers.tasks.' in m for m in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("size", [10, 25, 50])
def test_the_bandit_has_the_papers_eigenvalues_and_optimum(size):
    env = make(f"Bandit{size}")
    values, vectors = np.linalg.eigh(env.curvature)
    assert_allclose(values, [0.1] * (size - size // 2) + [1] * (size // 2))
    assert np.count_nonzero(env.curvature) == size**2
    assert env.step(np.full(size, 4.0))[1:3] == (0, True)
    assert env.step(4 + 3 * vectors[:, 0])[1] == pytest.approx(-0.9)


@pytest.mark.parametrize("start", [(-0.5, 0), (-1.1, -0.06)], ids=["from rest", "into the wall"])
def test_the_mountain_car_moves_as_gymnasiums_does_at_full_throttle(start):
    ours, theirs = make("MountainCar"), gymnasium.make("MountainCar-v0").unwrapped
    ours.state, theirs.state, theirs.goal_position = start, start, 0.6
    terminal = False
    while not terminal:
        push = 1 if ours.state[1] >= 0 else -1
        observation, reward, terminal, *_ = ours.step(np.array([5.0 * push]))
        expected, expected_reward, expected_terminal, *_ = theirs.step(push + 1)
        assert_allclose(observation, expected, atol=1e-6)
        assert (reward, terminal) == (expected_reward, expected_terminal)


def test_the_pendulum_steps_wraps_and_comes_to_hang():
    env = make("Pendulum")
    observation, reward, *_ = env.step(np.array([9.0]))
    assert_allclose([*observation, reward], (np.pi / 2 + 0.118, 11.8, -np.sin(0.118)), rtol=1e-6)
    for _ in range(2000):
        observation, reward, terminal, *_ = env.step(np.zeros(1))
        assert observation in env.observation_space and not terminal
    assert reward == pytest.approx(-1)


@given(start=st.tuples(st.floats(0, 1), st.floats(0, 1)), action=st.tuples(*[st.floats(-0.1, 0.1)] * 2))
def test_the_puddle_world_charges_for_three_gaussian_puddles(start, action):
    env = make("PuddleWorld")
    env.state = start
    _, reward, terminal, *_ = env.step(np.array(action))
    assert_allclose(env.state, np.clip(start + np.clip(action, -0.05, 0.05), 0, 1), atol=0.0025)
    puddles = [((0.3, 0.6), (0.1, 0.03)), ((0.4, 0.5), (0.03, 0.1)), ((0.8, 0.9), (0.03, 0.1))]
    depth = sum(multivariate_normal.pdf(env.state, mean, np.square(std)) for mean, std in puddles)
    assert reward == pytest.approx(-1 - 2 * depth)
    assert terminal == (sum(env.state) > 1.9)
