import gc
import os
import subprocess
import sys
from contextlib import closing
from unittest import mock

import cv2
import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from toy_tasks import COUNTER

from acbench.wrappers.errors import InputError
from acbench.wrappers.make import make_batch, outline
from acbench.wrappers.names import find_task
from acbench.wrappers.options import EnvOptions

PIXELS = EnvOptions(pixels=True)


class Clock(gymnasium.Env):
    """Draws the time in red and the action in green, pays the time, and then spoils its action."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    observation_space = action_space = Box(0, 255, (1,))

    def __init__(self, render_mode=None, ends_at=0):
        self.render_mode, self._ends_at = render_mode, ends_at

    def reset(self, *, seed=None, options=None):
        self._time = self._action = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self._time, self._action = self._time + 1, action[0]
        action[0] = 0
        return np.zeros(1, np.float32), self._time, self._time == self._ends_at, False, {}

    def render(self):
        return np.full((100, 150, 3), (self._time, self._action, 9), np.uint8)


gymnasium.register("Clock-v0", Clock, max_episode_steps=5)
gymnasium.register("EndingClock-v0", Clock, kwargs={"ends_at": 5})


@pytest.fixture(autouse=True)
def own_environment_variables():
    with mock.patch.dict(os.environ):
        yield


def started(name, size=1):
    batch = make_batch(find_task(name), size, PIXELS)
    batch.reset(dict.fromkeys(range(size), 3))
    return closing(batch)


@pytest.mark.parametrize(("name", "terminal"), [("Clock-v0", False), ("EndingClock-v0", True)])
def test_three_repeats_give_nine_planes_and_stop_at_the_end_of_an_episode(name, terminal):
    with started(name) as batch:
        assert batch.spaces.pixels
        assert batch.frames_per_step == 1
        first, _ = batch.step(np.float32([[7]]))
        second, episodes = batch.step(np.float32([[8]]))
        assert (batch.observation == [0, 0, 9] * 3).all()
    assert first.observation.shape == (1, 64, 64, 9)
    assert first.observation.dtype == np.uint8
    assert (first.next_observation == [1, 7, 9, 2, 7, 9, 3, 7, 9]).all()
    assert (second.next_observation == [4, 8, 9, 5, 8, 9, 5, 8, 9]).all()
    assert (first.reward[0], second.reward[0]) == (1 + 2 + 3, 4 + 5)
    assert (first.last[0], second.last[0], second.terminal[0]) == (False, True, terminal)
    assert episodes == [(0, 15, 2)]


def test_a_task_that_cannot_render_is_refused():
    with pytest.raises(InputError, match="Counter-v0 does not"):
        outline(find_task(COUNTER), PIXELS)


@pytest.mark.parametrize("name", ["Pendulum-v1", "MountainCarContinuous-v0"])
def test_frames_and_rewards_are_gymnasiums_own_even_after_another_copy_closes(name):
    with started(name) as batch, gymnasium.make(name, render_mode="rgb_array") as plain:
        with started(name):
            pass
        plain.reset(seed=3)
        transition, _ = batch.step(np.float32([[0.5]]))
        assert transition.reward[0] == pytest.approx(sum(plain.step(np.float32([0.5]))[1] for _ in range(3)))
        wanted = cv2.resize(plain.render(), (64, 64), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(transition.next_observation[0, :, :, 6:].ravel(), wanted.ravel())[0, 1] > 0.9


@pytest.fixture
def cheetah(opengl):
    return "HalfCheetah-v5"


def test_mujoco_copies_draw_alike_and_outlive_one_another(cheetah):
    push = np.ones((2, 6), np.float32)
    with started(cheetah) as alone:
        wanted = alone.step(push[:1])[0].next_observation
    with started(cheetah, 2) as pair:
        with started(cheetah):
            pass
        gc.collect()
        transition, _ = pair.step(push)
    assert (transition.next_observation == wanted).all()
    assert (transition.next_observation != transition.observation).any()


def test_the_mujoco_camera_follows_the_body(cheetah):
    def body_pixels(frame):  # the floor is grey, and the body is not
        return (np.ptp(frame[0, :, :, 6:], axis=-1) > 20).sum()

    with started(cheetah) as batch:
        at_home = body_pixels(batch.observation)
        batch.envs[0].unwrapped.data.qpos[0] += 20
        assert body_pixels(batch.step(np.zeros((1, 6), np.float32))[0].next_observation) > at_home / 2 > 10


WITHOUT_OPENGL = """
import ctypes
load = ctypes.CDLL.__init__
def hide(library, name, *rest, **options):
    if any(part in str(name) for part in ("libGL", "EGL", "OSMesa", "OpenGL")):
        raise OSError(f"{name}: cannot open shared object file")
    load(library, name, *rest, **options)
ctypes.CDLL.__init__ = hide
from acbench.wrappers import errors, make, names, options
try:
    make.outline(names.find_task("InvertedPendulum-v5"), options.EnvOptions(pixels=True))
except errors.InputError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the libraries are Linux's")
@pytest.mark.parametrize("choice", [{}, {"MUJOCO_GL": "egl"}])
def test_missing_opengl_is_named_with_its_remedy(choice):
    env = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and "GL" not in key}
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_OPENGL],
        env=env | choice,
        capture_output=True,
        text=True,
    )
    assert "libosmesa6" in result.stdout, result.stderr
    assert "Traceback" not in result.stderr
