"""Real networks on real emulators: exact resume, and the policy that a run leaves."""

import ctypes.util
import subprocess
import sys
from signal import SIGKILL

import cv2
import gymnasium
import numpy as np
import pytest
from interruptions import ENVIRONMENT, by_steps, interrupt, outcome

import acbench
from acbench.models import backend

SHORT = {"eval_episodes": 1, "final_episodes": 2}
CASES = {
    "a2c": (
        "ALE/Breakout-v5",
        SHORT
        | {"steps": 600, "eval_every": 200, "envs": 2, "max_frames": 240, "eval_greedy": True}
        | {"network": "small", "hidden": 16, "normalise_steps": 400},
    ),
    "ddpg": (  # its replay wraps around, and Hopper is seeded again
        "Hopper-v5",
        SHORT | {"steps": 3000, "eval_every": 1000, "hidden": "16,16", "replay_size": 1500},
    ),
}

KERAS_ALONE = """
import sys, keras, numpy as np
for policy, observations, result in zip(*[iter(sys.argv[1:])] * 3):
    outputs = keras.saving.load_model(policy)(np.load(observations))
    np.savez(result, **{name: np.asarray(output) for name, output in outputs.items()})
assert not any(name.startswith("acbench") for name in sys.modules)
"""


def train(algorithm, folder):
    env, settings = CASES[algorithm]
    with by_steps():
        return acbench.train(algorithm, env, settings=settings, out=folder, threads=1, checkpoint_seconds=1e9)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("deep")
    for algorithm in CASES:
        train(algorithm, root / algorithm)
    return root


@pytest.mark.backend
@pytest.mark.parametrize(("algorithm", "every", "killed_at"), [("a2c", 170, 444), ("ddpg", 1150, 2600)])
def test_kill_and_resume_is_exact(algorithm, every, killed_at, finished, folder, capsys):
    env, settings = CASES[algorithm]
    arguments = [algorithm, env, "--out", folder, "--threads", 1, "--checkpoint-seconds", every, "--set"]
    result = interrupt(f"step:{killed_at}", SIGKILL, [*arguments, *(f"{k}={v}" for k, v in settings.items())])
    assert result.returncode == -SIGKILL, result.stderr
    train(algorithm, folder)
    assert f"Resuming at step {2 * every:,}." in capsys.readouterr().err
    expected = outcome(finished / algorithm)
    assert len(expected["episodes"]) > 8
    assert outcome(folder) == expected
    models = [backend.keras.saving.load_model(run / "policy.keras") for run in (folder, finished / algorithm)]
    np.testing.assert_equal(*[model.get_weights() for model in models])


@pytest.mark.backend
def test_a_policy_loads_with_keras_alone(finished, tmp_path):
    rng = np.random.default_rng(0)
    observations = {
        "a2c": rng.integers(256, size=(20, 4, 84, 84), dtype=np.uint8),
        "ddpg": rng.normal(size=(20, 11)),
    }
    arguments = []
    for name, batch in observations.items():
        np.save(tmp_path / name, batch)
        arguments += [finished / name / "policy.keras", f"{name}.npy", f"{name}.npz"]
    subprocess.run([sys.executable, "-c", KERAS_ALONE, *arguments], cwd=tmp_path, check=True)
    actions = {name: acbench.load_policy(finished / name)(batch) for name, batch in observations.items()}
    assert np.load(tmp_path / "a2c.npz")["logits"].argmax(axis=1).tolist() == actions["a2c"].tolist()
    np.testing.assert_allclose(np.load(tmp_path / "ddpg.npz")["mean"], actions["ddpg"], atol=1e-5)


def test_scaled_pixels_are_refused(finished):
    with pytest.raises(acbench.InputError, match="raw pixels"):
        acbench.load_policy(finished / "a2c")(np.zeros((4, 84, 84)))


def test_a_recurrent_policy_remembers_until_it_is_reset(folder):
    settings = {"recurrent": True, "lstm_cells": 4, "hidden": 4, "envs": 1, "n_steps": 2, "final_episodes": 0}
    acbench.train("a2c", "Pendulum-v1", steps=2, settings=settings, out=folder, threads=1)
    policy, env = acbench.load_policy(folder), gymnasium.make("Pendulum-v1")
    observation = env.reset(seed=0)[0]
    first, second = policy(observation), policy(observation)
    assert first in env.action_space and first != second
    policy.reset()
    assert policy(observation) == first
    policy([observation] * 2)
    policy.reset([True, False])
    np.testing.assert_allclose(policy([observation] * 2), [first, second], rtol=1e-4)


def test_mujoco_is_filmed_with_no_display(folder, tmp_path):
    if not ctypes.util.find_library("OSMesa"):
        pytest.skip("needs libosmesa6")
    settings = {"hidden": 4, "final_episodes": 0}
    acbench.train("ddpg", "InvertedPendulum-v5", steps=1, settings=settings, out=folder, threads=1)
    headless = {name: value for name, value in ENVIRONMENT.items() if name not in ("DISPLAY", "MUJOCO_GL")}
    command = [
        sys.executable,
        "-m",
        "acbench",
        "evaluate",
        folder,
        "--episodes=1",
        "--threads=1",
        "--video=a.mp4",
    ]
    result = subprocess.run(command, cwd=tmp_path, env=headless, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert cv2.VideoCapture(str(tmp_path / "a.mp4")).read()[1].std() > 5
