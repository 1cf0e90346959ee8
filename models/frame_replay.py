"""Uniform replay of images, with each frame stored once."""

import math
from typing import Any

import numpy as np

from acbench.models.replay import Column, Replay, Sample
from acbench.models.state import Stateful
from acbench.wrappers.spaces import Spaces, Transition

_BLOCK_BYTES = 2**24
_BLANK = -1  # the number of the all-zero frame, with which ALE pads the stacks of a new game


class _Frames(Stateful):
    """Frames by number, in blocks that are dropped when no transition needs them.

    A full block never changes, so a restored one can be taken over without a copy.
    """

    def __init__(self, frame_bytes: int) -> None:
        self._blank = np.zeros(frame_bytes, np.uint8)
        self._block_size = max(_BLOCK_BYTES // frame_bytes, 1)
        self._count = 0
        self._blocks: dict[int, np.ndarray] = {}
        self._needed_until: dict[int, int] = {}

    def append(self, frame: np.ndarray) -> int:
        if not frame.any():
            return _BLANK
        block, place = divmod(self._count, self._block_size)
        if block not in self._blocks:
            self._blocks[block] = np.zeros((self._block_size, len(frame)), np.uint8)
        self._blocks[block][place] = frame
        self._count += 1
        return self._count - 1

    def gather(self, numbers: list[int]) -> np.ndarray:
        """These frames, end to end."""
        blocks, size = self._blocks, self._block_size
        return np.concatenate([self._blank if n == _BLANK else blocks[n // size][n % size] for n in numbers])

    def keep(self, numbers: list[int], now: int, until: int) -> None:
        """Keeps these frames until that time, and drops the blocks whose time has come."""
        self._needed_until |= {n // self._block_size: until for n in numbers if n != _BLANK}
        while self._blocks and self._needed_until[oldest := next(iter(self._blocks))] <= now:
            del self._blocks[oldest], self._needed_until[oldest]

    def snapshot(self) -> dict[str, Any]:
        return {
            "count": self._count,
            "blocks": [
                [block, self._needed_until[block], frames[: self._count - block * self._block_size]]
                for block, frames in self._blocks.items()
            ],
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self._count = saved["count"]
        self._needed_until = {block: until for block, until, _ in saved["blocks"]}
        self._blocks = {
            block: np.pad(frames, ((0, room), (0, 0))) if (room := self._block_size - len(frames)) else frames
            for block, _, frames in saved["blocks"]
        }


class FrameReplay(Stateful):
    """A `Replay` whose observations are the numbers of their frames. It gives the very same samples.

    An Atari observation is a sliding stack of four frames; any other image is one frame. Frames are shared
    only where their pixels are equal, so nothing depends on what a terminal or a reset does to a stack.
    """

    def __init__(self, spaces: Spaces, capacity: int) -> None:
        self._spaces, self._capacity = spaces, capacity
        self._depth, self._frame_bytes = _layout(spaces)
        self._numbered = Replay(spaces, capacity, _numbers(spaces))
        self._frames = _Frames(self._frame_bytes)
        self._added = 0
        self._latest: list[list[int]] = []
        """For each environment, the frames of the observation that it last reached."""

    @staticmethod
    def bytes_needed(spaces: Spaces, capacity: int) -> int:
        """Leaves out the first frame of each episode."""
        return capacity * _layout(spaces)[1] + Replay.bytes_needed(spaces, capacity, _numbers(spaces))

    def __len__(self) -> int:
        return len(self._numbered)

    def add(self, transition: Transition, actions: np.ndarray) -> None:
        rows = len(actions)
        stacks = transition.observation.reshape(rows, self._depth, -1)
        next_stacks = transition.next_observation.reshape(rows, self._depth, -1)
        latest = self._latest if len(self._latest) == rows else [[]] * rows
        before = [self._number(stack, known) for stack, known in zip(stacks, latest, strict=True)]
        after = [self._number(stack, known[1:]) for stack, known in zip(next_stacks, before, strict=True)]
        self._numbered.add(
            transition._replace(observation=np.array(before), next_observation=np.array(after)), actions
        )
        self._added += rows
        self._latest = after
        used = [number for numbers in before + after for number in numbers]
        self._frames.keep(used, now=self._added, until=self._added + self._capacity)

    def _number(self, stack: np.ndarray, expected: list[int]) -> list[int]:
        """The numbers of a stack's frames. It should begin with those `expected`; the rest are stored."""
        if expected and self._frames.gather(expected).tobytes() != stack[: len(expected)].tobytes():
            expected = []
        return expected + [self._frames.append(frame) for frame in stack[len(expected) :]]

    def sample(self, size: int, rng: np.random.Generator) -> Sample:
        sample = self._numbered.sample(size, rng)
        return sample._replace(
            observation=self._images(sample.observation),
            next_observation=self._images(sample.next_observation),
        )

    def _images(self, numbers: np.ndarray) -> np.ndarray:
        return self._frames.gather(numbers.ravel().tolist()).reshape(-1, *self._spaces.observation_shape)

    def clear(self) -> None:
        self._numbered.clear()
        self._frames = _Frames(self._frame_bytes)
        self._added, self._latest = 0, []


def _layout(spaces: Spaces) -> tuple[int, int]:
    """The frames in an observation, and the bytes in a frame."""
    depth = spaces.observation_shape[0] if spaces.atari else 1
    return depth, math.prod(spaces.observation_shape) // depth


def _numbers(spaces: Spaces) -> Column:
    return (_layout(spaces)[0],), np.dtype(np.int64)


def replay_for(spaces: Spaces) -> type[Replay] | type[FrameReplay]:
    """The class of replay that suits these observations."""
    return FrameReplay if spaces.pixels else Replay
