"""A run's wall time and speed. The clock stands still between one process and the next."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_PRESENT_SECONDS = 60


class Clock:
    def __init__(self) -> None:
        self._origin = time.monotonic()
        self._timed_steps, self._timed_seconds = 0, 0.0
        self._readings = deque([(0, 0.0)])  # of those two, a second or more apart
        self._lap: tuple[int, float] | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._origin

    def start_timing(self, step: int) -> None:
        """Steps count towards the speed from the first call on."""
        self._lap = self._lap or (step, time.monotonic())

    def speed(self, step: int) -> float:
        """Steps per second, or 0 if none has been timed."""
        if self._lap:
            now = time.monotonic()
            self._timed_steps += step - self._lap[0]
            self._timed_seconds += now - self._lap[1]
            self._lap = (step, now)
        return self._speed_since(0, 0.0)

    def present_speed(self, step: int) -> float:
        """Over the last minute in this process: a machine's load changes, and a run may move to another."""
        self.speed(step)
        if self._timed_seconds >= self._readings[-1][1] + 1:
            self._readings.append((self._timed_steps, self._timed_seconds))
            while self._timed_seconds - self._readings[1][1] >= _PRESENT_SECONDS:
                self._readings.popleft()
        return self._speed_since(*self._readings[0])

    def _speed_since(self, steps: int, seconds: float) -> float:
        elapsed = self._timed_seconds - seconds
        return (self._timed_steps - steps) / elapsed if elapsed else 0.0

    @contextmanager
    def untimed(self, step: int) -> Iterator[None]:
        """The block counts as wall time, but not against the speed."""
        self.speed(step)
        running, self._lap = self._lap, None
        yield
        if running:
            self.start_timing(step)

    def snapshot(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "timed": [self._timed_steps, self._timed_seconds]}

    def restore(self, saved: dict[str, Any]) -> None:
        self._origin = time.monotonic() - saved["seconds"]
        self._timed_steps, self._timed_seconds = saved["timed"]
        self._readings = deque([(self._timed_steps, self._timed_seconds)])
