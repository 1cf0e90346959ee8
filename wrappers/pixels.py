"""Seeing a Gymnasium task through its rendered frames (Lillicrap 2015, section 4), with no display."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import cv2
import gymnasium
import numpy as np
from gymnasium.spaces import Box

from acbench.wrappers.errors import InputError

SIDE = 64
REPEATS = 3
OPENGL_ADVICE = (
    "Without a display, install libegl1 and set MUJOCO_GL=egl (a GPU), "
    "or install libosmesa6 and set MUJOCO_GL=osmesa (a CPU)."
)


def prepare_to_render() -> None:
    """Keeps pygame and MuJoCo from looking for a display. What the user has set stands."""
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "osmesa")


@contextmanager
def starting_opengl(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each OpenGL binding fails in a way of its own
        # Half-made contexts fail again when they are freed, and would print tracebacks above the message.
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        traceback.clear_frames(error.__traceback__)
        sys.unraisablehook = hook
        raise InputError(
            f"{name} could not start OpenGL with MUJOCO_GL={os.environ.get('MUJOCO_GL', '')} "
            f"({type(error).__name__}: {error}). {OPENGL_ADVICE}"
        ) from error


class Pixels(gymnasium.Wrapper):
    """Repeats each action three times, sums the rewards, and observes the three frames as (64, 64, 9).

    A reset shows its one frame three times. An episode that ends early repeats its last frame.
    """

    def __init__(self, env: gymnasium.Env, name: str) -> None:
        super().__init__(env)
        self.observation_space = Box(0, 255, (SIDE, SIDE, 3 * REPEATS), np.uint8)
        prepare_to_render()
        env.reset(seed=0)  # MuJoCo aims its camera at the first scene, which must be the same in every run
        self._camera = (_MujocoCamera if hasattr(env.unwrapped, "mujoco_renderer") else _Camera)(env, name)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        _, info = self.env.reset(seed=seed, options=options)
        return _stacked([self._camera.shoot()]), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        frames, total = [], 0.0
        for _ in range(REPEATS):
            # A copy, because some environments change their action in place.
            _, reward, terminated, truncated, info = self.env.step(copy(action))
            frames.append(self._camera.shoot())
            total += float(reward)
            if terminated or truncated:
                break
        return _stacked(frames), total, terminated, truncated, info

    def close(self) -> None:
        self._camera.close()
        super().close()


def _stacked(frames: list[np.ndarray]) -> np.ndarray:
    return cv2.merge(frames + frames[-1:] * (REPEATS - len(frames)))


class _Camera:
    """Shrinks whatever the task draws."""

    def __init__(self, env: gymnasium.Env, name: str) -> None:
        self._env = env
        # Tasks with a square canvas scale their drawing to it. Twice the size leaves the edges smooth.
        for canvas in ("screen_dim", "SCREEN_DIM"):
            if hasattr(env.unwrapped, canvas):
                setattr(env.unwrapped, canvas, 2 * SIDE)
        try:
            self.shoot()
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"Cannot render {name}: {error}") from error

    def shoot(self) -> np.ndarray:
        return cv2.resize(
            np.asarray(self._env.render(), np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_AREA
        )

    def close(self) -> None:
        pass


class _MujocoCamera:
    """Draws at the final size, following the body, with no shadows or reflections, which are slow."""

    def __init__(self, env: gymnasium.Env, name: str) -> None:
        import mujoco

        self._renderer = renderer = env.get_wrapper_attr("mujoco_renderer")
        visual = renderer.model.vis
        renderer.width = renderer.height = visual.global_.offwidth = visual.global_.offheight = SIDE
        visual.quality.shadowsize = 0
        renderer.model.mat_reflectance[:] = 0
        if renderer.camera_id == -1:  # the free camera stands still while the body runs out of view
            renderer.camera_id = mujoco.mj_name2id(renderer.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
        with starting_opengl(name):
            renderer.render("rgb_array")

    def shoot(self) -> np.ndarray:
        # Gymnasium would draw in whichever environment's context was made last.
        self._renderer.viewer.make_context_current()
        return np.ascontiguousarray(self._renderer.render("rgb_array"))

    def close(self) -> None:
        # Left to the garbage collector, this would free the buffers of another environment. And Gymnasium's
        # own `close` would shut down GLFW for all of them.
        for viewer in self._renderer._viewers.values():
            viewer.make_context_current()
            viewer.con.free()
            viewer.free()
        self._renderer._viewers.clear()
