"""Filming the first episode of an evaluation, with no display."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from acbench.benchmarks.files import replacing
from acbench.models.backend.machine import without_banners
from acbench.wrappers.atari import AtariBatch
from acbench.wrappers.batch import Batch
from acbench.wrappers.errors import AcbenchError, InputError
from acbench.wrappers.gym import GymBatch, make_one
from acbench.wrappers.names import FRAME_SKIP, Task
from acbench.wrappers.options import EnvOptions
from acbench.wrappers.pixels import OPENGL_ADVICE, REPEATS, prepare_to_render

CODECS = {".mp4": "mp4v", ".webm": "VP80"}  # OpenCV's wheels have no H.264 encoder
ATARI_FRAMES_PER_SECOND = 60
ATARI_SCREEN: dict[str, Any] = {"grayscale": False, "img_height": 210, "img_width": 160, "stack_num": 1}
SHORTEST_SIDE = 320  # smaller pictures are enlarged, or compression smears them


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise InputError(f"A video's name ends in {' or '.join(CODECS)}, and {path} does not.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(
            f"{path} is a folder." if path.is_dir() else f"The folder {path.parent} does not exist."
        )


def renderable(task: Task, options: EnvOptions) -> Task:
    """The same task, made so that it can draw itself."""
    if task.spec is None:
        return task
    with make_one(task, options) as env:
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            raise InputError(f"{task.name} cannot be filmed, because it does not render to rgb_array.")
    prepare_to_render()
    return replace(task, spec=replace(task.spec, kwargs=task.spec.kwargs | {"render_mode": "rgb_array"}))


class _GymCamera:
    def __init__(self, task: Task, batch: GymBatch) -> None:
        self._name, self._batch, self._env = task.name, batch, batch.envs[0]
        self.rate = self._env.metadata.get("render_fps", 30) / (REPEATS if batch.options.pixels else 1)

    def start(self, seed: int) -> None:
        pass

    def follow(self, action: np.ndarray) -> None:
        pass

    def shoot(self) -> np.ndarray:
        if self._batch.options.pixels:
            return self._batch.observation[0, :, :, -3:]
        try:
            return np.asarray(self._env.render(), np.uint8)
        except Exception as error:  # each OpenGL binding fails in a way of its own
            advice = f" {OPENGL_ADVICE}" if hasattr(self._env.unwrapped, "mujoco_renderer") else ""
            raise InputError(
                f"Cannot render {self._name} ({type(error).__name__}: {error}).{advice}"
            ) from error

    def close(self) -> None:
        pass


class _AtariCamera:
    """The agent's emulator gives only small grey frames, so a twin in colour follows its actions."""

    rate = ATARI_FRAMES_PER_SECOND / FRAME_SKIP

    def __init__(self, task: Task, batch: Batch) -> None:
        self._twin = AtariBatch(task.name, 1, batch.options, **ATARI_SCREEN)

    def start(self, seed: int) -> None:
        self._twin.reset({0: seed})

    def follow(self, action: np.ndarray) -> None:
        self._twin.step(action[None])

    def shoot(self) -> np.ndarray:
        return self._twin.observation[0, -1]

    def close(self) -> None:
        self._twin.close()


class Film:
    """A spectator of `evaluation.play`. It writes one frame for each of the agent's decisions."""

    def __init__(self, camera: _GymCamera | _AtariCamera, path: Path) -> None:
        self._camera, self._path = camera, path
        self._writer = cv2.VideoWriter()
        self.frames = 0

    def start(self, seed: int) -> None:
        self._camera.start(seed)
        self._write(self._camera.shoot())

    def follow(self, action: np.ndarray) -> None:
        self._camera.follow(action)
        self._write(self._camera.shoot())

    def _write(self, frame: np.ndarray) -> None:
        zoom = -(-SHORTEST_SIDE // min(frame.shape[:2]))
        size = [zoom * side // 2 * 2 for side in frame.shape[1::-1]]  # the codecs need even sides
        if not self.frames:
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            with without_banners():  # FFmpeg remarks that WebM has no use for the codec's tag
                self._writer.open(str(self._path.absolute()), codec, self._camera.rate, size)
        picture = cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST)
        self._writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        self.frames += 1

    def close(self) -> None:
        self._writer.release()


@contextmanager
def filming(task: Task, batch: Batch, path: Path) -> Iterator[Film]:
    """The video appears at `path` once the block has ended well."""
    with ExitStack() as stack:
        camera = _GymCamera(task, batch) if isinstance(batch, GymBatch) else _AtariCamera(task, batch)
        stack.callback(camera.close)
        scratch = stack.enter_context(replacing(path))
        with closing(Film(camera, scratch)) as film:
            yield film
        # OpenCV reports no failure to write.
        if not cv2.VideoCapture(str(scratch.absolute())).grab():
            raise AcbenchError(f"Cannot write the video {path}. Is its folder writable, with room to spare?")
