"""`load_policy`, `evaluate` and videos, on an agent that has no policy.keras."""

import shutil
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from interruptions import ENVIRONMENT, contents, outcome
from tiny_agents import Tiny

import acbench
from acbench.benchmarks.records import RunRecord
from acbench.benchmarks.training import trained
from acbench.benchmarks.training.video import filming
from acbench.wrappers.atari import AtariBatch
from acbench.wrappers.names import Task
from acbench.wrappers.options import EnvOptions


def frames(path):
    video, read = cv2.VideoCapture(str(path)), []
    while (frame := video.read()[1]) is not None:
        read.append(frame[..., ::-1])
    return np.array(read)


@pytest.fixture(scope="module")
def breakout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("breakout")
    settings = {"envs": 1, "max_frames": 200, "final_episodes": 0}
    acbench.train(Tiny, "breakout", steps=2, settings=settings, out=folder, threads=1)
    return folder


def test_a_loaded_policy_has_the_trained_weights(straight):
    shape, data = outcome(straight)["learner"]["agent"]["weights"]
    observation = np.array([1.0, -1, 0.5, 0])
    preferences = np.exp(np.tanh(observation) @ np.frombuffer(data).reshape(shape))
    actions = acbench.load_policy(straight)(np.tile(observation, (40_000, 1)))
    assert actions.mean() == pytest.approx(preferences[1] / preferences.sum(), abs=0.01)  # four deviations


def test_a_policy_takes_one_observation_or_a_batch(straight):
    policy = acbench.load_policy(straight)
    assert policy([0, 0, 0, 0]) in policy.spaces.actions
    assert policy(np.zeros((4, 4))).shape == (4,)
    with pytest.raises(acbench.InputError, match=r"shape \(4,\)"):
        policy(np.zeros(5))


def test_evaluation_repeats_under_a_seed_and_changes_nothing(straight):
    before = contents(straight)
    first, again, other = (acbench.evaluate(straight, episodes=12, seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert first.scores == first.lengths and len(first.scores) == 12  # CartPole pays 1 a step
    assert contents(straight) == before


def test_the_command_finds_a_users_algorithm_by_itself(straight, tmp_path):
    command = [sys.executable, "-m", "acbench", "evaluate", straight, "--video", "a.webm"]
    result = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    expected = acbench.evaluate(straight)
    assert (result.returncode, result.stderr) == (0, "")
    assert f"3 episodes: mean score {expected.mean:.6g}" in result.stdout
    assert len(frames(tmp_path / "a.webm")) == expected.lengths[0]


def test_an_algorithm_from_a_script_is_given_as_its_class(folder):
    local = type("Local", (Tiny,), {"name": "local", "__module__": "__main__"})
    acbench.train(local, "CartPole-v1", steps=2, out=folder)
    with pytest.raises(acbench.InputError, match="give `algorithm`"):
        acbench.load_policy(folder)
    with pytest.raises(acbench.InputError, match="trained by local, not tiny"):
        acbench.load_policy(folder, algorithm=Tiny)
    assert acbench.load_policy(folder, algorithm=local)(np.zeros(4)) in (0, 1)


def test_either_protocol_reaches_the_emulator(breakout, monkeypatch):
    options = []

    def play(policy, batch, *rest, real=trained.play, **named):
        options.append((batch.options.protocol, batch.options.fire, batch.options.life_loss_terminal))
        return real(policy, batch, *rest, **named)

    monkeypatch.setattr(trained, "play", play)
    for protocol in (None, "Sticky"):
        acbench.evaluate(breakout, episodes=1, protocol=protocol)
    assert options == [("noop", True, False), ("sticky", False, False)]


def test_an_atari_video_is_in_colour_and_changes_no_score(breakout, tmp_path):
    result = acbench.evaluate(breakout, episodes=2, video=tmp_path / "a.mp4")
    assert result == acbench.evaluate(breakout, episodes=2)
    film = frames(tmp_path / "a.mp4")
    assert film.shape == (result.lengths[0], 420, 320, 3)
    assert film[0, 2 * 59, 160] == pytest.approx([200, 72, 72], abs=20)  # the top row of bricks is red


@pytest.mark.parametrize("options", [EnvOptions(protocol="sticky"), EnvOptions(protocol="noop", fire=True)])
def test_the_colour_twin_plays_the_same_game(options, tmp_path):
    rng, task = np.random.default_rng(0), Task("breakout", None)
    with (
        closing(AtariBatch("breakout", 2, options)) as batch,
        filming(task, batch, tmp_path / "a.mp4") as film,
    ):
        batch.reset({0: 1, 1: 2})
        film.start(1)
        twin, ended, twin_ended = film._camera._twin, [], []
        while not ended:
            actions = rng.integers(4, size=2)
            ended = [episode for episode in batch.step(actions)[1] if episode.row == 0]
            twin_ended += twin.step(actions[:1])[1]
    assert ended == twin_ended


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episodes": 0}, "episodes is a whole number from 1"),
        ({"episodes": "many"}, "episodes is a whole number from 1"),
        ({"episodes": "1e9"}, "episodes is a whole number from 1"),
        ({"protocol": "sticky"}, "is gymnasium, not sticky"),
        ({"protocol": "stiky"}, "Did you mean 'sticky'"),
        ({"seed": -1}, "A seed is"),
        ({"video": "a.txt"}, "ends in .mp4 or .webm"),
        ({"video": "nowhere/a.mp4"}, "nowhere does not exist"),
    ],
)
def test_bad_options_are_refused(options, message, straight, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(acbench.InputError, match=message):
        acbench.evaluate(straight, **options)
    assert not list(tmp_path.iterdir())


def test_a_task_that_cannot_draw_is_not_filmed(train, folder, tmp_path):
    train(env="ShortOrLong-v0", steps=2)
    with pytest.raises(acbench.InputError, match="cannot be filmed"):
        acbench.evaluate(folder, video=tmp_path / "a.mp4")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"status": "running"}, "no policy yet"),
        ({"status": "failed", "error": "NaN"}, "failed: NaN"),
        ({"imported_from": "monitor"}, "imported run"),
        ({}, "missing or damaged"),
    ],
)
def test_a_run_with_no_policy_is_refused(fields, message, straight, folder):
    shutil.copytree(straight, folder, ignore=shutil.ignore_patterns("*.npz"))
    RunRecord.read(folder).model_copy(update=fields).write(folder)
    with pytest.raises(acbench.InputError, match=message):
        acbench.load_policy(folder)
